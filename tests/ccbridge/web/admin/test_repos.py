from pathlib import Path

import pytest

from ccbridge.core.actors import OWNER
from jobs.models import Decision, Job, Push, Status
from repos.models import Repo, RepoDefaults
from repos.services.grants import grant
from repos.settings import OPTION_KEYS, column, settings_of
from tests.support.forms import form_of
from tests.support.helpers import commit, git, init_checkout, write

DEFAULTS = "/admin/repos/repodefaults/"


def page_of(repo, rest="change"):
    return f"/admin/repos/repo/{repo.pk}/{rest}/"


def save(owner, url, **edits):
    return owner.post(url, {**form_of(owner.get(url)), **edits})


def test_a_name_and_a_path_are_enough_to_add_a_repo(owner, tmp_path):
    checkout = init_checkout(tmp_path / "アルバム 1")
    response = save(owner, "/admin/repos/repo/add/", name=" アルバム ", path=f"{checkout}/")
    repo = Repo.objects.get(name="アルバム", path=checkout.resolve())
    assert response.url == page_of(repo)
    assert (repo.mode, repo.sandbox, repo.wall_clock_minutes) == ("", None, None), "the rest is inherited"


@pytest.mark.parametrize("url", ["/admin/repos/repo/add/", DEFAULTS])
def test_every_setting_has_a_field(owner, url):
    assert set(map(column, OPTION_KEYS)) <= set(form_of(owner.get(url)))


def test_lists_and_variables_are_lines_as_people_type_them(owner, make_repo):
    repo = make_repo()
    save(
        owner,
        page_of(repo),
        allow="\ufeffnpm test\r\n\r\n　uv run python scripts/*  \r\nnpm test",
        extra_paths="～/音源 out\r\n",
        env='A=1=2\r\n\r\nB ＝ "two words"\r\nEMPTY=',
        setup="uv sync\r\nnpm ci",
        bash_max_minutes="１２０．５",
        daily_request_limit="0",
        auto_push="true",
    )
    repo.refresh_from_db()
    assert repo.allow == ["npm test", "uv run python scripts/*"]
    assert repo.extra_paths == ["~/音源 out"]
    assert repo.env == {"A": "1=2", "B": "two words", "EMPTY": ""}
    assert (repo.setup, repo.bash_max_minutes, repo.daily_request_limit) == ("uv sync\nnpm ci", 120.5, 0)
    assert repo.auto_push is True
    assert form_of(owner.get(page_of(repo)))["allow"] == "npm test\r\nuv run python scripts/*"

    save(owner, page_of(repo), allow="", env="", bash_max_minutes="", auto_push="unknown", setup="")
    repo.refresh_from_db()
    assert (repo.allow, repo.env, repo.bash_max_minutes, repo.auto_push, repo.setup) == (
        [],
        {},
        None,
        None,
        "",
    )


def test_odd_values_from_a_config_file_survive_an_edit(owner, make_repo):
    odd = {"PEM": "one\ntwo=2", "PAD": " x ", "QUOTED": '"q"', "WIN": "C:\\new"}
    repo = make_repo(env=odd)
    save(owner, page_of(repo), env=form_of(owner.get(page_of(repo)))["env"] + "\r\nNEW=1")
    repo.refresh_from_db()
    assert repo.env == {**odd, "NEW": "1"}


@pytest.mark.parametrize(
    ("field", "typed", "sentence"),
    [
        ("path", "/no/such/folder", "There is no folder"),
        ("name", "other", "already a repo named"),
        ("name", "", "required"),
        ("env", "JUST A LINE", "as NAME=value"),
        ("env", "A=1\nA=2", "twice"),
        ("allow", "ls\0", "NUL"),
        ("unlisted", "allow", "needs the sandbox"),
        ("wall_clock_minutes", "nan", "Enter a number"),
        ("daily_request_limit", "1.5", "whole number"),
        ("extra_paths", "/", "holds the data folder"),
        ("check_command", "x" * 100_001, "at most"),
    ],
    ids=lambda value: value[:20],
)
def test_an_error_stands_at_its_field_and_nothing_typed_is_lost(owner, make_repo, field, typed, sentence):
    repo = make_repo()
    Repo.objects.create(name="other", path="/other")
    response = save(owner, page_of(repo), **{field: typed, "model": "opus"})
    assert list(response.context["form"].errors) == [field]
    assert sentence in response.context["form"].errors[field][0]
    assert (form_of(response)[field], form_of(response)["model"]) == (typed.replace("\n", "\r\n"), "opus")
    assert Repo.objects.get(pk=repo.pk).model == ""

    owner.post(page_of(repo), {**form_of(response), field: form_of(owner.get(page_of(repo)))[field]})
    assert Repo.objects.get(pk=repo.pk).model == "opus"


