"""Tests add_repo and the services behind the admin."""

import shlex

import pytest

from ccbridge.core.actors import BRIDGE, OWNER
from ccbridge.core.errors import Refusal
from repos import config
from repos.models import Grant, Mode, Repo
from repos.services import claude_md
from repos.services.grants import grant
from repos.settings import load_defaults
from tests.support.commands import refused, run
from tests.support.helpers import init_checkout, write


@pytest.fixture
def app(home):
    run("add_repo", "~/app")
    return Repo.objects.get()


def test_add_repo_registers_then_updates(home, in_effect, monkeypatch):
    monkeypatch.chdir(home / "app")
    assert run("add_repo", ".") == f'Added app\n  path: "{home}/app"\n'
    assert "nothing changed" in run("add_repo", "../app/")
    assert run("add_repo", ".", "--mode", "direct") == 'Updated app\n  mode: "direct"\n'
    run("add_repo", ".")
    assert in_effect().mode == "direct"


def test_g4_a_moved_checkout_is_registered_again_by_name(app, home, in_effect):
    (home / "app").rename(home / "moved")
    run("add_repo", "~/moved", "--name", "app")
    assert (in_effect().id, in_effect().path) == (app.pk, home / "moved")


@pytest.mark.parametrize(
    ("folder", "name"), [("音源 2026", "音源 2026"), (".dotfiles", "dotfiles"), ("c#", "c-")]
)
def test_g7_the_name_comes_from_the_folder(home, in_effect, folder, name):
    run("add_repo", init_checkout(home / folder, files={}))
    assert in_effect(name).path == home / folder


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        (["~/missing"], "no folder"),
        (["~/plain"], "git init"),
        (["~/lib/src"], "not the top"),
        ([""], "full path"),
        (["~/lib", "--mode", "fast"], "worktree, direct, staged"),
        (["~/lib", "--name", "../x"], "cannot name a folder"),
        (["~/lib", "--name", "x" * 101], "100 characters"),
        (["~/lib", "--name", "\udcff"], "not UTF-8"),
        (["~/lib", "--preset", "cobol"], "npm"),
        (["~/app", "--name", "again"], "already registered as app"),
        (["~/other/app"], "another --name"),
        (["~/..", "--mode", "staged"], "holds the data folder"),
    ],
)
def test_g4_add_repo_refuses_with_the_fix(app, home, arguments, fix):
    write(home, {"plain/a": "", "lib/src/a": ""})
    init_checkout(home / "other/app", files={})
    before = run("export_config")
    with refused(fix):
        run("add_repo", *arguments)
    assert run("export_config") == before


def test_only_a_staged_repo_does_without_git(home):
    (home / "plain").mkdir()
    run("add_repo", "~/plain", "--mode", "staged")
    with refused("git init"):
        run("add_repo", "~/plain", "--mode", "direct")


def test_the_offered_preset_command_works_as_printed(home, in_effect):
    write(home / "app", {"package.json": "{}"})
    offer = run("add_repo", "~/app").splitlines()[-1]
    assert in_effect().allow == ()
    assert "--detect" not in run(*shlex.split(offer)[1:])
    assert in_effect().allow == ("preset:node",)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("pytest", "uv run pytest"),
        ("uv", "uv sync"),
        ("npm", "npm test"),
        ("ffmpeg", "ffprobe"),
        ("Go", "preset:go"),
    ],
)
def test_each_preset_is_found_by_its_name(home, in_effect, name, shape):
    run("add_repo", "~/app", "--preset", name)
    assert shape in in_effect().allow


def test_the_queue_file_follows_a_renamed_repo(app, data_dir, in_effect):
    write(data_dir, {"repos/app/human-queue.md": "mine", "repos/taken/memory.md": "earlier"})
    app.name = "taken"
    with pytest.raises(Refusal, match="earlier repo"):
        config.save_repo(repo=app, by=OWNER)
    assert in_effect("app").human_queue.read_text() == "mine"
    app.name = "site"
    config.save_repo(repo=app, by=OWNER)
    assert in_effect("site").human_queue.read_text() == "mine"


def test_a_repo_is_not_moved_under_a_running_job(app, make_job):
    make_job(app, status="running")
    with refused("A job is running"):
        run("add_repo", "~/lib", "--name", "app")


def test_defaults_that_would_spoil_a_repo_name_it(app):
    defaults = load_defaults()
    defaults.unlisted = "allow"
    assert config.problems_of(defaults)["unlisted"].startswith("app: ")
    with pytest.raises(Refusal, match="sandbox"):
        config.save_defaults(defaults=defaults, by=OWNER)
    assert load_defaults().unlisted == ""


def test_a_grant_is_added_once_recorded_and_undoes_no_other_change(app, in_effect):
    Repo.objects.update(allow=["make"], model="opus")
    for why in ("job 1", "job 2"):
        grant(repo=app, setting="allow", value="sox", why=why, by=OWNER)
    assert (in_effect().allow, in_effect().model) == (("make", "sox"), "opus")
    records = Grant.objects.order_by("pk").values_list("value", "by", "why")
    assert list(records) == [("sox", "owner", "job 1"), ("sox", "owner", "job 2")]


@pytest.mark.parametrize(
    ("setting", "value"),
    [("extra_paths", "~/audio"), ("read_only_paths", "/"), ("allow", "*"), ("allow", " ")],
)
def test_a_bad_grant_leaves_no_trace(app, setting, value):
    before = run("export_config")
    with pytest.raises(Refusal):
        grant(repo=app, setting=setting, value=value, why="", by=OWNER)
    assert (run("export_config"), Grant.objects.count()) == (before, 0)


def test_no_token_scope_changes_or_exports_settings(app, home):
    services = {
        config.add_repo: {"path": "~/lib"},
        config.save_repo: {"repo": app},
        config.save_defaults: {"defaults": load_defaults()},
        config.import_config: {"file": home / "repos.toml"},
        config.export_config: {},
        grant: {"repo": app, "setting": "allow", "value": "sox", "why": ""},
    }
    for service, arguments in services.items():
        with pytest.raises(Refusal, match="configure scope"):
            service(**arguments, by=BRIDGE)


@pytest.mark.parametrize("mode", Mode.values)
def test_each_mode_has_a_claude_md_that_a_first_job_can_put_in_place(home, in_effect, mode):
    run("add_repo", "~/app", "--mode", mode)
    brief, template = claude_md.starter_brief(in_effect()), claude_md.template(mode)
    assert "## Decisions needed" in template
    assert template in brief
    assert "do not overwrite" in brief


def test_the_direct_template_confines_output_and_downloads():
    template = " ".join(claude_md.template("direct").split())
    assert "only under `out/`" in template
    assert "Download no model weights" in template
    assert "raise that as a decision" in template
