"""A job that works in the owner's own checkout."""

import math
import shlex
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from ccbridge.core.errors import Refusal, invalid
from ccbridge.core.text import listing_for_model, shorten
from repos.git.checkout import CheckoutStatus, detached_head, fingerprint, open_checkout, read_status
from repos.git.command import GitError
from repos.git.history import LogEntry, Span, read_log, spans_of
from repos.policy import Rules
from repos.settings import RepoSettings
from repos.workspaces.base import ResetHint
from repos.workspaces.file_times import born_during
from repos.workspaces.versioned import Save, VersionedWorkspace, empty_on_git_error

# A job is not pressed to commit sound or video, nor any other file of this size.
_RECORDINGS = {
    *(".wav", ".aif", ".aiff", ".caf", ".flac", ".mp3", ".m4a", ".aac", ".ogg", ".opus"),
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi"),
}
_LARGE_BYTES = 1024 * 1024
_NAMED_FILES = 40


class DirectWorkspace(VersionedWorkspace):
    """Its state:

    before, before_ref  HEAD at the first Run, None in a repo with no commit, and the ref that keeps it
    run_head, run_at    HEAD and the time when the present Run began; `run_at` is None between Runs
    periods             when the earlier Runs began and ended
    owner               the files that were dirty, and not the job's, when the latest Run began
    left                fingerprints of what the job left uncommitted
    reverted            its commits that a revert has undone
    """

    exclusive = True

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

    def instructions(self) -> str:
        text = (
            f"You work in the owner's own checkout, {self.path}, on the branch {self.context.base_branch}."
            " What you change and commit takes effect at once: there is no merge. Files that git ignores"
            " may be the only copy, so never overwrite or remove one that you did not make. Commit your"
            " own files by name, and leave large media uncommitted. Undo a commit with `git revert`."
        )
        if owner := self.context.state.get("owner"):
            names = listing_for_model([shorten(repr(name), 200) for name in owner], _NAMED_FILES)
            text += (
                " These files hold the owner's unfinished work. Do not stage or commit them, so do not use"
                f" `git add -A` or `git commit -a`: {names}."
            )
        return text

    def starting_point(self) -> str:
        if not (before := self.context.state.get("before")):
            return _("The repo has no commit yet, so there is no starting point to go back to.")
        facts = {"commit": before[:12], "ref": self.context.state["before_ref"]}
        return _("The starting point, %(commit)s, is kept as %(ref)s.") % facts

    # The start and end of a Run

    def prepare(self, save: Save) -> None:
        began_at = time.time()
        try:
            status = read_status(self.git)
            if not status.branch:
                raise detached_head(self.path)
            state = dict(self.context.state) if self._has_begun else self._begin(status)
        except GitError as error:
            open_checkout(self.context.settings)
            raise Refusal("setup", error.detail) from None
        # After a crash the Run goes on, and what has become dirty since it began is the job's.
        if not state.get("run_at"):
            left = set(self._still_left(status))
            owner = self.without_bridge_files(name for name in status.dirty if name not in left)
            state.update(run_at=began_at, run_head=status.head, owner=owner)
        self.remember(save, state, branch=status.branch, base_branch=status.branch)

    @property
    def _has_begun(self) -> bool:
        return "before" in self.context.state

    def _begin(self, status: CheckoutStatus) -> dict[str, Any]:
        self.context.scratch.mkdir(parents=True, exist_ok=True)
        self.verify_inputs()
        job, key = self.context.job_id, self.context.key[:8]
        names = [f"refs/cc-bridge/{name}/before" for name in (job, f"{job}-{key}", f"{job}-{time.time_ns()}")]
        ref = self.main.create_ref(names, status.head) if status.head else None
        return {**self.context.state, "before": status.head, "before_ref": ref}

    def release(self) -> dict[str, Any]:
        state = dict(self.context.state)
        if state.get("run_at"):
            state["left"] = {name: fingerprint(self.path / name) for name in self.uncommitted()}
            state["periods"] = [*state.get("periods", ()), [state["run_at"], time.time()]]
            state["run_at"] = None
            self.context = replace(self.context, state=state)
        return state

    # Whose files are whose

    def _still_left(self, status: CheckoutStatus) -> list[str]:
        """A file that someone has touched since the job left it is the job's no longer."""
        left = self.context.state.get("left", {})
        return [name for name in status.dirty if name in left and left[name] == fingerprint(self.path / name)]

    @empty_on_git_error(list)
    def uncommitted(self) -> list[str]:
        state = self.context.state
        if not state.get("run_at"):
            return self._still_left(read_status(self.git)) if state.get("left") else []
        owner = set(state["owner"])
        return self.without_bridge_files(name for name in read_status(self.git).dirty if name not in owner)

    def left_to_commit(self) -> list[str]:
        return [name for name in self.uncommitted() if not _is_large(self.path / name)]

    def rules(self, *, reported: Collection[Path] = ()) -> Rules:
        return replace(
            super().rules(reported=reported),
            owner_dirty=lambda: self._owner_files(lambda status: status.dirty),
            owner_staged=lambda: self._owner_files(lambda status: status.staged),
            owner_untracked=lambda: self._owner_files(lambda status: status.untracked, unsure=False),
            made_by_job=lambda path: self._made(path, reported),
        )

    def _owner_files(self, which: Callable[[CheckoutStatus], list[str]], *, unsure: bool = True) -> list[str]:
        """`unsure` is whether all of them count when git cannot say."""
        if not (owner := self.context.state.get("owner")):
            return []
        try:
            status = read_status(self.git)
        except Refusal:
            return owner if unsure else []
        return sorted(set(owner).intersection(which(status)))

    @empty_on_git_error(bool)
    def _made(self, path: Path, reported: Collection[Path]) -> bool:
        state, root = self.context.state, self.path.resolve()
        spared = [*reported, *(root / name for name in state.get("owner", ()))]
        if not self._has_begun or any(file.is_relative_to(path) for file in spared):
            return False
        if path.is_relative_to(root) and self._was_tracked(str(path.relative_to(root))):
            return False
        present = [(state["run_at"], math.inf)] if state.get("run_at") else []
        return born_during(path, [*state.get("periods", ()), *present])

    def _was_tracked(self, name: str) -> bool:
        """An editor may replace a file as it saves it, so that an old one looks newly made."""
        before = self.context.state["before"]
        return bool(before and self.main.run("ls-tree", before, "--", name).data)

    # History

    @empty_on_git_error(lambda: None)
    def head(self) -> str | None:
        if not self._has_begun:
            return None
        self.sync()
        return self.main.answer("rev-parse", "--verify", "HEAD")

    def own_log(self) -> list[LogEntry]:
        # On every branch, since the owner may have switched between Runs.
        return self._log(self.context.state["before"], "--branches") if self._has_begun else []

    def _log(self, since: str | None, tips: str) -> list[LogEntry]:
        self.sync()
        by_job = ("--fixed-strings", "--no-mailmap", f"--committer=<{self.context.committer[1]}>")
        return read_log(self.main, *by_job, tips, *([f"^{since}"] if since else []))

    def spans(self) -> list[Span]:
        return spans_of(self.main, self.own_log())

    @empty_on_git_error(bool)
    def has_work_to_check(self) -> bool:
        return self._has_begun and bool(self._log(self.context.state["run_head"], "HEAD"))

    @empty_on_git_error(list)
    def revertible(self, merges: Sequence[str]) -> list[str]:
        if not self._has_begun:
            return []
        entries = self._log(self.context.state["before"], f"refs/heads/{self.context.base_branch}")
        return [entry.sha for entry in entries if entry.sha not in self.context.state.get("reverted", ())]

    def after_revert(self, undone: Sequence[str]) -> dict[str, Any]:
        return {**self.context.state, "reverted": [*self.context.state.get("reverted", ()), *undone]}

    def was_reverted(self) -> bool:
        return bool(self.context.state.get("reverted"))

    @empty_on_git_error(lambda: None)
    def reset_hint(self) -> ResetHint | None:
        if not (before := self.context.state.get("before")):
            return None
        self.sync()
        erased = read_log(self.main, f"{before}..HEAD")
        others = [entry.commit for entry in erased if entry.committer != self.context.committer[1]]
        if len(others) == len(erased):
            return None
        command = shlex.join(
            ["git", "-C", str(self.path), "reset", "--hard", self.context.state["before_ref"]]
        )
        return ResetHint(command, others, read_status(self.git, "--untracked-files=no").dirty)


def _is_large(path: Path) -> bool:
    if not path.is_file():
        return False
    return path.suffix.lower() in _RECORDINGS or path.stat().st_size >= _LARGE_BYTES
