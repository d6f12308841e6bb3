"""Repos with git hooks, encrypted files, a bare repository or an untidy `setup`, from commit to merge."""

from pathlib import Path

import pytest

from ccbridge.demo.model import say
from tests.support.checkouts import script
from tests.support.helpers import commit, git, init_checkout, write
from tests.support.steps import bash, commit_file

HOOK = 'if git diff --cached | grep -q FORBIDDEN; then echo "the hook says no"; exit 1; fi'
either_way = pytest.mark.parametrize("sandbox", [False, True])


def hook_at(path, body=HOOK):
    path.parent.mkdir(parents=True, exist_ok=True)
    return script(path, body)


def husky(checkout):
    """Lays the files out as husky does: ignored stubs that run the tracked hooks."""
    commit(checkout, {".husky/pre-commit": HOOK})
    write(checkout, {".husky/_/.gitignore": "*"})
    hook_at(checkout / ".husky/_/pre-commit", 'sh -e "$(dirname "$0")/../pre-commit"')
    git(checkout, "config", "core.hooksPath", ".husky/_")


def in_git_folder(checkout):
    hook_at(checkout / ".git/hooks/pre-commit")


def linked(checkout):
    hook_at(checkout / "scripts/check")
    git(checkout, "add", "scripts")
    git(checkout, "commit", "-m", "Add the hook")
    (checkout / ".git/hooks").mkdir(exist_ok=True)
    (checkout / ".git/hooks/pre-commit").symlink_to("../../scripts/check")


def absolute(checkout):
    hook = hook_at(checkout.with_name(f"{checkout.name}-hooks") / "pre-commit")
    git(checkout, "config", "core.hooksPath", str(hook.parent))


def run_and_merge(bridge, name, *steps):
    brief = bridge.script(*steps, say("Done."))
    job = bridge.wait(bridge.submit(name, brief), "done")
    assert (job["uncommitted"], job["denials"]) == ([], [])
    assert bridge.act(job, "merge")["status"] == "merged"
    return bridge.results_of(brief)


@pytest.mark.parametrize(("mode", "sandbox"), [("worktree", False), ("worktree", True), ("direct", True)])
@pytest.mark.parametrize("install", [husky, in_git_folder, linked, absolute])
def test_hooks_run(shared_bridge, name, install, mode, sandbox):
    bridge = shared_bridge
    install(bridge.add_repo(name, mode=mode, sandbox=sandbox))
    mended = bash("echo fine > a.txt && git add a.txt && git commit -qm Fine")
    brief = bridge.script(commit_file("a.txt", "FORBIDDEN"), mended, say("Done."))

    job = bridge.wait(bridge.submit(name, brief), "done")

    assert "the hook says no" in bridge.results_of(brief)[0].text
    assert ([each["subject"] for each in job["commits"]], job["uncommitted"]) == (["Fine"], [])


@either_way
def test_git_crypt(shared_bridge, name, sandbox):
    checkout = shared_bridge.add_repo(name, sandbox=sandbox)
    git(checkout, "crypt", "init")
    commit(checkout, {".gitattributes": "*.key filter=git-crypt diff=git-crypt\n", "a.key": "plain\n"})

    read, _commit = run_and_merge(shared_bridge, name, bash("cat a.key"), commit_file("a.key", "more"))

    assert (read.text, (checkout / "a.key").read_text()) == ("plain", "plain\nmore\n")
    assert int(git(checkout, "cat-file", "-s", "HEAD:a.key")) > len("plain\nmore\n")


@either_way
def test_a_bare_repo_with_its_worktrees(shared_bridge, name, sandbox):
    bridge, top = shared_bridge, shared_bridge.root / name
    git(
        bridge.root, "clone", "--bare", str(init_checkout(bridge.root / f"{name}-origin")), str(top / ".bare")
    )
    write(top, {".git": "gitdir: ./.bare\n"})
    git(top, "worktree", "add", "main", "main")

    for bare in (top, top / ".bare"):
        assert "is a bare repository" in bridge.command("add_repo", bare, "--name", name, check=False).stderr
    bridge.configure(name, path=str(top / "main"), sandbox=sandbox)
    run_and_merge(bridge, name, commit_file("a.txt"))

    assert (top / "main/a.txt").read_text() == "text\n"


@either_way
def test_a_link_to_node_modules_is_not_committed(shared_bridge, name, sandbox):
    setup = f"ln -s '{shared_bridge.root / name}/node_modules' node_modules"
    checkout = shared_bridge.add_repo(name, {".gitignore": "node_modules/\n"}, setup=setup, sandbox=sandbox)
    write(checkout, {"node_modules/a.js": "kept"})

    run_and_merge(shared_bridge, name, bash("touch a.txt && git add -A && git commit -qm All"))

    assert "node_modules" not in git(checkout, "ls-files")
    assert (checkout / "node_modules/a.js").read_text() == "kept"


@either_way
def test_only_the_jobs_own_changes_bar_a_merge(shared_bridge, name, sandbox):
    bridge, setup = shared_bridge, "echo new > lock && touch made && rm gone"
    checkout = bridge.add_repo(
        name, {"lock": "old", "gone": "", "dos.txt": b"a\r\n"}, setup=setup, sandbox=sandbox
    )
    write(checkout, {".gitattributes": "*.txt text\n"})
    git(checkout, "add", ".gitattributes")
    git(checkout, "commit", "-m", "Normalise")
    brief = bridge.script(bash("echo new > lock && touch dos.txt"), commit_file("a.md"), say("Done."))
    job = bridge.wait(bridge.submit(name, brief), "done")
    assert job["uncommitted"] == []

    for file, left in (("lock", b"new\n"), ("dos.txt", b"a\r\n")):
        Path(job["workspace"], file).write_text("edited")
        assert bridge.act(job, "merge", expect=409)["files"] == [file]
        Path(job["workspace"], file).write_bytes(left)

    assert bridge.act(job, "merge")["status"] == "merged"