def test_a_refusal_while_saving_keeps_the_form(owner, make_repo, data_dir):
    write(data_dir, {"repos/app/memory.md": "mine", "repos/old/memory.md": "older"})
    response = save(owner, page_of(make_repo()), name="old")
    assert "holds the files of an earlier repo" in response.text
    assert (form_of(response)["name"], Repo.objects.get().name) == ("old", "app")


def test_a_page_left_open_does_not_undo_a_grant_which_is_then_on_record(owner, make_repo):
    repo = make_repo(allow=["make", "npm test"], web=False, wall_clock_minutes=30)
    stale = form_of(owner.get(page_of(repo)))
    grant(repo=repo, setting="allow", value="sox", why="Job 3 needed: sox a.wav", by=OWNER)
    Repo.objects.update(web=True, wall_clock_minutes=45)
    page = owner.post(page_of(repo), {**stale, "model": "opus"}, follow=True)
    repo.refresh_from_db()
    assert repo.allow == ["make", "npm test", "sox"]
    assert (repo.model, repo.web, repo.wall_clock_minutes) == ("opus", True, 45)
    assert "Job 3 needed: sox a.wav" in page.text


def test_a_list_edited_on_a_page_left_open_keeps_what_changed_meanwhile(owner, make_repo):
    env = {"SAME": "1", "THEIRS": "1", "MINE": "1", "DROPPED": "1"}
    repo = make_repo(files={"package.json": "{}"}, allow=["make", "npm test", "lame"], env=env)
    stale = form_of(owner.get(page_of(repo)))
    Repo.objects.update(
        allow=["make", "npm test", "sox", "preset:node"], env={**env, "THEIRS": "2", "NEW": "2"}
    )
    edits = {"allow": "flac\r\nmake\r\nlame", "env": "SAME=1\r\nTHEIRS=1\r\nMINE=3", "presets": "node"}

    refused = owner.post(page_of(repo), {**stale, **edits, "wall_clock_minutes": "soon"})
    owner.post(page_of(repo), {**form_of(refused), "wall_clock_minutes": "", "presets": "node"})

    repo.refresh_from_db()
    assert repo.allow == ["flac", "make", "sox", "preset:node"]
    assert repo.env == {"SAME": "1", "THEIRS": "2", "MINE": "3", "NEW": "2"}


def test_what_a_repo_inherits_is_shown_and_stays_inherited(owner, make_repo):
    repo = make_repo()
    save(owner, DEFAULTS, allow="sox", mode="direct", wall_clock_minutes="240", env="KEY=s3cret")
    page = owner.get(page_of(repo)).text
    for shown in ("<code>sox</code>", "<code>KEY</code>", "Default: Direct", "Default: 240", "Default: 10"):
        assert shown in page
    assert "s3cret" not in page

    save(owner, page_of(repo), model="opus")
    save(owner, DEFAULTS, wall_clock_minutes="300", allow="")
    settings = settings_of(Repo.objects.get())
    assert (settings.wall_clock_minutes, settings.allow, RepoDefaults.objects.count()) == (300, (), 1)


def test_defaults_that_would_break_a_repo_are_refused_by_its_name(owner, make_repo):
    make_repo("album", sandbox=False)
    response = save(owner, DEFAULTS, unlisted="allow", sandbox="true")
    assert response.context["form"].errors["unlisted"][0].startswith("album:")


@pytest.mark.parametrize("mode", ["worktree", "direct", "staged"])
def test_trying_a_command_uses_the_form_and_runs_and_saves_nothing(owner, make_repo, mode, data_dir):
    repo = make_repo(mode=mode, allow=["uv run python scripts/*"], files={"scripts/a.py": ""})
    on_screen = form_of(owner.get(page_of(repo)))

    def tried(command, **edits):
        return owner.post(page_of(repo, "try"), {**on_screen, **edits, "command": command}).text

    for allowed in ("mkdir -p out/made", "cd scripts && uv run python a.py", "cat *.md"):
        assert "Allowed" in tried(allowed)
    assert "Never allowed" in tried("sudo ls")
    assert "it would be refused" in tried("ffmpeg -i a.wav out/b.mp3")
    assert "<code>ffmpeg</code>" in tried("ffmpeg -i a.wav out/b.mp3")
    assert "you would be asked" in tried("ffmpeg -i a.wav out/b.mp3", unlisted="ask")
    assert "auto mode would judge it" in tried("ffmpeg -i a.wav out/b.mp3", unlisted="auto")
    assert "write it plainly" in tried("eval ls", unlisted="auto")
    assert "Allowed" in tried("ffmpeg -i a.wav out/b.mp3", allow="ffmpeg")
    assert "Environment: Write" in tried("ls", env="oops")
    assert "is empty" in tried(" ")
    assert "<img" not in tried("'<img src=x>'")
    assert Repo.objects.get().allow == ["uv run python scripts/*"]
    assert not Path(repo.path, "out").exists()
    assert not (data_dir / "jobs").exists()


