import os
import shutil
from pathlib import Path

import pytest

from ccbridge.core.actors import OWNER, Actor
from jobs import merging
from jobs.lifecycle import get_job
from jobs.models import Decision, Job, Status
from jobs.queue.plan import plan
from jobs.services.control import cancel_job
from jobs.services.submit import submit_job
from repos.git import contention
from tests.support.checkouts import blockers, everything, merge, refusal_of, script, tip, unfinished_work
from tests.support.helpers import commit, git, write

FILES = {".gitignore": "*.wav\n", "a.txt": "a\n", "b.txt": "b\n", "c.txt": "c\n", "lib/d.txt": "d\n"}


def refused(job, **options):
    """The refusal of a merge, which must have left no trace."""
    before = everything(job.repo.path)
    refusal = refusal_of(merge, job, **options)
    assert everything(job.repo.path) == before
    after = get_job(job.pk)
    assert (after.status, after.merge_intent) == (job.status, None)
    return refusal


def test_g1_the_owners_unfinished_work_survives_a_merge(make_repo, done_job):
    repo = make_repo(files=FILES)
    job = done_job(repo, {"a.txt": "job\n", "new/e.txt": "e\n"})
    write(repo.path, {"b.txt": "unstaged\n", "c.txt": "staged\n", "new/mine.txt": "x", "take.wav": "RIFF"})
    git(repo.path, "add", "c.txt")
    write(repo.path, {"c.txt": "staged, then edited\n"})
    for key, value in {"autoStash": "true", "ff": "false", "verifySignatures": "true"}.items():
        git(repo.path, "config", f"merge.{key}", value)
    git(repo.path, "config", "branch.main.mergeOptions", "--squash")
    script(f"{repo.path}/.git/hooks/post-merge", "touch hooked")
    os.utime(Path(repo.path, "a.txt"), (1, 1))  # Touched, not edited.
    before = unfinished_work(repo.path)
    assert blockers(job) == []
    assert merge(job).status == Status.MERGED
    assert Path(repo.path, "a.txt").read_text() == "job\n"
    assert unfinished_work(repo.path) == before
    assert git(repo.path, "stash", "list") == ""


@pytest.mark.parametrize(
    ("jobs_file", "owners_file", "command"),
    [
        ("a.txt", "a.txt", ""),
        ("a.txt", "a.txt", "add"),
        ("a.txt", "a.txt", "update-index --assume-unchanged"),
        ("新しい 曲.txt", "新しい 曲.txt", ""),
        ("mix.wav", "mix.wav", ""),
        ("out", "out/mix.wav", ""),
        ("mix.wav/notes.txt", "mix.wav", ""),
    ],
)
def test_g1_an_overlap_is_refused_by_name(make_repo, done_job, jobs_file, owners_file, command):
    repo = make_repo(files=FILES)
    job = done_job(repo, {jobs_file: "job\n"})
    write(repo.path, {owners_file: "the owner's\n"})
    if command:
        git(repo.path, *command.split(), owners_file)
    refusal = refused(job)
    assert (refusal.code, refusal.files) == ("checkout_dirty", [owners_file])
    assert owners_file in refusal.detail


@pytest.mark.parametrize("command", ["merge", "rebase"])
def test_the_owners_half_done_merge_or_rebase_is_left_alone(make_repo, done_job, command):
    repo = make_repo(files=FILES)
    job = done_job(repo, {"a.txt": "job\n"})
    git(repo.path, "switch", "-c", "side")
    commit(repo.path, {"b.txt": "side\n"})
    git(repo.path, "switch", "main")
    commit(repo.path, {"b.txt": "main\n"})
    with pytest.raises(AssertionError):
        git(repo.path, command, "side")
    assert "finish or abort" in refused(job).detail


@pytest.mark.parametrize("fault", ["index.lock", "refs/heads/main.lock", "no-such-filter"])
def test_a_failure_half_way_leaves_the_checkout_as_it_was(make_repo, done_job, as_job, monkeypatch, fault):
    monkeypatch.setattr(contention, "PATIENCE_SECONDS", 0.2)
    repo = make_repo(files={**FILES, ".gitattributes": "*.bin filter=big\n"})
    job = done_job(repo, {"a.txt": "job\n", "new/e.txt": "e\n", "z.bin": "big"})
    as_job(job, "git rm -q lib/d.txt && git commit -qm Remove")
    write(repo.path, {"b.txt": "unstaged\n", "c.txt": "staged\n"})
    git(repo.path, "add", "c.txt")
    if fault.endswith(".lock"):
        write(repo.path, {f".git/{fault}": ""})
    else:
        for key, value in {"clean": "cat", "smudge": fault, "required": "true"}.items():
            git(repo.path, "config", f"filter.big.{key}", value)
    assert fault in refused(job).detail
    Path(repo.path, ".git", fault).unlink(missing_ok=True)
    git(repo.path, "config", "filter.big.smudge", "cat")
    assert merge(job).status == Status.MERGED


