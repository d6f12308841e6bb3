import pytest

from ccbridge.core.actors import OWNER
from ccbridge.core.models import Notification
from jobs.lifecycle import get_job
from jobs.merging import any_push_due, push_due, retry_push, save_note
from jobs.models import Push, Status
from tests.support.checkouts import merge, revert, script, tip
from tests.support.helpers import commit, git


@pytest.fixture
def remote(tmp_path):
    git(tmp_path, "init", "-q", "--bare", "-b", "main", "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture
def repo(make_repo, remote):
    repo = make_repo(auto_push=True)
    git(repo.path, "remote", "add", "origin", remote)
    git(repo.path, "push", "-q", "origin", "main")
    return repo


def note():
    return save_note(repo="app", title="Plan", text="Text", by=OWNER)


def test_the_base_alone_is_pushed_after_a_merge_a_revert_and_a_note(repo, remote, done_job):
    git(repo.path, "config", "push.default", "matching")
    job = done_job(repo, {"a.txt": "1"})
    for action in (lambda: merge(job), lambda: revert(job), note):
        action()
        assert any_push_due()
        assert git(remote, "rev-parse", "main") != tip(repo)
        push_due()
        assert (
            git(remote, "for-each-ref", "--format=%(refname) %(objectname)") == f"refs/heads/main {tip(repo)}"
        )
    assert (any_push_due(), Notification.objects.count()) == (False, 0)


def test_nothing_is_pushed_unless_the_repo_says_so(make_repo, done_job):
    merge(done_job(make_repo(), {"a.txt": "1"}))
    note()
    assert not Push.objects.exists()


def test_a_rejected_push_is_never_forced_is_told_and_can_be_retried(repo, remote, done_job, tmp_path):
    git(repo.path, "config", "remote.origin.push", "+refs/heads/*:refs/heads/*")
    git(tmp_path, "clone", "-q", remote, "other")
    theirs = commit(tmp_path / "other", {"theirs.txt": "x"})
    git(tmp_path / "other", "push", "-q")
    job = merge(done_job(repo, {"a.txt": "1"}))
    push_due()
    push = job.pushes.get()
    assert (push.state, "rejected" in push.error, any_push_due()) == ("failed", True, False)
    assert (git(remote, "rev-parse", "main"), get_job(job.pk).status) == (theirs, Status.MERGED)
    assert (job.events.last().kind, Notification.objects.get().page) == ("error", job.page)

    git(repo.path, "pull", "-q", "--no-rebase", "--no-edit", "origin", "main")
    assert retry_push(push_id=push.pk, by=OWNER).state == "due"
    push_due()
    assert (job.pushes.get().error, git(remote, "rev-parse", "main")) == ("", tip(repo))
    assert retry_push(push_id=push.pk, by=OWNER).state == "pushed"


def test_pushes_that_wait_together_fail_with_one_alert_and_a_later_one_mends_them(repo, remote):
    git(repo.path, "remote", "remove", "origin")
    note(), note()
    push_due()
    assert "no remote" in Notification.objects.get().body
    git(repo.path, "remote", "add", "backup", remote)
    note()
    push_due()
    assert [push.state for push in Push.objects.all()] == ["pushed"] * 3


def test_failing_pushes_are_one_inbox_item_and_one_alert_a_repo(repo, remote, done_job, owner):
    git(repo.path, "remote", "set-url", "origin", remote.with_name("gone.git"))
    for name in "abc":
        merge(done_job(repo, {name: "1"}))
        push_due()
    inbox = owner.get("/admin/").text
    assert (inbox.count("data-failed-push"), "gone.git" in inbox, Notification.objects.count()) == (
        1,
        True,
        1,
    )

    git(repo.path, "remote", "set-url", "origin", remote)
    retry_push(push_id=Push.objects.last().pk, by=OWNER)
    push_due()
    assert "data-failed-push" not in owner.get("/admin/").text


@pytest.mark.parametrize(
    ("hook", "words"),
    [
        ("read answer < /dev/tty", "tty"),
        ("exec sleep 600", "no answer"),
        ("echo https://me:hunter2@example.com/x >&2; exit 1", "https://example.com/x"),
    ],
)
def test_the_pre_push_hook_runs_but_cannot_prompt_hang_or_leak(repo, monkeypatch, hook, words):
    if "sleep" in hook:
        monkeypatch.setattr("repos.git.pushing.SECONDS", 0.5)
    script(f"{repo.path}/.git/hooks/pre-push", hook)
    note()
    push_due()
    assert words in Push.objects.get(state="failed").error
