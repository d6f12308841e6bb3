"""In direct mode, a job works in the owner's own checkout."""

import math
import shlex
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from ccbridge.core.errors import Refusal, invalid
from ccbridge.core.text import listing_for_model, shorten
from repos.git.checkout import CheckoutStatus, detached_head, fingerprint, open_checkout, read_status
from repos.git.command import GitError
from repos.git.history import LogEntry, Span, read_log, spans_of
from repos.policy import Rules
from repos.sandbox.backends import native_backend
from repos.settings import RepoSettings
from repos.workspaces.access.checkout import LocalCheckout, SandboxedCheckout
from repos.workspaces.access.private_git import PrivateGit
from repos.workspaces.base import Prepared, ResetHint, Save
from repos.workspaces.file_times import created_during
from repos.workspaces.git_workspace import GitWorkspace, empty_on_git_error, failing_as_setup
from repos.workspaces.state import DirectState

# A job is not pressed to commit sound or video, nor any other file of this size.
_RECORDINGS = {
    *(".wav", ".aif", ".aiff", ".caf", ".flac", ".mp3", ".m4a", ".aac", ".ogg", ".opus"),
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi"),
}
_LARGE_BYTES = 1024 * 1024
_NAMED_FILES = 40


class DirectWorkspace(GitWorkspace):
    @classmethod
    def choose_base(cls, settings: RepoSettings, wanted: str) -> str:
        if not (branch := open_checkout(settings).current_branch()):
            raise detached_head(settings.path)
        if wanted and wanted not in (branch, settings.base_branch):
            detail = _("A direct job works on the branch checked out, %(branch)s; leave base_branch empty.")
            raise invalid(detail % {"branch": branch})
        return branch

    @property
    def path(self) -> Path:
        return self.context.settings.path

    @cached_property
    def access(self) -> LocalCheckout:
        if not self.context.sandboxed:
            return LocalCheckout(self.context, self.path)
        return (PrivateGit if native_backend().can_mount else SandboxedCheckout)(self.context, self.path)

    @property
    def state(self) -> DirectState:
        return DirectState.load(self.context.state)

    def instructions(self) -> str:
        text = (
            f"You work in the owner's own checkout, {self.path}, on the branch {self.context.base_branch}."
            " What you change and commit takes effect at once: there is no merge. Files that git ignores"
            " may be the only copy, so never overwrite or remove one that you did not make. Commit your"
            " own files by name, and leave large media uncommitted. Undo a commit with `git revert`."
        )
        if owner := self.state.owner:
            names = listing_for_model([shorten(repr(name), 200) for name in owner], _NAMED_FILES)
            text += (
                " These files hold the owner's unfinished work. Do not stage or commit them, so do not use"
                f" `git add -A` or `git commit -a`: {names}."
            )
        return text

    def starting_point(self) -> str:
        if not (before := self.state.before):
            return _("The repo has no commit yet, so there is no starting point to go back to.")
        facts = {"commit": before[:12], "ref": self.state.before_ref}
        return _("The starting point, %(commit)s, is kept as %(ref)s.") % facts

    # The start and end of a Run

    def prepare(self, save: Save) -> None:
        with failing_as_setup():
            self.access.prepare()
            # After a crash the Run goes on as it was, and what has become dirty since is the job's.
            private_start = self.state.private_start or self.access.start_run(is_first=not self._has_begun)
            began_at, status = time.time(), self._status_on_branch()
            state = self.state if self._has_begun else self._begin(status)
        state = replace(state, private_start=private_start)
        if not state.run_at:
            left = set(self._still_left(status))
            owner = self.without_bridge_files(name for name in status.dirty if name not in left)
            state = replace(state, run_at=began_at, run_head=status.head, owner=owner)
        self._store(
            save, Prepared(self._dump(state), branch=status.branch or "", base_branch=status.branch or "")
        )

    @property
    def _has_begun(self) -> bool:
        """Tells whether a `prepare` has succeeded. Only the key shows it, since its value may be None."""
        return "before" in self.context.state

    def _status_on_branch(self) -> CheckoutStatus:
        try:
            status = read_status(self.git)
        except GitError:
            open_checkout(self.context.settings)  # Its refusal is the more exact one.
            raise
        if not status.branch:
            raise detached_head(self.path)
        return status

    def _begin(self, status: CheckoutStatus) -> DirectState:
        self.context.scratch.mkdir(parents=True, exist_ok=True)
        self.verify_inputs()
        job, key = self.context.job_id, self.context.key[:8]
        names = [f"refs/cc-bridge/{name}/before" for name in (job, f"{job}-{key}", f"{job}-{time.time_ns()}")]
        ref = self.main.create_ref(names, status.head) if status.head else None
        return replace(self.state, before=status.head, before_ref=ref)

    def release(self) -> dict[str, Any]:
        if start := self.state.private_start:
            with suppress(Refusal):  # The files are in the checkout, and will count as uncommitted.
                self.warnings += self.access.finish_run(start)
            self._continue_with(replace(self.state, private_start=None))
        if run_at := self.state.run_at:
            left = {name: fingerprint(self.path / name) for name in self.uncommitted()}
            periods = [*self.state.periods, [run_at, time.time()]]
            self._continue_with(replace(self.state, left=left, periods=periods, run_at=None))
        return super().release()

    def _continue_with(self, state: DirectState) -> None:
        self.context = replace(self.context, state=self._dump(state))

    def _sync(self) -> None:
        if start := self.state.private_start:
            with suppress(Refusal):  # The end of the Run tries again.
                self.access.import_commits(start)

    def set_aside(self) -> list[Path]:
        return self.access.set_aside()

    # Telling the job's files from the owner's

    def _still_left(self, status: CheckoutStatus) -> list[str]:
        """Returns the files that the job left uncommitted and that nobody has touched since."""
        left = self.state.left
        return [name for name in status.dirty if name in left and left[name] == fingerprint(self.path / name)]

    @empty_on_git_error(list)
    def uncommitted(self) -> list[str]:
        self._sync()
        state = self.state
        if not state.run_at:
            return self._still_left(read_status(self.git)) if state.left else []
        owner = set(state.owner)
        return self.without_bridge_files(name for name in read_status(self.git).dirty if name not in owner)

    def left_to_commit(self) -> list[str]:
        return [name for name in self.uncommitted() if not _is_large(self.path / name)]

    def rules(self, *, reported: Collection[Path] = ()) -> Rules:
        return replace(
            super().rules(reported=reported),
            owner_dirty=lambda: self._owner_files(lambda status: status.dirty),
            owner_staged=lambda: self._owner_files(lambda status: status.staged),
            owner_untracked=lambda: self._owner_files(lambda status: status.untracked, all_on_error=False),
            made_by_job=lambda path: self._made(path, reported),
        )

    def _owner_files(
        self, which: Callable[[CheckoutStatus], list[str]], *, all_on_error: bool = True
    ) -> list[str]:
        """Returns the owner's files that `which` picks. If git fails, it returns all or none."""
        if not (owner := self.state.owner):
            return []
        try:
            status = read_status(self.git)
        except Refusal:
            return owner if all_on_error else []
        return sorted(set(owner).intersection(which(status)))

    @empty_on_git_error(bool)
    def _made(self, path: Path, reported: Collection[Path]) -> bool:
        state, root = self.state, self.path.resolve()
        spared = [*reported, *(root / name for name in state.owner)]
        if not self._has_begun or any(file.is_relative_to(path) for file in spared):
            return False
        if path.is_relative_to(root) and self._was_tracked(str(path.relative_to(root))):
            return False
        present = [[state.run_at, math.inf]] if state.run_at else []
        return created_during(path, [*state.periods, *present])

    def _was_tracked(self, name: str) -> bool:
        """Tells whether git tracked the file before the job. An editor's save can make it look new."""
        before = self.state.before
        return bool(before and self.main.run("ls-tree", before, "--", name).data)

    # History

    @empty_on_git_error(lambda: None)
    def head(self) -> str | None:
        if not self._has_begun:
            return None
        self._sync()
        return self.main.answer("rev-parse", "--verify", "HEAD")

    def own_log(self) -> list[LogEntry]:
        # On every branch, since the owner may have switched between Runs.
        return self._log(self.state.before, "--branches") if self._has_begun else []

    def _log(self, since: str | None, tips: str) -> list[LogEntry]:
        self._sync()
        by_job = ("--fixed-strings", "--no-mailmap", f"--committer=<{self.context.committer[1]}>")
        return read_log(self.main, *by_job, tips, *([f"^{since}"] if since else []))

    def spans(self) -> list[Span]:
        return spans_of(self.main, self.own_log())

    @empty_on_git_error(bool)
    def has_work_to_check(self) -> bool:
        return self._has_begun and bool(self._log(self.state.run_head, "HEAD"))

    @empty_on_git_error(list)
    def revertible(self, merges: Sequence[str]) -> list[str]:
        if not self._has_begun:
            return []
        entries = self._log(self.state.before, f"refs/heads/{self.context.base_branch}")
        return [entry.sha for entry in entries if entry.sha not in self.state.reverted]

    def after_revert(self, undone: Sequence[str]) -> dict[str, Any]:
        return self._dump(replace(self.state, reverted=[*self.state.reverted, *undone]))

    def was_reverted(self) -> bool:
        return bool(self.state.reverted)

    @empty_on_git_error(lambda: None)
    def reset_hint(self) -> ResetHint | None:
        if not (before := self.state.before):
            return None
        self._sync()
        erased = read_log(self.main, f"{before}..HEAD")
        others = [entry.commit for entry in erased if entry.committer != self.context.committer[1]]
        if len(others) == len(erased):
            return None
        command = shlex.join(
            ["git", "-C", str(self.path), "reset", "--hard", self.state.before_ref or before]
        )
        return ResetHint(command, others, read_status(self.git, "--untracked-files=no").dirty)


def _is_large(path: Path) -> bool:
    if not path.is_file():
        return False
    return path.suffix.lower() in _RECORDINGS or path.stat().st_size >= _LARGE_BYTES
