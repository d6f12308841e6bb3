import tomllib
import unicodedata

import pytest
import tomli_w

from repos.config import changed_files
from repos.models import Repo
from repos.settings import OPTION_KEYS
from tests.support.commands import PROJECT, refused, run
from tests.support.helpers import init_checkout

APP = '[repos.app]\npath = "~/app"\n'
EVERY_KEY = {
    "mode": "direct",
    "base_branch": "release/1",
    "model": "sonnet",
    "extra_paths": ["~/audio/out"],
    "read_only_paths": ["~/audio"],
    "allow": ["uv run python scripts/*"],
    "unlisted": "allow",
    "web": True,
    "trust_repo_settings": False,
    "use_my_setup": True,
    "mcp_servers": ["browser"],
    "effort": "high",
    "bash_default_minutes": 0.5,
    "bash_max_minutes": 50,
    "wall_clock_minutes": 0.25,
    "daily_budget_usd": 0,
    "checkpoint_gb": 0.5,
    "setup": "uv sync\nmake",
    "preview": "serve --port $PORT",
    "check": "uv run pytest",
    "copy_files": [".env"],
    "inputs": ["data/*.csv"],
    "env": {"TITLE": "夜明け", "EMPTY": ""},
    "env_pass": ["HF_TOKEN"],
    "auto_push": True,
    "land": "pull_request",
    "forge": "gitea",
    "sandbox": True,
    "sandbox_read": ["~/.cargo"],
    "sandbox_write": ["~/.cache/uv"],
    "sandbox_enable": ["docker"],
    "sandbox_profile": "~/extra.sb",
    "daily_request_limit": 0,
    "human_queue": "state/human-queue.md",
    "memory_file": "state/memory.md",
    "notify_decision": False,
    "notify_done": False,
    "notify_failed": True,
    "notify_held": False,
}


def test_a_path_alone_gives_the_documented_defaults(load, in_effect, home, data_dir):
    load(APP)
    lists = "extra_paths read_only_paths allow copy_files inputs env_pass"
    expected = {
        "path": home / "app",
        "mode": "worktree",
        "unlisted": "deny",
        "land": "merge",
        "bash_default_minutes": 10,
        "bash_max_minutes": 60,
        "wall_clock_minutes": 90,
        "env": {},
        "daily_request_limit": 1,
        "human_queue": data_dir / "repos/app/human-queue.md",
        "memory_file": data_dir / "repos/app/memory.md",
        **dict.fromkeys(f"{lists} sandbox_read sandbox_write sandbox_enable".split(), ()),
        **dict.fromkeys(("base_branch", "model", "setup", "check", "preview"), ""),
        **dict.fromkeys(("auto_push", "sandbox", "web", "trust_repo_settings"), False),
        **dict.fromkeys(("sandbox_profile", "daily_budget_usd")),
    }
    settings = in_effect()
    assert {key: getattr(settings, key) for key in expected} == expected


def test_every_key_survives_import_export_and_import(load, home, in_effect):
    assert set(EVERY_KEY) == set(OPTION_KEYS)
    content = {"defaults": {"model": "opus"}, "repos": {"app": {"path": str(home / "app"), **EVERY_KEY}}}
    load(tomli_w.dumps(content))
    exported = run("export_config")
    assert tomllib.loads(exported) == content
    assert load(exported).startswith("Nothing changed.\nWarning: app: ")
    settings = in_effect()
    assert (settings.wall_clock_minutes, settings.daily_budget_usd, settings.daily_request_limit) == (
        0.25,
        0,
        0,
    )


def test_defaults_apply_to_every_repo_and_lists_add_up(load, in_effect):
    load("""
        [defaults]
        allow = ["make", "ffmpeg"]
        env = { A = "1", B = "1" }
        auto_push = true
        wall_clock_minutes = 5

        [repos.app]
        path = "~/app"
        allow = ["ffmpeg", "sox"]
        env = { B = "2" }
        auto_push = false
    """)
    run("add_repo", "~/lib")
    app, lib = in_effect("app"), in_effect("lib")
    assert (app.allow, app.env, app.auto_push) == (("make", "ffmpeg", "sox"), {"A": "1", "B": "2"}, False)
    assert (lib.allow, lib.env, lib.auto_push) == (("make", "ffmpeg"), {"A": "1", "B": "1"}, True)
    assert app.wall_clock_minutes == lib.wall_clock_minutes == 5


