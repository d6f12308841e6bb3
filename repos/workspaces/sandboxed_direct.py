"""A sandboxed job in the owner's own checkout."""

import os
import shutil
import time
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from ccbridge.core import locks
from ccbridge.core.errors import Refusal
from repos.git import landing
from repos.git.checkout import detached_head, open_checkout
from repos.git.command import Git, identity_variables
from repos.git.history import empty_tree
from repos.sandbox.alternates import copy_refs
from repos.sandbox.backend import save as save_file
from repos.sandbox.grants import SandboxGrants
from repos.sandbox.transfer import bring_commits, bring_large_files, tip_of
from repos.workspaces import provisioning
from repos.workspaces.direct import DirectWorkspace
from repos.workspaces.sandboxed_versioned import SandboxedVersionedWorkspace, failing_as_setup
from repos.workspaces.versioned import Save

# Through each of these, git outside the sandbox could be made to run something.
_DANGEROUS = (
    *("config", "config.lock", "config.worktree", "config.worktree.lock", "hooks", "commondir", "gitdir"),
    *("modules", "worktrees", "info", "objects/info", "rebase-merge", "rebase-apply"),
)
_LANDING_TRIES = 10


class SandboxedDirectWorkspace(SandboxedVersionedWorkspace, DirectWorkspace):
    """Where nothing can be mounted, the job commits to the real `.git`, with parts of it closed by name."""

    def reach(self) -> SandboxGrants:
        folders, entry = {self.folders.own, self.folders.common}, self.path / ".git"
        closed = [folder / name for folder in sorted(folders) for name in _DANGEROUS]
        return SandboxGrants(
            writable=(self.path, *sorted(folders)),
            read_only=(*closed, *self.folders.object_stores()[1:], *([entry] if entry.is_file() else [])),
        )

    @cached_property
    def git(self) -> Git:
        """The checkout as the owner's git sees it."""
        real_git = (self.path / ".git", self.folders.own, self.folders.common, *self.folders.object_stores())
        git = self.git_in(self.launcher_for(SandboxGrants(writable=(self.path,), read_only=real_git)))
        # Git LFS writes to its store even for a status.
        elsewhere = ["-c", f"lfs.storage={self.context.scratch / 'lfs'}"]
        return Git(
            self.path,
            wrap=lambda command: git.wrap([command[0], *elsewhere, *command[1:]]),
            environment=git.environment,
        )

    def prepare(self, save: Save) -> None:
        open_checkout(self.context.settings)
        with failing_as_setup():
            self.alternates.stock(self.main, [self.folders])
            self.make_git_ready()
        super().prepare(save)

    def make_git_ready(self) -> None:
        self.launcher().require_start()


