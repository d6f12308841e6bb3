import hashlib
import shutil
from pathlib import Path

import pytest

from ccbridge.core.actors import OWNER
from ccbridge.core.errors import Refusal
from jobs.merging import merge_blockers, revert_job
from tests.repos.sandbox.support import attempt, blockers, cleaned, commits, end_run, merge, run, start_run
from tests.support.helpers import commit, git, init_checkout, write


@pytest.fixture
def job(repo, make_job):
    return make_job(repo, prepared=True)


def test_commits_are_listed_merged_cleaned_up_restored_and_reverted(job, checkout):
    sha = commits(job, "音源.txt")
    workspace = job.workspace()
    assert [(each.sha, each.subject) for each in workspace.commits()] == [(sha, "Write 音源.txt")]
    assert [(each.path, "+work" in workspace.patch(each)) for each in workspace.changes()] == [
        ("音源.txt", True)
    ]
    run(job, "touch stray")
    assert (workspace.uncommitted(), blockers(job)) == (["stray"], ["uncommitted_changes"])
    run(job, "rm stray")
    assert cleaned(job) == ["commits that are not merged"]
    merge(job)
    assert git(checkout, "rev-parse", "main^2") == sha
    assert cleaned(job) == [] and not workspace.path.exists()
    assert [each.sha for each in job.workspace().commits()] == [sha]
    start_run(job)
    assert run(job, "git rev-parse HEAD") == sha
    revert_job(job_id=job.pk, by=OWNER)
    assert not (checkout / "音源.txt").exists()
    git(checkout, "fsck", "--strict")


def test_a_conflict_is_resolved_by_merging_the_base_in(job, checkout):
    commits(job, "README.md", "job")
    commit(checkout, {"README.md": "owner\n"})
    assert blockers(job) == ["conflict"]
    start_run(job)
    assert "CONFLICT" in attempt(job, "git merge main").output
    commits(job, "README.md", "both")
    merge(job)
    assert (checkout / "README.md").read_text() == "both\n"


def test_the_clone_outlives_a_rewritten_base_a_gc_and_a_move_of_the_checkout(job, repo, checkout):
    run(job, "echo work > a && git add a && git commit -qm A")
    git(checkout, "commit", "-q", "--amend", "-m", "Rewritten")
    git(checkout, "reflog", "expire", "--expire=now", "--all")
    git(checkout, "gc", "-q", "--prune=now")
    repo.path = str(checkout.rename(checkout.with_name("moved 曲")))
    repo.save()
    start_run(job)
    assert run(job, "git fsck --no-dangling && git log --format=%s") == "A\nStart"
    assert [each.subject for each in job.workspace().commits()] == ["A"]


def test_a_deleted_folder_or_another_branch_is_a_mismatch_that_a_reply_mends(job):
    sha = commits(job, "a")
    run(job, "git switch -qc elsewhere")
    assert blockers(job) == ["branch_mismatch"]
    start_run(job)
    assert blockers(job) == []
    shutil.rmtree(job.workspace().path)
    assert blockers(job) == ["branch_mismatch"]
    start_run(job)
    assert (blockers(job), run(job, "git rev-parse HEAD")) == ([], sha)


def test_what_the_owner_adds_to_the_branch_is_never_overwritten(job, checkout):
    commits(job, "a")
    end_run(job)
    git(checkout, "switch", "-q", job.branch)
    mine = commit(checkout, {"mine": "owner"})
    commits(job, "b")
    end_run(job)
    assert "switch away" in merge_blockers(job)[0].detail
    git(checkout, "switch", "-q", "main")
    assert "Both you and the job" in merge_blockers(job)[0].detail
    assert git(checkout, "rev-parse", job.branch) == mine
    start_run(job)
    merge(job)
    assert git(checkout, "ls-files").split() == ["README.md", "a", "b", "mine"]


def test_a_malformed_commit_never_enters_the_owners_repository(job, checkout):
    tree = "printf '040000 tree %s\\t.git\\n' $(git rev-parse HEAD:) | git mktree"
    bad = run(job, f"git update-ref HEAD $(git commit-tree -p HEAD -m Bad $({tree})) && git rev-parse HEAD")
    end_run(job)
    assert "Git refused the job's commits" in merge_blockers(job)[0].detail
    assert bad not in git(checkout, "cat-file", "--batch-all-objects", "--batch-check")
    assert "could not be checked" in cleaned(job)[0]


def test_cleanup_keeps_a_stash(job):
    run(job, "echo edit > README.md && git stash -q")
    assert cleaned(job) == ["commits on another branch or in a stash"]


def test_submodules_tags_and_the_owners_file_settings_come_along_but_no_token(repo, checkout, make_job, home):
    library = init_checkout(home / "library", {"lib.txt": "shared"})
    git(checkout, "-c", "protocol.file.allow=always", "submodule", "-q", "add", library, "vendor/lib")
    write(home, {".config/git/ignore": "*.swp"})
    git(checkout, "config", "--global", "filter.shout.smudge", 'tr "a-z" "A-Z"')
    git(checkout, "config", "--global", "filter.shout.clean", "tr A-Z a-z")
    git(checkout, "config", "http.extraHeader", "Authorization: decoy")
    git(checkout, "commit", "-qm", "Add a submodule")
    commit(checkout, {".gitattributes": "*.loud filter=shout\n", "a.loud": "hey\n"})
    git(checkout, "tag", "v1")
    job = make_job(repo, prepared=True)
    assert (
        run(job, "touch a.swp a.loud; cat a.loud; git describe --tags; cat vendor/lib/lib.txt")
        == "HEY\nv1\nshared"
    )
    assert "decoy" not in run(job, f"git config --list; cat {checkout}/.git/config; true")
    assert run(job, "find . -type f -links +1") == ""
    commits(job, "a")
    merge(job)
    run(job, "rm a.swp")
    assert cleaned(job) == []


def test_a_shallow_checkout_that_is_a_linked_worktree_works(make_repo, key, make_job, tmp_path):
    repo = make_repo(sandbox=True)
    commit(repo.path, {"second": ""})
    git(tmp_path, "clone", "-q", "--depth=1", f"file://{repo.path}", "shallow")
    git(tmp_path / "shallow", "worktree", "add", "-q", "-b", "dev", tmp_path / "linked")
    repo.path = str(tmp_path / "linked")
    repo.save()
    job = make_job(repo, prepared=True, base_branch="dev")
    commits(job, "a")
    assert run(job, "git rev-list --count HEAD") == "2"
    merge(job)
    assert Path(repo.path, "a").exists()


def test_lfs_objects_are_imported_only_if_they_are_what_their_name_says(job, checkout, home):
    def stored(content):
        name = hashlib.sha256(content).hexdigest()
        return f".git/lfs/objects/{name[:2]}/{name[2:4]}/{name}"

    write(job.workspace().path, {stored(b"take"): b"take", stored(b"mix"): b"forged"})
    commits(job, "a")
    end_run(job)
    assert (checkout / stored(b"take")).read_bytes() == b"take"
    assert not (checkout / stored(b"mix")).exists()


def test_a_failed_setup_leaves_no_ref_and_a_retry_works(repo, checkout, make_job):
    repo.setup = "echo broken; false"
    repo.save()
    job = make_job(repo)
    with pytest.raises(Refusal, match="broken") as caught:
        start_run(job)
    assert caught.value.code == "setup"
    assert git(checkout, "for-each-ref", "--format=%(refname)") == "refs/heads/main"
    repo.setup = "true"
    repo.save()
    start_run(job)
    assert commits(job, "a") == job.workspace().head()