@pytest.mark.parametrize("elsewhere", [True, False])
def test_g2_the_base_advances_wherever_it_is_checked_out(make_repo, done_job, tmp_path, elsewhere):
    repo = make_repo(files=FILES)
    job = done_job(repo, {"a.txt": "job\n"})
    git(repo.path, "switch", "-c", "side")
    checkouts = [Path(repo.path)]
    if elsewhere:
        git(repo.path, "worktree", "add", tmp_path / "linked", "main")
        checkouts.append(tmp_path / "linked")
    for checkout in checkouts:
        write(checkout, {"b.txt": "edited\n"})
    before = [unfinished_work(checkout) for checkout in checkouts]
    merge(job)
    assert git(repo.path, "show", "main:a.txt") == "job"
    assert [unfinished_work(checkout) for checkout in checkouts] == before
    assert Path(repo.path, "a.txt").read_text() == "a\n"


@pytest.mark.parametrize("branch", ["trunk", "dev"])
def test_g3_a_job_merges_back_to_the_local_branch_it_came_from(make_repo, job_commits, branch):
    repo = make_repo(branch="trunk")
    git(repo.path, "switch", "-C", branch)
    unpushed = commit(repo.path, {"unpushed.txt": "x"})
    git(repo.path, "tag", branch, "HEAD~1")  # A tag of the same name must not stand in.
    job = submit_job(repo="app", brief="Do it", by=OWNER)
    job.workspace().prepare(job.remember)
    head = job_commits(job, {"a.txt": "job\n"})
    Job.objects.update(status=Status.DONE)
    merge(job)
    assert git(repo.path, "log", "-1", "--format=%P", f"refs/heads/{branch}") == f"{unpushed} {head}"


def test_g7_any_title_can_be_merged(make_repo, done_job):
    repo = make_repo("私の 曲")
    for number, title in enumerate(["🎵", "a..b.lock", "あ" * 300, "--amend $(x) #1"]):
        merge(done_job(repo, {f"音源/{number}.txt": "x"}, title=title))
        assert git(repo.path, "log", "-1", "--format=%s").endswith(title)


def test_g8_every_uncommitted_file_is_named(make_repo, done_job):
    repo = make_repo(files=FILES)
    git(repo.path, "config", "status.showUntrackedFiles", "no")
    job = done_job(repo, {"a.txt": "job\n"})
    names = sorted(["b.txt", "c.txt", "one.py", "new/two.py", "new/deep/three.py", "四.txt", "five 5.txt"])
    folder = job.workspace().path
    write(folder, {**dict.fromkeys(names, "left\n"), "ignored.wav": "x"})
    git(folder, "add", "b.txt")
    (folder / "c.txt").unlink()
    refusal = refused(job)
    assert (refusal.code, refusal.files) == ("uncommitted_changes", names)
    assert all(name in refusal.detail for name in names)
    assert blockers(job) == ["uncommitted_changes"]


def test_g9_a_conflict_is_named_and_the_job_can_resolve_it(make_repo, done_job, as_job):
    repo = make_repo(files=FILES)
    first, second = done_job(repo, {"a.txt": "one\n", "x.txt": "x"}), done_job(repo, {"a.txt": "two\n"})
    merge(first)
    refusal = refused(second)
    assert (refusal.code, refusal.files) == ("conflict", ["a.txt"])
    assert second.workspace().uncommitted() == []
    as_job(second, "git merge main; echo both > a.txt && git commit -qam Resolve")
    workspace = merge(second).workspace()
    assert Path(repo.path, "a.txt").read_text() == "both\n"
    assert [each.subject for each in workspace.commits()] == ["Work", "Resolve"]
    assert [change.path for change in workspace.changes()] == ["a.txt"]


def test_g10_a_folder_that_is_gone_or_a_base_that_is_gone_is_a_mismatch(make_repo, done_job):
    repo = make_repo()
    job = done_job(repo, {"a.txt": "job\n"})
    git(repo.path, "branch", "-m", "renamed")
    assert refused(job).code == "branch_mismatch"
    git(repo.path, "branch", "-m", "main")
    shutil.rmtree(job.workspace().path)
    assert refused(job).code == "branch_mismatch"
    shutil.rmtree(repo.path)
    assert repo.path in refusal_of(merge, job).detail


def test_g11_no_identity_is_needed_and_none_is_written(make_repo, done_job):
    repo = make_repo()
    git(repo.path, "config", "user.useConfigOnly", "true")
    config = Path(repo.path, ".git/config").read_bytes()
    merge(done_job(repo, {"a.txt": "job\n"}))
    assert git(repo.path, "log", "--no-walk", "--format=%an", "main", "main^2").split() == [
        "cc-bridge",
        "cc-bridge",
    ]
    assert Path(repo.path, ".git/config").read_bytes() == config
    assert not list(Path.home().iterdir())


