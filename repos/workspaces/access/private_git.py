"""A sandboxed direct job commits to a git folder of its own, where the sandbox can mount one."""

import os
import shutil
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from ccbridge.core import locks
from ccbridge.core.atomic_files import write_atomically
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from repos.git import landing
from repos.git.checkout import detached_head, read_status
from repos.git.command import SECONDS, Git, GitError, identity_variables
from repos.git.contention import retry_contended
from repos.git.history import empty_tree
from repos.git.ref_lock import locked_branch
from repos.sandbox.alternates import copy_refs
from repos.sandbox.grants import SandboxGrants
from repos.sandbox.transfer import copy_commits, copy_lfs_objects, tip_of
from repos.workspaces import provisioning
from repos.workspaces.access.checkout import SandboxedCheckout
from repos.workspaces.state import BranchHead


class PrivateGit(SandboxedCheckout):
    """Mounts the job's own git folder over `.git`, and adds the commits made there to the owner's branch."""

    def _grants(self) -> SandboxGrants:
        entry, alternates = self.path / ".git", self.sandbox.alternates
        store, *other_stores = self.sandbox.folders.object_stores()
        mount_sources = {alternates.objects: store}
        if self.sandbox.folders.lfs_objects.is_dir():
            mount_sources[alternates.lfs_objects] = self.sandbox.folders.lfs_objects
        # A submodule's `.git` points there. Nothing is mounted on a link that the job has put in its place.
        modules = [] if (self._private / "modules").is_symlink() else [self.sandbox.folders.own / "modules"]
        read_only = (*mount_sources, *other_stores, *modules)
        if entry.is_dir():
            return SandboxGrants(
                writable=(self.path, entry),
                read_only=read_only,
                mount_sources={**mount_sources, entry: self._private},
            )
        return SandboxGrants(
            writable=(self.path, self._private),
            read_only=(*read_only, entry),
            hidden=(self.sandbox.folders.common,),
            mount_sources={**mount_sources, entry: self._pointer},
        )

    @property
    def _private(self) -> Path:
        return self.context.folder / "git"

    @property
    def _pointer(self) -> Path:
        return self.sandbox.alternates.folder / "gitdir"

    @cached_property
    def _jobs_git(self) -> Git:
        return self.sandbox.git(self._grants())

    def set_aside(self) -> list[Path]:
        """Returns the private folder if it has a stash, which may be the only copy of the owner's edits."""
        return [self._private] if os.path.lexists(self._private / "logs/refs/stash") else []

    # The start of a Run

    def _make_granted_paths(self) -> None:
        self.sandbox.alternates.lfs_objects.mkdir(parents=True, exist_ok=True)
        write_atomically(self._pointer, f"gitdir: {self._private}\n")
        if not self._private.exists():
            self._make_private()

    def _make_private(self) -> None:
        """Creates the private git folder. No job has touched it yet, so this needs no sandbox."""
        draft = self.context.folder / "git-draft"
        provisioning.delete_folder(draft)
        self.main.run(*self.sandbox.alternates.init_options(self.sandbox.folders.object_format), str(draft))
        for key, value in self.main.config(r"^core\.(filemode|symlinks|ignorecase)$").items():
            Git(draft).run("config", key, value)
        # The index knows which files are unchanged, and which a sparse checkout leaves out.
        for file in (
            *self.sandbox.folders.own.glob("index"),
            *self.sandbox.folders.own.glob("sharedindex.*"),
        ):
            shutil.copy2(file, draft / ".git")
        (draft / ".git").rename(self._private)
        draft.rmdir()

    def start_run(self, *, is_first: bool) -> BranchHead:
        """Keeps what the job had staged unless the branch has moved, and never stages the owner's files."""
        if not (branch := self.main.current_branch()):
            raise detached_head(self.path)
        git, head = self._jobs_git, self.main.tip(branch)
        if is_first or (git.current_branch(), git.tip(branch)) != (branch, head):
            git.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")
            git.run("update-ref", *(("HEAD", head) if head else ("-d", "HEAD")))
            copy_refs(self.main, git, "refs/tags")
            git.run("read-tree", *(("--reset", "-i", head) if head else ("--empty",)))
        return {"branch": branch, "head": head}

    # Importing commits

    def import_commits(self, start: BranchHead) -> None:
        with self._lock() as lock:
            if tip := self._import_objects(start["branch"], start["head"]):
                self._land(start["branch"], start["head"], tip, lock)

    def uncommitted_for_job(self, start: BranchHead, names: list[str]) -> list[str]:
        with suppress(GitError):
            if self._new_tip(start["branch"], start["head"]):
                dirty = set(read_status(self._jobs_git).dirty)
                return [name for name in names if name in dirty]
        return names

    def finish_run(self, start: BranchHead) -> list[str]:
        with self._lock() as lock:
            tip = self._import_objects(start["branch"], start["head"])
            return self._land_or_set_aside(start["branch"], start["head"], tip, lock) if tip else []

    def _lock(self) -> AbstractContextManager[BinaryIO]:
        return locks.locked(f"git-{self.context.folder.name}")

    def _new_tip(self, branch: str, start: str | None) -> str | None:
        """Returns the tip of the job's commits that the owner's branch lacks, or None if there are none."""
        tip = tip_of(self._jobs_git, branch)
        return None if not tip or tip == start or landing.has_landed(self.main, branch, tip) else tip

    def _import_objects(self, branch: str, start: str | None) -> str | None:
        """Copies the job's new commits to `main` and returns their tip, or None if there are none."""
        if not (tip := self._new_tip(branch, start)):
            return None
        copy_lfs_objects(self._private, Path("lfs/objects"), self.sandbox.folders.lfs_objects)
        copy_commits(self._jobs_git, self.main, tip, known=[start], folder=self.context.folder)
        return tip

    def _land_or_set_aside(self, branch: str, start: str | None, tip: str, lock: BinaryIO) -> list[str]:
        with suppress(Refusal):
            self._land(branch, start, tip, lock)
            return []
        names = (f"cc-bridge/{self.context.job_id}", f"cc-bridge-{self.context.job_id}-{tip[:8]}")
        ref = self.main.create_ref([f"refs/heads/{name}" for name in names], tip)
        return [f"{_conflict(branch).detail} ({ref.removeprefix('refs/heads/')})"]

    def _land(self, branch: str, start: str | None, tip: str, lock: BinaryIO) -> None:
        retry_contended(lambda: self._land_once(branch, start, tip, lock))

    def _land_once(self, branch: str, start: str | None, tip: str, lock: BinaryIO) -> None:
        """Moves the index and the branch only, since the files are already in place."""
        main, old = self.main, self.main.tip(branch)
        is_rewritten = start and not (old and main.contains(old, start) and main.contains(tip, start))
        if is_rewritten or main.current_branch() != branch:
            raise _conflict(branch)
        new = tip if not old or main.contains(tip, old) else self._merge_commit(branch, old, tip)
        update = ("read-tree", "-m", "-i", old or empty_tree(main), new)
        # A commit of the owner's between the two steps would take in the job's files as staged.
        with locked_branch(main, branch, old or "", new, lock) as locked:
            if main.current_branch() != branch:
                raise _conflict(branch)
            if not (output := locked.move_after([update], stdin=b"", seconds=SECONDS)).ok:
                raise main.failure(output)

    def _merge_commit(self, branch: str, owners: str, jobs: str) -> str:
        """Merges the job's commits with those that the owner made during the Run."""
        tree, conflicts = landing.merge_trees(self.main, owners, jobs)
        if conflicts is not None:
            raise _conflict(branch)
        owner, message = self.main.identity(), f"Merge the commits of {self.context.committer[0]}"
        command = ("commit-tree", "--no-gpg-sign", "-p", owners, "-p", jobs, "-m", message, tree)
        return self.main.run(*command, env=identity_variables(owner, owner)).text


def _conflict(branch: str) -> Refusal:
    return Refusal(
        "conflict", _("The job's commits do not fit on %(branch)s; merge them by hand.") % {"branch": branch}
    )
