"""A sandboxed worktree job works in a clone that reads the owner's objects through git's alternates."""

from functools import cached_property
from pathlib import Path

from ccbridge.core import locks
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from repos.git import landing
from repos.git.checkout import open_checkout
from repos.git.command import Git
from repos.sandbox import SandboxLauncher
from repos.sandbox.alternates import GitFolders, copy_refs
from repos.sandbox.grants import SandboxGrants, is_within, real
from repos.sandbox.transfer import copy_commits, copy_lfs_objects, tip_of
from repos.workspaces import provisioning
from repos.workspaces.access.sandbox import GitSandbox
from repos.workspaces.access.worktree import WorktreeAccess
from repos.workspaces.git_workspace import failing_as_setup


class SharedClone(WorktreeAccess):
    """Keeps the job's branch twice: in the clone, and in `main`, where it follows the clone's."""

    borrows_hooks = True

    @cached_property
    def sandbox(self) -> GitSandbox:
        return GitSandbox(self)

    def launcher(self) -> SandboxLauncher:
        return self.sandbox.launcher(self._grants())

    @cached_property
    def git(self) -> Git:
        return self.sandbox.git(self._grants())

    def _grants(self) -> SandboxGrants:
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
                self.sandbox.folders.lfs_objects,
                *([entry] if is_listed and entry.is_file() else []),
            ),
            # Even where a listed folder or a system one holds them.
            hidden=(self.sandbox.folders.common, *([] if is_listed else [settings.path])),
        )

    @cached_property
    def _repositories(self) -> list[GitFolders]:
        inner = map(self.main.within, provisioning.submodule_folders(self.main))
        return [self.sandbox.folders, *map(GitFolders.of, inner)]

    # Making and restoring

    def before_prepare(self) -> None:
        open_checkout(self.context.settings)
        self._update_alternates()
        # A sandbox that cannot start would otherwise look like a broken folder.
        self.launcher().require_start()

    def after_prepare(self, branch: str, base: str) -> None:
        # A pull request's branch, which others may add to, lies beside a fetched base.
        copy_refs(self.main, self.git, "refs/remotes" if base.startswith("refs/remotes/") else base)
        self._merge_owners_commits(branch)

    def _update_alternates(self) -> None:
        hooks_path = self.hooks_path if self.borrows_hooks else None
        self.sandbox.alternates.update(self.main, self._repositories, self.path, hooks_path)
        link = self.sandbox.alternates.lfs_objects
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(self.sandbox.folders.lfs_objects)

    def add_folder(self, branch: str, base: str) -> None:
        tip = self.main.run("show-ref", "--verify", "--hash", f"refs/heads/{branch}").text
        self.main.run("update-ref", self._imported_ref, tip)
        self.main.run(*self._init, f"--initial-branch={branch}", str(self.path))
        copy_refs(self.main, self.git, base, "refs/tags")
        self._check_out(self.git, "-B", branch, tip)

    @property
    def _init(self) -> tuple[str, ...]:
        return self.sandbox.alternates.init_options(self.sandbox.folders.object_format)

    def _check_out(self, git: Git, *target: str) -> None:
        """Checks out submodules too, without a local clone, which would hard-link the owner's files."""
        git.run("checkout", "--quiet", *target, "--", seconds=self.checkout_seconds)
        for folder in provisioning.submodules(git).values():
            commit = git.run("rev-parse", f"HEAD:{folder}").text
            if git.attempt("cat-file", "-e", commit).ok:
                git.run(*self._init, "--", folder)
                git.attempt("submodule", "--quiet", "init", "--", folder)
                self._check_out(git.within(folder), "--detach", commit)
            else:
                update = ("submodule", "--quiet", "update", "--init", "--checkout", "--recursive")
                git.run(*update, "--", folder, seconds=self.checkout_seconds)

    def repair_folder(self) -> None:
        """Does nothing: the clone finds the repository through the alternates, which are up to date."""

    def remove_folder(self) -> None:
        provisioning.delete_folder(self.path)
        self.main.attempt("update-ref", "-d", self._imported_ref)

    def _merge_owners_commits(self, branch: str) -> None:
        """Merges what the owner added to the branch in `main`, or restores it if they deleted it."""
        current, imported = self.main.tip(branch), self._imported()
        if imported and not current:
            self.main.create_ref([f"refs/heads/{branch}"], imported)
        elif current and current != imported:
            if not self.git.attempt("merge", "--quiet", "--no-edit", current).ok:
                self.git.attempt("merge", "--abort")
                detail = _(
                    "Your commits on %(branch)s clash with the job's work; rename that branch, then reply."
                )
                raise Refusal("setup", detail % {"branch": branch})
            self.main.run("update-ref", self._imported_ref, current)

    # Importing commits

    @property
    def _imported_ref(self) -> str:
        """Names the ref of the last imported head. It keeps `git gc` off the objects that the clone needs."""
        return f"refs/cc-bridge/{self.context.folder.name}/brought"

    def _imported(self) -> str | None:
        return self.main.answer("show-ref", "--verify", "--hash", self._imported_ref)

    def require_available(self) -> None:
        self.launcher().require_sandbox()

    def import_commits(self, branch: str, base: str) -> None:
        with locks.locked(f"git-{self.context.folder.name}"):
            if self.sandbox.alternates.has_moved(self.sandbox.folders):
                with failing_as_setup():
                    self._update_alternates()
            tip, imported = tip_of(self.git, branch), self._imported()
            if not tip or tip == imported:
                return
            known = (imported, self.main.ref_tip(base))
            copy_lfs_objects(self.path, Path(".git/lfs/objects"), self.sandbox.folders.lfs_objects)
            copy_commits(self.git, self.main, tip, known=known, folder=self.context.folder)
            self._move_branch(branch, imported, tip)
            self.main.run("update-ref", self._imported_ref, tip)

    def _move_branch(self, branch: str, imported: str | None, tip: str) -> None:
        if (current := self.main.tip(branch)) == tip:
            return
        if checkout := landing.checkout_of(self.main, branch):
            detail = _(
                "%(branch)s is checked out in %(path)s, so it cannot take the job's commits; switch away."
            )
            raise Refusal("branch_mismatch", detail % {"branch": branch, "path": checkout.path})
        if current and current != imported and not self.main.contains(tip, current):
            detail = _("Both you and the job have added to %(branch)s; reply to the job to join the two.")
            raise Refusal("branch_mismatch", detail % {"branch": branch})
        self.main.run("update-ref", "-m", "cc-bridge", f"refs/heads/{branch}", tip, current or "")

    def has_other_commits(self, base: str) -> bool:
        kept = (self._imported(), self.main.ref_tip(base))
        tips = ("--branches", "--glob=refs/stas[h]", "--not", *filter(None, kept))
        return bool(self.git.run("rev-list", "--max-count=1", *tips, "--").text)