@pytest.mark.parametrize("signer", ["read answer < /dev/tty", "exec sleep 600"])
def test_g12_a_signer_that_prompts_holds_nothing_up(make_repo, done_job, tmp_path, monkeypatch, signer):
    monkeypatch.setattr("repos.git.landing.SIGNING_SECONDS", 0.5)
    repo = make_repo()
    git(repo.path, "config", "commit.gpgsign", "true")
    git(repo.path, "config", "gpg.program", script(tmp_path / "signer", signer))
    job = done_job(repo, {"a.txt": "job\n"})
    assert "commit.gpgsign false" in refused(job).detail
    git(repo.path, "config", "commit.gpgsign", "false")
    assert merge(job).status == Status.MERGED


def test_jobs_with_nothing_to_merge_are_refused(make_repo, make_job, done_job):
    repo = make_repo()
    jobs = [
        (make_job(repo), "not_at_rest"),
        (make_job(repo, status=Status.RUNNING), "not_at_rest"),
        (make_job(repo, status=Status.FAILED), "no_commits"),
        (done_job(repo), "no_commits"),
        (make_job(repo, status=Status.DONE, mode="direct"), "not_mergeable"),
        (make_job(repo, status=Status.RUNNING, mode="staged"), "not_mergeable"),
    ]
    for job, code in jobs:
        assert (refused(job).code, blockers(job)) == (code, [code])


def test_a_check_belongs_to_the_commit_it_ran_on(make_repo, done_job, job_commits):
    job = done_job(make_repo(check_command="true"), {"a.txt": "1"})
    assert refused(job).code == "check_failed"
    Job.objects.update(passed_head=job.workspace().head())
    assert blockers(job) == []
    head = job_commits(job, {"a.txt": "2"})
    write(job.workspace().path, {"draft.txt": "x"})
    commit(job.repo.path, {"a.txt": "3"})
    assert blockers(job) == ["uncommitted_changes", "check_failed", "conflict"]
    assert head[:12] in merging.merge_blockers(get_job(job.pk))[1].detail


def test_only_the_reviewed_head_is_merged(make_repo, done_job, job_commits):
    job = done_job(make_repo(), {"a.txt": "1"})
    reviewed, head = job.workspace().head(), job_commits(job, {"a.txt": "2"})
    for expected in (reviewed, head[:2], "HEAD"):
        assert refused(job, expect_head=expected).code == "head_changed"
    assert merge(job, expect_head=f" {head[:10].upper()}\n").status == Status.MERGED


def test_a_merge_needs_its_scope(make_repo, make_job):
    job, writer = make_job(make_repo(), status=Status.DONE), Actor("token:w", frozenset({"read", "write"}))
    assert refusal_of(merging.merge_job, job_id=job.pk, by=writer).status == 403
    assert refusal_of(merging.revert_job, job_id=job.pk, by=writer).status == 403
    assert refusal_of(merging.save_note, repo="app", title="a", text="b", by=writer).status == 403
    assert refusal_of(merging.retry_push, push_id=1, by=writer).status == 403


def test_a_merge_closes_questions_frees_dependents_and_acts_once(make_repo, make_job, done_job):
    repo = make_repo()
    job = done_job(repo, {"a.txt": "1"}, status=Status.WAITING_DECISION, has_unmerged_commits=True)
    question = Decision.objects.create(repo=repo, job=job, kind="question", title="Which?")
    dependent = make_job(repo)
    dependent.depends_on.add(job)
    assert plan({})[dependent].reason == "dependency"
    merged = merge(job)
    question.refresh_from_db()
    assert (question.status, merged.has_unmerged_commits, plan({})[dependent]) == ("closed", False, None)
    landed = tip(repo)
    assert (merge(job).last_seq, tip(repo), blockers(job)) == (merged.last_seq, landed, [])
    assert [(each.commit, each.by) for each in job.merges.all()] == [(landed, "owner")]
    assert refusal_of(cancel_job, job_id=job.pk, by=OWNER).code == "merged"


def test_a_merged_job_can_add_more_and_be_merged_again(make_repo, done_job, job_commits):
    repo = make_repo()
    job = merge(done_job(repo, {"a.txt": "1"}))
    commit(repo.path, {"owner.txt": "x"})
    job_commits(job, {"b.txt": "2"}, "More")
    Job.objects.update(status=Status.DONE)
    workspace = merge(job).workspace()
    assert Path(repo.path, "b.txt").read_text() == "2"
    assert [each.subject for each in workspace.commits()] == ["Work", "More"]
    assert [change.path for change in workspace.changes()] == ["a.txt", "b.txt"]


@pytest.mark.parametrize("owner", [None, write, commit])
def test_a_merge_never_changes_the_human_queue(make_repo, done_job, owner):
    queue = "state/human-queue.md"
    repo = make_repo(files={queue: "## [ ] a: Listen\n"} if owner else None, human_queue=queue)
    job = done_job(repo, {queue: "## [x] a: Listen\n", "a.txt": "job"})
    if owner:
        owner(repo.path, {queue: "## [-] a: Listen\n"})
    merge(job)
    assert git(repo.path, "diff-tree", "--name-only", "main^", "main") == "a.txt"
