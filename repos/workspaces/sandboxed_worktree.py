"""A sandboxed worktree job: a clone that borrows the owner's objects, and whose commits are brought over."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from ccbridge.core import locks
from ccbridge.core.errors import Refusal
from repos.git import landing
from repos.git.checkout import open_checkout
from repos.git.command import Git
from repos.sandbox.alternates import GitFolders, copy_refs
from repos.sandbox.grants import SandboxGrants, is_within, real
from repos.sandbox.transfer import bring_commits, bring_large_files, tip_of
from repos.workspaces import provisioning
from repos.workspaces.base import MergeReview
from repos.workspaces.sandboxed_versioned import SandboxedVersionedWorkspace, failing_as_setup
from repos.workspaces.versioned import Save
from repos.workspaces.worktree import WorktreeWorkspace


class SandboxedWorktreeWorkspace(SandboxedVersionedWorkspace, WorktreeWorkspace):
    """The job's branch exists twice: in the clone, and in `main`, where it follows the clone's."""

    def reach(self) -> SandboxGrants:
        settings, entry = self.context.settings, self.context.settings.path / ".git"
        stores = [store for repository in self._repositories for store in repository.object_stores()]
        listed = (
            *settings.extra_paths,
            *settings.read_only_paths,
            *settings.sandbox_read,
            *settings.sandbox_write,
        )
        is_listed = is_within(real(settings.path), map(real, listed))
        return SandboxGrants(
            writable=(self.path,),
            read_only=(
                *stores,
                self.folders.large_files,
                *([entry] if is_listed and entry.is_file() else []),
            ),
            # Even where a listed folder or a system one holds them.
            hidden=(self.folders.common, *([] if is_listed else [settings.path])),
        )

    @cached_property
    def _repositories(self) -> list[GitFolders]:
        inner = map(self.main.within, provisioning.submodule_folders(self.main))
        return [self.folders, *map(GitFolders.of, inner)]

    # Making and restoring

    def prepare(self, save: Save) -> None:
        open_checkout(self.context.settings)
        with failing_as_setup():
            self._lend()
            # First, or a sandbox that cannot start would look like a broken folder.
            self.launcher().require_start()
            super().prepare(save)
            copy_refs(self.main, self.git, self._base)
            self._take_in_owners_commits()

    def _lend(self) -> None:
        self.alternates.stock(self.main, self._repositories)
        link = self.alternates.large_files
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(self.folders.large_files)

    def add_folder(self) -> None:
        tip = self.main.run("show-ref", "--verify", "--hash", f"refs/heads/{self.branch}").text
        self.main.run("update-ref", self._brought_ref, tip)
        self.main.run(*self._init, f"--initial-branch={self.branch}", str(self.path))
        copy_refs(self.main, self.git, self._base, "refs/tags")
        self._check_out(self.git, "-B", self.branch, tip)

    @property
    def _init(self) -> tuple[str, ...]:
        return self.alternates.init_options(self.folders.object_format)

    def _check_out(self, git: Git, *target: str) -> None:
        """With submodules. A local clone of the owner's copy would share its files through hard links."""
        seconds = max(600, self.context.settings.bash_max_minutes * 60)
        git.run("checkout", "--quiet", *target, "--", seconds=seconds)
        for folder in provisioning.submodules(git).values():
            commit = git.run("rev-parse", f"HEAD:{folder}").text
            if git.attempt("cat-file", "-e", commit).ok:
                git.run(*self._init, "--", folder)
                git.attempt("submodule", "--quiet", "init", "--", folder)
                self._check_out(git.within(folder), "--detach", commit)
            else:
                update = ("submodule", "--quiet", "update", "--init", "--checkout", "--recursive")
                git.run(*update, "--", folder, seconds=seconds)

    def repair_folder(self) -> None:
        """The clone finds the repository through the shelf, which `prepare` has renewed."""

    def remove_folder(self) -> None:
        provisioning.delete_folder(self.path)
        self.main.attempt("update-ref", "-d", self._brought_ref)

    def _take_in_owners_commits(self) -> None:
        """The owner may have added to the branch in their own repository, or deleted it."""
        current, brought = self.main.tip(self.branch), self._brought()
        if brought and not current:
            self.main.create_ref([f"refs/heads/{self.branch}"], brought)
        elif current and current != brought:
            if not self.git.attempt("merge", "--quiet", "--no-edit", current).ok:
                self.git.attempt("merge", "--abort")
                detail = _(
                    "Your commits on %(branch)s clash with the job's work; rename that branch, then reply."
                )
                raise Refusal("setup", detail % {"branch": self.branch})
            self.main.run("update-ref", self._brought_ref, current)

    # Bringing commits over

    @property
    def _brought_ref(self) -> str:
        """The clone's head as last seen. It also keeps `git gc` off what the clone borrows."""
        return f"refs/cc-bridge/{self.context.folder.name}/brought"

    def _brought(self) -> str | None:
        return self.main.answer("show-ref", "--verify", "--hash", self._brought_ref)

    @property
    def _is_made(self) -> bool:
        return bool(
            self.context.state.get("begun")
            and not self.context.state.get("furnishing")
            and self.path.exists()
        )

    def sync(self) -> None:
        with suppress(Refusal):  # `review_merge` says why.
            self._bring_over()

    def release(self) -> dict[str, Any]:
        self.sync()
        return super().release()

    def _bring_over(self) -> None:
        if not self._is_made:
            return
        with locks.locked(f"git-{self.context.folder.name}"):
            tip, brought = tip_of(self.git, self.branch), self._brought()
            if not tip or tip == brought:
                return
            known = (brought, self.main.tip(self.context.base_branch))
            bring_large_files(self.path, Path(".git/lfs/objects"), self.folders.large_files)
            bring_commits(self.git, self.main, tip, known=known, folder=self.context.folder)
            self._move_branch(brought, tip)
            self.main.run("update-ref", self._brought_ref, tip)

    def _move_branch(self, brought: str | None, tip: str) -> None:
        if (current := self.main.tip(self.branch)) == tip:
            return
        if checkout := landing.checkout_of(self.main, self.branch):
            detail = _(
                "%(branch)s is checked out in %(path)s, so it cannot take the job's commits; switch away."
            )
            raise Refusal("branch_mismatch", detail % {"branch": self.branch, "path": checkout.path})
        if current and current != brought and not self.main.contains(tip, current):
            detail = _("Both you and the job have added to %(branch)s; reply to the job to join the two.")
            raise Refusal("branch_mismatch", detail % {"branch": self.branch})
        self.main.run("update-ref", "-m", "cc-bridge", f"refs/heads/{self.branch}", tip, current or "")

    # Merging and cleaning up

    def review_merge(self) -> MergeReview:
        try:
            if self._is_made:
                self.launcher().require_sandbox()
                self._bring_over()
        except Refusal as refusal:
            code = "sandbox" if refusal.code == "sandbox" else "branch_mismatch"
            return MergeReview([Refusal(code, refusal.detail)], self.head() or "")
        return super().review_merge()

    def reasons_to_keep(self) -> list[str]:
        self._bring_over()
        kept = (self._brought(), self.main.tip(self.context.base_branch))
        tips = ("--branches", "--glob=refs/stas[h]", "--not", *filter(None, kept))
        only_here = self.git.run("rev-list", "--max-count=1", *tips, "--").text
        return [
            *super().reasons_to_keep(),
            *([_("commits on another branch or in a stash")] if only_here else []),
        ]
