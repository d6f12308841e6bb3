import pytest

from repos.config.document import MAX_BYTES
from repos.models import Repo
from tests.support.commands import refused, run

APP = '[repos.app]\npath = "~/app"\n'


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (APP + "extra_path = []", ["'extra_path'", "[repos.app]", "'extra_paths'"]),
        (APP + 'Mode = "direct"', ["'Mode'", "'mode'"]),
        (APP + "zzz = 1", ["'zzz'", "docs/settings.md"]),
        ("[defaults]\ncolour = 1", ["'colour'", "[defaults]"]),
        ('[defaults]\npath = "~/app"', ["'path'", "[repos.NAME]"]),
        ('[repo.app]\npath = "~/app"', ["'repo'", "'repos'"]),
        ('[repos]\npath = "~/app"', ["'path'", "[repos.NAME]"]),
        ('[[repos]]\npath = "~/app"', ["one pair of brackets"]),
        ('[repos.my.app]\npath = "~/app"', ['[repos."my.app"]']),
        ('[repos.app]\nmode = "direct"', ["path", "full path"]),
        ('[repos."a/b"]\npath = "~/app"', ["name", "'a/b'"]),
        ('[repos.".."]\npath = "~/app"', ["name", "'..'"]),
        ('[repos.アルバム]\npath = "~/app"', ["line 1", "in quotes"]),
        ("[repos.app]\npath = “~/app”", ["line 2", "'“'"]),
        ('[repos.app]\npath ＝ "~/app"', ["line 2", "'＝'"]),
        ('[repos.app]\npath = "C:\\Users\\me"', ["line 2", "with /"]),
        (f"```toml\n{APP}```", ["line 1", "```"]),
        (APP.replace("\n", "\r"), ["line ends"]),
        (APP + APP, ["line 3", "twice"]),
        (APP.encode("utf-16"), ["UTF-8"]),
        (APP.encode("utf-16-le"), ["UTF-8"]),
        (f"# 設定\n{APP}".encode("shift_jis"), ["UTF-8"]),
        pytest.param("#" * (MAX_BYTES + 1), ["1 MB"], id="too large"),
        pytest.param("a = " + "[" * 100_000, ["not valid TOML"], id="too deep"),
    ],
)
def test_a_faulty_file_is_refused_by_its_cause(load, content, words):
    with refused(*words):
        load(content)
    assert not Repo.objects.exists()


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ('mode = "fast"', "worktree, direct, staged"),
        ('unlisted = "allow"', "sandbox = true"),
        ('sandbox = "false"', "without quotes"),
        ("sandbox = 1", "true or false"),
        ('allow = "ffmpeg"', "Write a list"),
        ("allow = [1]", "in quotes"),
        ('allow = ["Bash(ffmpeg:*)"]', "leading words"),
        ('allow = ["*"]', "every program"),
        ('wall_clock_minutes = "90"', "without quotes"),
        ("wall_clock_minutes = true", "a number"),
        ("wall_clock_minutes = 0", "more than 0"),
        ("wall_clock_minutes = -1", "positive"),
        ("wall_clock_minutes = nan", "positive"),
        ("bash_max_minutes = inf", "at most"),
        ("bash_default_minutes = 9\nbash_max_minutes = 5", "bash_max_minutes"),
        ("daily_request_limit = 1.5", "whole number"),
        ('base_branch = "--force"', "branch name"),
        ('model = "--help"', "model name"),
        ('check = "uv\u00a0run pytest"', "no-break"),
        ('setup = "uv\u3000sync"', "full-width space"),
        ('setup = "a\\u0000b"', "NUL"),
        ('copy_files = ["../.env"]', "leaves the repo"),
        ('copy_files = ["~/.env"]', "relative to the checkout"),
        ('inputs = ["a/../../b"]', "leaves the repo"),
        ('extra_paths = ["$HOME/audio"]', "use ~/"),
        ('extra_paths = ["~audio-work"]', "start it with ~/"),
        ("extra_paths = ['D:\\audio']", "Windows path"),
        ("env = { PORT = 80 }", "in quotes"),
        ('env = ["A=1"]', "Write a table"),
        ('env = { CCBRIDGE_HOME = "x" }', "leave it out"),
        ('env_pass = ["ANTHROPIC_API_KEY"]', "claude.env"),
        ('human_queue = ".git/queue.md"', "in .git"),
        ('human_queue = "."', "name a file"),
        ('human_queue = "a.md"\nmemory_file = "a.md"', "another use"),
        ('sandbox_read = ["~"]', "whole home folder"),
        ('extra_paths = ["~/.ssh"]\nsandbox = true', ".ssh"),
    ],
)
def test_a_bad_value_is_refused_by_its_key(load, line, fix):
    with refused(f"[repos.app] {line.split()[0]}:", fix):
        load(APP + line)


def test_a_full_width_space_in_quotes_or_a_comment_is_meant(load, in_effect):
    script = 'sox "曲\u3000一.wav" -n stat # 音量\u3000確認'
    load(f"{APP}check = '{script}'")
    assert in_effect().check == script


@pytest.mark.parametrize("key", ["extra_paths", "read_only_paths", "sandbox_read", "sandbox_write"])
@pytest.mark.parametrize("folder", ["/", "{data}", "{data}/..", "~/link", "../../data", "{data}/jobs"])
def test_no_granted_folder_holds_or_lies_in_the_data_folder(load, home, data_dir, key, folder):
    (home / "link").symlink_to(data_dir.parent)
    with refused(key, "data folder"):
        load(f'{APP}{key} = ["{folder.format(data=data_dir)}"]')


@pytest.mark.parametrize("registered", ["", APP])
def test_the_defaults_are_held_to_the_same_rules(load, data_dir, registered):
    load(registered)
    with refused("extra_paths", "data folder"):
        load(f'[defaults]\nextra_paths = ["{data_dir.parent}"]')
    with refused("sandbox = true"):
        load('[defaults]\nunlisted = "allow"')


def test_the_memory_file_cannot_be_a_file_of_the_service(load, data_dir):
    with refused("memory_file", "data folder"):
        load(f'{APP}memory_file = "{data_dir}/claude.env"')


@pytest.mark.parametrize("spelling", ["~/app", "~/app/", "lib/../app", "~/link"])
def test_a_checkout_is_registered_once_however_it_is_spelled(load, home, spelling):
    (home / "link").symlink_to(home / "app")
    again = f'[repos.again]\npath = "{spelling}"'
    with refused("already registered"):
        load(APP + again)
    load(APP)
    with refused("already registered as app"):
        load(again)


def test_repos_share_neither_a_name_nor_a_queue_file(load):
    load(APP)
    with refused("already a repo named app"):
        load('[repos.APP]\npath = "~/lib"')
    with refused("human_queue", "its own"):
        load('[defaults]\nhuman_queue = "~/queue.md"\n[repos.lib]\npath = "~/lib"')


@pytest.mark.parametrize("name", ["missing.toml", "app"])
def test_an_unreadable_file_is_named(home, name):
    with refused(home / name, "cannot be read"):
        run("import_config", home / name)
