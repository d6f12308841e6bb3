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

from ccbridge.core.errors import Refusal, invalid
from ccbridge.core.language import gettext as _
from ccbridge.core.phrases import gettext_noop
from ccbridge.core.text import listing_for_model, shorten, storable
from repos.checkpoints import Author, JobCheckpoints
from repos.checkpoints.scan import is_finder_file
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
_NOT_JOBS = (Author.OWNER, Author.OTHER_JOB, Author.UNCERTAIN)
_SURELY_NOT_JOBS = (Author.OWNER, Author.OTHER_JOB)
_NOT_OWNERS = (Author.OTHER_JOB, Author.UNCERTAIN)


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

    @cached_property
    def checkpoints(self) -> JobCheckpoints:
        return JobCheckpoints(self.context, self.path, self.main, self._dirty)

    @empty_on_git_error(list)
    def _dirty(self) -> list[str]:
        return read_status(self.git).dirty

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
            # After a crash the Run goes on as it was.
            private_start = self.state.private_start or self.access.start_run(is_first=not self._has_begun)
            began_at, status = time.time(), self._status_on_branch()
            state = self.state if self._has_begun else self._begin(status)
            authors = self._authors(status)
        branches = sorted({*state.branches, status.branch or ""})
        state = replace(state, private_start=private_start, branches=branches, left=self._left(authors))
        self._sync()  # The checkpoint that a crash left open is about to be compared with the branch.
        state = replace(state, owner=_by(authors, Author.OWNER), taken=self._taken())
        if not state.run_at:
            state = replace(state, run_at=began_at, run_head=status.head)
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
        if self.state.run_at:
            self._continue_with(self._after_run(self.state.run_at))
        return super().release()

    def _after_run(self, run_at: float) -> DirectState:
        state = self.state
        periods = state.periods if self.checkpoints.is_open else [*state.periods, [run_at, time.time()]]
        left = self._left(dict.fromkeys(self.uncommitted(), Author.JOB))
        commits = list(dict.fromkeys([*(state.commits or []), *(commit.sha for commit in self.commits())]))
        return replace(state, left=left, periods=periods, commits=commits, taken=self._taken(), run_at=None)

    def _continue_with(self, state: DirectState) -> None:
        self.context = replace(self.context, state=self._dump(state))

    def _sync(self) -> None:
        if start := self.state.private_start:
            with suppress(Refusal):  # The end of the Run tries again.
                self.access.import_commits(start)

    def set_aside(self) -> list[Path]:
        return self.access.set_aside()

    # Telling the job's files from the owner's

    def _left(self, authors: dict[str, Author]) -> dict[str, str]:
        return {name: fingerprint(self.path / name) for name in _by(authors, Author.JOB)}

    def _authors(self, status: CheckoutStatus) -> dict[str, Author]:
        """Returns whose work each dirty file holds."""
        state, names = self.state, self.without_bridge_files(status.dirty)
        if not state.run_at:
            left = self.checkpoints.authors_between_runs(names)
            return {
                name: Author.JOB if self._is_as_left(name) else left.get(name, Author.OWNER) for name in names
            }
        owner, checkpoint = set(state.owner), self.checkpoints.checkpoint()

        def author(name: str) -> Author:
            if name in owner or is_finder_file(name):
                return Author.OWNER
            return checkpoint.author(name, was_jobs=name in state.left) if checkpoint else Author.JOB

        return {name: author(name) for name in names}

    def _taken(self) -> list[str]:
        """Adds the owner's files that the present Run has committed to those of earlier Runs."""
        state, tracked = self.state, self.checkpoints.tracked
        if not state.run_at:
            return state.taken
        names = tracked.changed_by(self.context.committer[1], state.run_head or "", tracked.head())
        checkpoint = self.checkpoints.checkpoint()
        owners = {name for name in names if checkpoint and checkpoint.author(name) == Author.OWNER}
        return sorted({*state.taken, *map(storable, owners), *names.intersection(state.owner)})

    def _is_as_left(self, name: str) -> bool:
        return self.state.left.get(name) == fingerprint(self.path / name)

    @empty_on_git_error(list)
    def uncommitted(self) -> list[str]:
        self._sync()
        if not (self.state.run_at or self.state.left):
            return []
        return _by(self._authors(read_status(self.git)), Author.JOB)

    def left_to_commit(self) -> list[str]:
        names = [name for name in self.uncommitted() if not _is_large(self.path / name)]
        start = self.state.private_start
        return self.access.uncommitted_for_job(start, names) if names and start else names

    def commit_advice(self) -> str:
        return gettext_noop("Commit them by name, or say in your report why they stay uncommitted.")

    def rules(self, *, reported: Collection[Path] = ()) -> Rules:
        return replace(
            super().rules(reported=reported),
            owner_dirty=lambda: self._files_of(_NOT_JOBS, lambda status: status.dirty),
            owner_staged=lambda: self._files_of(_SURELY_NOT_JOBS, lambda status: status.staged),
            owner_untracked=lambda: self._files_of(_NOT_JOBS, lambda status: status.untracked, on_error=[]),
            by_name_only=lambda: self._files_of(_NOT_OWNERS, lambda status: status.dirty, on_error=[]),
            made_by_job=lambda path: self._made(path, reported),
        )

    def _files_of(
        self,
        authors: Collection[Author],
        which: Callable[[CheckoutStatus], list[str]],
        *,
        on_error: list[str] | None = None,
    ) -> list[str]:
        """Returns those authors' files that `which` picks. If git fails, the default is all the owner's."""
        try:
            status = read_status(self.git)
        except Refusal:
            return self.state.owner if on_error is None else on_error
        return _by(self._authors(replace(status, dirty=which(status))), *authors)

    def _made(self, path: Path, reported: Collection[Path]) -> bool:
        if not self.checkpoints.is_open:
            present = [[self.state.run_at, math.inf]] if self.state.run_at else []
            return self._made_during([*self.state.periods, *present], path, reported)
        return self.checkpoints.made(path) or self._made_during(self.state.periods, path, reported)

    @empty_on_git_error(bool)
    def _made_during(self, periods: list[list[float]], path: Path, reported: Collection[Path]) -> bool:
        """Judges by file times alone, for Runs that had no checkpoint."""
        root = self.path.resolve()
        spared = [*reported, *(root / name for name in self.state.owner)]
        if not periods or any(file.is_relative_to(path) for file in spared):
            return False
        if path.is_relative_to(root) and self._was_tracked(str(path.relative_to(root))):
            return False
        return created_during(path, periods)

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

    def owners_committed(self) -> list[str]:
        return self.state.taken

    def require_whole_revert(self) -> None:
        if not self._has_begun:
            return
        state, base = self.state, self.context.base_branch
        if open_checkout(self.context.settings).current_branch() != base:
            detail = _("This job worked on %(branch)s; check that branch out, then revert.")
            raise Refusal("branch_mismatch", detail % {"branch": base})
        # Only the reflog knows what was rebased, for a job whose Runs did not record their commits.
        found = self._log(state.before, "--reflog" if state.commits is None else "--branches")
        commits = {*(state.commits or []), *(entry.sha for entry in found)} - set(state.reverted)
        others = [branch for branch in state.branches if branch != base and self.main.tip(branch)]
        elsewhere = {
            entry.sha for branch in others for entry in self._log(state.before, f"refs/heads/{branch}")
        }
        if commits - set(self.revertible(())) or commits & elsewhere:
            detail = _(
                "Some of this job's commits were rewritten, or are on another branch than %(branch)s, so"
                " nothing was reverted; undo them by hand or with a new job."
            )
            raise Refusal("base_rewritten", detail % {"branch": base})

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


def _by(authors: dict[str, Author], *wanted: Author) -> list[str]:
    return sorted(name for name, author in authors.items() if author in wanted)


def _is_large(path: Path) -> bool:
    if not path.is_file():
        return False
    return path.suffix.lower() in _RECORDINGS or path.stat().st_size >= _LARGE_BYTES