class MountedDirectWorkspace(SandboxedDirectWorkspace):
    """The job sees a git folder of its own in the place of `.git`, and we add its commits to the branch.

    State, beside a direct job's:

    shown  the branch and the head that the job was shown when the present Run began
    """

    def reach(self) -> SandboxGrants:
        entry, alternates, (store, *borrowed) = (
            self.path / ".git",
            self.alternates,
            self.folders.object_stores(),
        )
        stand_ins = {alternates.objects: store}
        if self.folders.large_files.is_dir():
            stand_ins[alternates.large_files] = self.folders.large_files
        # A submodule's `.git` points there. Nothing is mounted on a link that the job has put in its place.
        modules = [] if (self._private / "modules").is_symlink() else [self.folders.own / "modules"]
        read_only = (*stand_ins, *borrowed, *modules)
        if entry.is_dir():
            return SandboxGrants(
                writable=(self.path, entry),
                read_only=read_only,
                stand_ins={**stand_ins, entry: self._private},
            )
        return SandboxGrants(
            writable=(self.path, self._private),
            read_only=(*read_only, entry),
            hidden=(self.folders.common,),
            stand_ins={**stand_ins, entry: self._pointer},
        )

    @property
    def _private(self) -> Path:
        return self.context.folder / "git"

    @property
    def _pointer(self) -> Path:
        return self.alternates.folder / "gitdir"

    @cached_property
    def _jobs_git(self) -> Git:
        return self.git_in(self.launcher())

    def set_aside(self) -> list[Path]:
        """A stash there may hold the only copy of the owner's edits."""
        return [self._private] if os.path.lexists(self._private / "logs/refs/stash") else []

    # The start of a Run

    def make_git_ready(self) -> None:
        self.alternates.large_files.mkdir(parents=True, exist_ok=True)
        save_file(self._pointer, f"gitdir: {self._private}\n")
        if not self._private.exists():
            self._make_private()
        super().make_git_ready()
        if not (branch := self.main.current_branch()):
            raise detached_head(self.path)
        # After a crash the Run goes on as it was.
        if not self.context.state.get("shown"):
            self.context = replace(self.context, state={**self.context.state, "shown": self._show(branch)})

    def _make_private(self) -> None:
        """No job has touched it yet, so this needs no sandbox."""
        draft = self.context.folder / "git-draft"
        provisioning.delete_folder(draft)
        self.main.run(*self.alternates.init_options(self.folders.object_format), str(draft))
        for key, value in self.main.config(r"^core\.(filemode|symlinks|ignorecase)$").items():
            Git(draft).run("config", key, value)
        # The index knows which files are unchanged, and which a sparse checkout leaves out.
        for file in (*self.folders.own.glob("index"), *self.folders.own.glob("sharedindex.*")):
            shutil.copy2(file, draft / ".git")
        (draft / ".git").rename(self._private)
        draft.rmdir()

    def _show(self, branch: str) -> dict[str, Any]:
        """What the job had staged stays so, unless the branch has moved. What the owner has never is."""
        git, head = self._jobs_git, self.main.tip(branch)
        if not self._has_begun or (git.current_branch(), git.tip(branch)) != (branch, head):
            git.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")
            git.run("update-ref", *(("HEAD", head) if head else ("-d", "HEAD")))
            copy_refs(self.main, git, "refs/tags")
            git.run("read-tree", *(("--reset", "-i", head) if head else ("--empty",)))
        return {"branch": branch, "head": head}

    # Bringing commits over

    def sync(self) -> None:
        with suppress(Refusal):  # The end of the Run tries again.
            self._bring_over()

    def uncommitted(self) -> list[str]:
        self.sync()
        return super().uncommitted()

    def release(self) -> dict[str, Any]:
        with suppress(Refusal):  # The files are in the checkout, and will count as uncommitted.
            self._bring_over(is_last=True)
        self.context = replace(self.context, state={**self.context.state, "shown": None})
        return super().release()

    def _bring_over(self, *, is_last: bool = False) -> None:
        if not (shown := self.context.state.get("shown")):
            return
        branch, start = shown["branch"], shown["head"]
        with locks.locked(f"git-{self.context.folder.name}"):
            tip = tip_of(self._jobs_git, branch)
            if not tip or tip == start or landing.has_landed(self.main, branch, tip):
                return
            bring_large_files(self._private, Path("lfs/objects"), self.folders.large_files)
            bring_commits(self._jobs_git, self.main, tip, known=[start], folder=self.context.folder)
            if is_last:
                self._land_or_set_aside(branch, start, tip)
            else:
                self._land(branch, start, tip)

    def _land_or_set_aside(self, branch: str, start: str | None, tip: str) -> None:
        for _try in range(_LANDING_TRIES):
            try:
                return self._land(branch, start, tip)
            except Refusal as refusal:
                if refusal.code == "conflict":
                    break
                time.sleep(0.2)  # The owner's editor may hold index.lock for a moment.
        names = (f"cc-bridge/{self.context.job_id}", f"cc-bridge-{self.context.job_id}-{tip[:8]}")
        ref = self.main.create_ref([f"refs/heads/{name}" for name in names], tip)
        self.warnings.append(f"{_clash(branch).detail} ({ref.removeprefix('refs/heads/')})")
        return None

    def _land(self, branch: str, start: str | None, tip: str) -> None:
        """The files are in place already, so only the index and the branch move."""
        main, old = self.main, self.main.tip(branch)
        is_rewritten = start and not (old and main.contains(old, start) and main.contains(tip, start))
        if is_rewritten or main.current_branch() != branch:
            raise _clash(branch)
        new = tip if not old or main.contains(tip, old) else self._joined(branch, old, tip)
        main.run("read-tree", "-m", "-i", old or empty_tree(main), new)
        main.run("update-ref", "-m", self.context.committer[0], f"refs/heads/{branch}", new, old or "")

    def _joined(self, branch: str, owners: str, jobs: str) -> str:
        """The owner has committed during the Run."""
        tree, conflicts = landing.merge_trees(self.main, owners, jobs)
        if conflicts is not None:
            raise _clash(branch)
        owner, message = self.main.identity(), f"Merge the commits of {self.context.committer[0]}"
        command = ("commit-tree", "--no-gpg-sign", "-p", owners, "-p", jobs, "-m", message, tree)
        return self.main.run(*command, env=identity_variables(owner, owner)).text


def _clash(branch: str) -> Refusal:
    return Refusal(
        "conflict", _("The job's commits do not fit on %(branch)s; merge them by hand.") % {"branch": branch}
    )