def test_path_is_relative_to_the_file_and_other_paths_to_the_checkout(home, in_effect, monkeypatch, tmp_path):
    (home / "conf").mkdir()
    (home / "conf/repos.toml").write_text("""
        [defaults]
        extra_paths = ["renders"]

        [repos.app]
        path = "../app"
        extra_paths = ["../shared", "~/audio"]
        human_queue = "state/queue.md"
    """)
    monkeypatch.chdir(tmp_path)
    run("import_config", "~/conf/repos.toml")
    settings = in_effect()
    assert settings.path == home / "app"
    assert settings.extra_paths == (home / "app/renders", home / "shared", home / "audio")
    assert settings.human_queue == home / "app/state/queue.md"


def test_an_import_removes_no_repo_leaves_omitted_keys_and_prints_what_changed(load, in_effect):
    load(APP + 'model = "opus"\ncheck = "make"\nweb = true\n[repos.lib]\npath = "~/lib"')
    printed = load('[repos.app]\nmodel = "sonnet"\nweb = ""\nenv = { TOKEN = "hunter2" }')
    assert printed.splitlines() == [
        "Updated app",
        '  model: "opus" -> "sonnet"',
        "  env: TOKEN set",
        "  web: true -> unset",
    ]
    assert (in_effect().check, in_effect("lib").name) == ("make", "lib")


@pytest.mark.parametrize("fault", ['mode = "fast"', "colour = 1", 'extra_paths = ["/"]'])
def test_an_import_is_all_or_nothing(load, fault):
    load(APP)
    before = run("export_config")
    with refused("repos.lib"):
        load(f'[defaults]\nweb = true\n{APP}model = "opus"\n[repos.lib]\npath = "~/lib"\n{fault}')
    assert run("export_config") == before


def test_two_repos_may_trade_their_paths(load, in_effect, home):
    load(APP + '[repos.lib]\npath = "~/lib"')
    load('[repos.app]\npath = "~/lib"\n[repos.lib]\npath = "~/app"')
    assert (in_effect("app").path, in_effect("lib").path) == (home / "lib", home / "app")


def test_a_repo_on_an_unplugged_disk_does_not_block_an_import(load, in_effect, home):
    load(APP)
    (home / "app").rename(home / "elsewhere")
    load(APP + 'model = "opus"')
    assert in_effect().model == "opus"


ALBUM = """\
# アルバム
[repos."アルバム"]
path = "~/アルバム"
mode = "direct"
read_only_paths = ["~/マスターデータ"]
allow = ["uv run pytest"]
setup = '''
uv sync
make'''
"""
SPELLINGS = {
    "windows": "\ufeff" + ALBUM.replace("\n", "\r\n"),
    "blank lines and no last line end": "\n \n" + ALBUM.replace('"\n', '"  \n\n').rstrip(),
    "letter case": ALBUM.replace('"direct"', '"Direct "'),
    "full width": ALBUM.replace("direct", "ｄｉｒｅｃｔ").replace("~", "～"),
    "no-break space": ALBUM.replace("uv run", "uv\u00a0run"),
    "decomposed": unicodedata.normalize("NFD", ALBUM),
}


@pytest.mark.parametrize("on_disk", ["NFC", "NFD"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, in_effect, home, spelling, on_disk):
    album, masters = (home / unicodedata.normalize(on_disk, name) for name in ("アルバム", "マスターデータ"))
    init_checkout(album, files={})
    masters.mkdir()
    load(SPELLINGS[spelling])
    settings = in_effect("アルバム")
    assert (settings.mode, settings.allow, settings.setup) == ("direct", ("uv run pytest",), "uv sync\nmake")
    assert settings.path.samefile(album)
    assert settings.read_only_paths[0].samefile(masters)


def test_only_a_change_of_content_counts_as_a_changed_file(load, home):
    load(APP + "web = true")
    file = home / "repos.toml"
    file.write_text('# Mine\r\n[repos.app]\r\nweb = true\r\npath = "~/app"\r\n')
    assert changed_files() == []
    for content in (APP + "web = false", "[broken"):
        file.write_text(content)
        assert changed_files() == [file]
    load(APP + "web = false")
    assert changed_files() == []


def test_an_export_of_nothing_imports_as_nothing(load):
    assert load(run("export_config")) == "Nothing changed.\n"
    assert not Repo.objects.exists()


def test_the_docs_name_every_key_and_their_example_imports(load, in_effect, home):
    page = (PROJECT / "docs/settings.md").read_text()
    for checkout in ("code/app", "Music/album"):
        init_checkout(home / checkout, files={})
    load(page.partition("```toml\n")[2].partition("```")[0])
    assert in_effect("アルバム").allow[:2] == ("uv run pytest", "ffmpeg")
    assert [key for key in OPTION_KEYS if f"`{key}`" not in page] == []