def test_presets_are_offered_for_matching_files_until_they_are_taken(owner, make_repo):
    repo = make_repo(files={"package.json": "{}", "takes/1.WAV": ""}, allow=["make"])

    def offered():
        return [preset.name for preset in owner.get(page_of(repo)).context["form"].offers]

    assert offered() == ["node", "media"]
    save(owner, page_of(repo), presets="media", model="opus")
    repo.refresh_from_db()
    assert (repo.allow, repo.model) == (["make", "preset:media"], "opus")
    assert offered() == ["node"]


def test_one_tap_adds_a_repo_with_detected_settings(owner, tmp_path):
    checkout = init_checkout(tmp_path / "app", {"Makefile": "test:\n\ttrue\n"})
    save(owner, "/admin/repos/repo/add/", name="app", path=str(checkout), unlisted="ask", _detect="")
    repo = Repo.objects.get()
    assert (repo.allow, repo.check_command, repo.unlisted) == (["preset:make"], "make test", "ask")


def test_copying_a_virtualenv_is_saved_with_a_warning(owner, make_repo):
    repo = make_repo()
    assert "notice warning" not in owner.get(page_of(repo)).text
    assert "checkout&#x27;s virtualenv" in owner.get(save(owner, page_of(repo), copy_files=".venv").url).text


def test_the_claude_md_job_is_offered_while_there_is_none_and_starts_once(owner, make_repo, tmp_path):
    repo = make_repo(mode="direct")
    assert "start-claude-md" in owner.get(page_of(repo)).text
    redirects = [owner.post(page_of(repo, "claude-md"), {"request_id": "same"}).url for _ in range(2)]
    job = Job.objects.get()
    assert redirects == [job.page, job.page]
    assert "out/" in job.brief

    write(tmp_path / "app", {"CLAUDE.md": "Rules"})
    assert "start-claude-md" not in owner.get(page_of(repo)).text


def test_a_moved_checkout_is_named_on_its_page(owner, make_repo, tmp_path):
    repo = make_repo()
    (tmp_path / "app").rename(tmp_path / "moved")
    assert "There is no folder" in owner.get(page_of(repo)).text
    assert save(owner, page_of(repo), path=str(tmp_path / "moved")).status_code == 302


def test_a_failed_push_can_be_retried_from_the_repo(owner, make_repo):
    repo = make_repo()
    push = Push.objects.create(repo=repo, branch="main", state="failed", error="rejected by the remote")
    assert "rejected by the remote" in owner.get(page_of(repo)).text
    assert "rejected by the remote" not in owner.post(page_of(repo, f"push/{push.pk}"), follow=True).text
    assert Push.objects.last().state == "due"


def test_removing_a_repo_says_what_goes_and_keeps_files_work_and_requests(owner, make_repo, make_job):
    repo = make_repo()
    job = make_job(repo, prepared=True, status=Status.RUNNING, has_unmerged_commits=True)
    worktree, queue = job.workspace().path, settings_of(repo).human_queue
    head = commit(worktree, {"song.txt": "la"})
    write(worktree, {"draft.txt": "not committed"})
    write(queue.parent, {queue.name: "## [ ] sign: 契約書に署名\n"})
    Decision.objects.create(repo=repo, kind="request", key="sign", title="契約書に署名")

    question = owner.get(page_of(repo, "delete")).text
    assert all(str(each) in question for each in (job.branch, "契約書に署名", queue))
    assert "cancel it first" in owner.post(page_of(repo, "delete")).text

    Job.objects.update(status=Status.DONE)
    done = owner.post(page_of(repo, "delete"), follow=True)
    assert not Repo.objects.exists()
    assert f"Kept {job.workspace().context.folder}" in done.text
    assert git(repo.path, "rev-parse", job.branch) == head
    assert (worktree / "draft.txt").read_text() == "not committed"
    assert "契約書に署名" in queue.read_text()
