"""In worktree mode, a job has a folder and a branch of its own."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.text import listing
from repos.checkpoints.scan import is_finder_file
from repos.git import landing, rebasing
from repos.git.checkout import CheckoutStatus, find_base, fingerprint, open_checkout, read_status
from repos.git.history import LogEntry, Span, read_log, spans_of
from repos.policy import Rules
from repos.settings import RepoSettings
from repos.workspaces import leftovers, nested, provisioning
from repos.workspaces.access.shared_clone import SharedClone
from repos.workspaces.access.worktree import LinkedWorktree, WorktreeAccess
from repos.workspaces.base import MergeReview, Prepared, Save
from repos.workspaces.current_files import CurrentFiles
from repos.workspaces.fetched_base import FetchedBase, fetch_base
from repos.workspaces.git_workspace import GitWorkspace, empty_on_git_error, failing_as_setup
from repos.workspaces.state import WorktreeState
from repos.workspaces.worktree_builder import WorktreeBuilder


class WorktreeWorkspace(GitWorkspace):
    mergeable = True
    rebase_note = ""
    """It tells the model what `rebase` has just done."""
    fetched: FetchedBase | None = None

    @classmethod
    def choose_base(cls, settings: RepoSettings, wanted: str) -> str:
        return find_base(open_checkout(settings), wanted or settings.base_branch)[0]

    @property
    def path(self) -> Path:
        return self.context.folder / "work"

    @cached_property
    def access(self) -> WorktreeAccess:
        return (SharedClone if self.context.sandboxed else LinkedWorktree)(self.context, self.path)

    @property
    def state(self) -> WorktreeState:
        return WorktreeState.load(self.context.state)

    @property
    def branch(self) -> str:
        return self.state.branch

    @property
    def _upstream(self) -> str:
        return self.state.upstream if self.lands_by_pull_request else ""

    @property
    def base_name(self) -> str:
        return self._upstream or super().base_name

    @property
    def base_ref(self) -> str:
        return f"refs/remotes/{self._upstream}" if self._upstream else super().base_ref

    def on_remote(self, branch: str) -> str:
        return self._upstream.removesuffix(self.context.base_branch) + branch if self._upstream else ""

    def following(self, upstream: str) -> dict[str, Any]:
        return self._dump(replace(self.state, upstream=upstream))

    def starting_point(self) -> str:
        return self.fetched.note if self.fetched else ""

    def instructions(self) -> str:
        return (
            f"You work in {self.path}, a git checkout of your own on the branch {self.branch}, made from"
            f" {self.base_name}. Stay on that branch. Files that git ignores in the owner's"
            " checkout are not here, unless they were copied in for you. The owner merges your commits"
            " after reading your report, and one uncommitted file, even an untracked one, refuses the merge:"
            " commit what belongs to the work and remove the rest. To take in newer work, or when the merge"
            f" has a conflict, run `git merge {self.base_name}`, resolve it and commit."
            f"{self.rebase_note}"
        )

    def rules(self, *, reported: Collection[Path] = ()) -> Rules:
        """Makes the copies of the queue files read-only, since a merge would carry an edit over."""
        rules, settings = super().rules(reported=reported), self.context.settings
        # A tick's edit of the memory file's copy would be lost, unless that was handed out for this Run.
        memory = [settings.memory_file] if self.context.keeps_memory and not self._memory_copies() else []
        files = (settings.human_queue, settings.rejected_requests, *memory)
        copies = [self.path / f.relative_to(settings.path) for f in files if f.is_relative_to(settings.path)]
        return replace(
            rules, read_only=(*rules.read_only, *copies), pushed_branch=self.on_remote(self.branch)
        )

    # Making and restoring

    @property
    def _builder(self) -> WorktreeBuilder:
        return WorktreeBuilder(self)

    def save_state(self, save: Save, state: WorktreeState | None, **branches: str) -> None:
        """Stores the state on the job. None stands for a job that was never prepared."""
        self._store(save, Prepared(self._dump(state) if state else {}, **branches))

    def prepare(self, save: Save) -> None:
        with failing_as_setup():
            self.access.before_prepare()
            if self.lands_by_pull_request:
                self._fetch_base(save)
            is_in_place = self.state.is_provisioned and self.access.is_linked()
            if not (is_in_place and self.git.current_branch() == self.branch):
                self._builder.restore_or_make(save)
            self.access.after_prepare(self.branch, self.base_ref)

    def _fetch_base(self, save: Save) -> None:
        settings = self.context.settings
        branch = self.context.base_branch or self.choose_base(settings, "")
        self.fetched = fetch_base(open_checkout(settings), branch)
        if self.branch and self.state.upstream != self.fetched.name:
            self._store(save, Prepared(self.following(self.fetched.name)))

    @property
    def _current_files(self) -> CurrentFiles:
        return CurrentFiles(self.context.settings, self.path, self.git)

    @property
    def _copy_record(self) -> Path:
        """Names the file that exists while the worktree has a copy of the memory that is to be saved."""
        return self.context.folder / "has-memory-copy"

    def _show_files(self, memory: bytes | None) -> None:
        with failing_as_setup():
            if self._current_files.put_in(memory, self.base_ref):
                self._copy_record.touch()

    def _hide_files(self) -> None:
        copies = self._memory_copies()
        self._copy_record.unlink(missing_ok=True)
        if self._has_folder:
            self._current_files.take_out(copies)

    def _memory_copies(self) -> list[Path]:
        settings = self.context.settings
        if settings.memory_file.is_relative_to(settings.path) and self._copy_record.exists():
            return [self.path / settings.memory_file.relative_to(settings.path)]
        return []

    def after_crash(self) -> None:
        with suppress(OSError):
            self.access.remove_git_locks(self.branch)

    def release(self) -> dict[str, Any]:
        self._sync()
        return super().release()

    # History

    @property
    def _has_folder(self) -> bool:
        return self.state.is_provisioned and self.path.exists()

    def _import_commits(self) -> None:
        if self._has_folder:
            self.access.import_commits(self.branch, self.base_ref)

    def _sync(self) -> None:
        with suppress(Refusal):  # `review_merge` reports the cause.
            self._import_commits()

    @empty_on_git_error(lambda: None)
    def head(self) -> str | None:
        if not self.branch:
            return None
        self._sync()
        merges = self.state.merges
        tip = self.main.tip(self.branch)
        return tip or (self.main.answer("rev-parse", "--verify", f"{merges[-1]}^2") if merges else None)

    def own_log(self) -> list[LogEntry]:
        """Returns the job's commits and those that the owner added to its branch, but none of the base's."""
        if not (head := self.head()):
            return []
        entries = read_log(self.main, f"{self.state.start}..{head}")
        own = {entry.sha for entry in entries if entry.committer == self.context.committer[1]}
        if len(own) < len(entries):
            for base, tip in self._merge_ranges(head):
                own.update((self.main.answer("rev-list", f"{base}..{tip}", "--") or "").split())
            own.difference_update(self._dropped(head))
        return [entry for entry in entries if entry.sha in own]

    @empty_on_git_error(list)
    def _dropped(self, head: str) -> list[str]:
        """Returns the commits that the job took from the base, and that the base has lost since."""
        own = {"start": self.state.start, "committer": self.context.committer[1]}
        return rebasing.dropped_commits(self.main, self.base_ref, head, **own)

    def _merge_ranges(self, head: str) -> list[Span]:
        """Returns the range that each merge added to the base, and the one that the next would add."""
        merged = [(f"{merge}^1", f"{merge}^2") for merge in self.state.merges]
        return [*merged, (self.base_ref, head)]

    def spans(self) -> list[Span]:
        if not (head := self.head()):
            return []
        *merged, _next = self._merge_ranges(head)
        forks = [(self.main.answer("merge-base", base, tip), tip) for base, tip in merged]
        forks.append((rebasing.fork_point(self.main, self.base_ref, head, self._dropped(head)), head))
        spans = [(fork, tip) for fork, tip in forks if fork and fork != tip]
        # There are none if the owner has merged the branch by hand, or deleted the base.
        return spans or spans_of(self.main, self.own_log())

    @empty_on_git_error(list)
    def uncommitted(self) -> list[str]:
        return self._own_files(read_status(self.git)) if self.state.begun else []

    def _own_files(self, status: CheckoutStatus) -> list[str]:
        copies = self.state.copies
        untouched = {name for name in status.untracked if copies.get(name) == fingerprint(self.path / name)}
        untouched.update(filter(is_finder_file, status.untracked))
        names = set(self.without_bridge_files(status.dirty)) - untouched
        names -= leftovers.unchanged(self.path, names, self._builder.leftovers)
        edited = names.difference(status.untracked, status.staged)
        return sorted(names - leftovers.as_checked_out(self.git, edited, self.context.scratch))

    def has_unmerged_commits(self) -> bool:
        head = self.head()
        if not head or head == self.state.start or self.main.contains(self.base_ref, head):
            return False
        return head not in self._dropped(head)

    def has_work_to_check(self) -> bool:
        return self.has_unmerged_commits()

    # Merging

    def review_merge(self) -> MergeReview:
        try:
            if self._has_folder:
                self.access.require_available()
                self._import_commits()
        except Refusal as refusal:
            code = "sandbox" if refusal.code == "sandbox" else "branch_mismatch"
            return MergeReview([Refusal(code, refusal.detail)], self.head() or "")
        return self._review_branch()

    def _review_branch(self) -> MergeReview:
        if not self.state.begun:
            return MergeReview([self._no_commits()])
        head, base = self.head(), self.main.ref_tip(self.base_ref)
        if not (head and base):
            missing = self.context.base_branch if head else self.branch
            detail = _("The branch %(branch)s was not found in %(path)s; put it back, then merge.")
            names = {"branch": missing, "path": self.main.path}
            return MergeReview([Refusal("branch_mismatch", detail % names)])
        obstacles = self._folder_obstacles(head)
        if self.main.contains(base, head) or head in (dropped := self._dropped(head)):
            return MergeReview([*obstacles, self._no_commits()], head)
        if dropped:
            return MergeReview([*obstacles, self._base_rewritten(dropped)], head)
        try:
            return MergeReview(obstacles, head, base, self._merged_tree(base, head))
        except Refusal as refusal:
            return MergeReview([*obstacles, refusal], head, base)

    def _folder_obstacles(self, head: str) -> list[Refusal]:
        try:
            status = read_status(self.git)
        except Refusal:
            status = None
        if not status or (status.branch, status.head) != (self.branch, head):
            detail = _("The job's folder is gone or is not on %(branch)s; reply to the job to restore it.")
            return [Refusal("branch_mismatch", detail % {"branch": self.branch})]
        if files := self._own_files(status):
            detail = _(
                "The job left files uncommitted; reply and ask it to commit or remove them: %(files)s."
            )
            return [Refusal("uncommitted_changes", detail % {"files": listing(files)}, files=files)]
        return []

    def _merged_tree(self, base: str, head: str) -> str:
        tree, conflicts = landing.merge_trees(self.main, base, head, self.queue_files())
        if conflicts is not None:
            detail = _("The job conflicts with %(base)s in %(files)s; reply and ask it to merge %(base)s in.")
            names = {"base": self.base_name, "files": listing(conflicts)}
            raise Refusal("conflict", detail % names, files=conflicts)
        if not self.lands_by_pull_request:
            landing.require_clear_checkout(self.main, self.context.base_branch, base, tree)
        return tree

    def _no_commits(self) -> Refusal:
        detail = _("The job has no commit that %(base)s lacks; reply to ask for more, or close it.")
        return Refusal("no_commits", detail % {"base": self.context.base_branch})

    def _base_rewritten(self, dropped: list[str]) -> Refusal:
        detail = _(
            "A merge would bring back commits that you dropped from %(base)s (%(commits)s); reply to the job,"
            " which moves its work onto %(base)s as it is now."
        )
        names = {"base": self.context.base_branch, "commits": listing([sha[:8] for sha in dropped], 3)}
        return Refusal("base_rewritten", detail % names)

    def rebase(self, save: Save) -> str | None:
        """Moves the job's work off any commits that the base has dropped, and returns the earlier head's ref.

        If the work conflicts with the base, it is left uncommitted for the job to resolve.
        """
        head, base = self.head(), self.main.ref_tip(self.base_ref)
        if not (head and base and (dropped := self._dropped(head))):
            return None
        new, conflicts = rebasing.rebase(self.main, base, head, dropped, self.git_identity())
        self.main.run("update-ref", ref := f"refs/cc-bridge/{self.context.job_id}/rebased-{head[:12]}", head)
        self.git.run("switch", "--quiet", "--no-overwrite-ignore", "--force-create", self.branch, new)
        self.rebase_note = (
            f" The owner rewrote {self.context.base_branch}, and your branch was rebased onto it."
        )
        if conflicts is not None:
            self.git.run("reset", "--quiet", base, "--")
            self.rebase_note += (
                f" Your work is uncommitted, with conflicts in {listing(conflicts)}. Resolve them without"
                " bringing back what the owner dropped, and commit."
            )
        start = self.main.answer("merge-base", self.state.start, base) or base
        self._store(save, Prepared(self._dump(replace(self.state, start=start))))
        self._sync()
        return ref

    def after_merge(self, commit: str) -> dict[str, Any]:
        return self._dump(replace(self.state, merges=[*self.state.merges, commit]))

    def require_whole_revert(self) -> None:
        if self._upstream and self.state.merges:
            detail = _(
                "This job landed by pull request; revert that on the forge, or submit a job that undoes it."
            )
            raise Refusal("not_revertible", detail)

    def revertible(self, merges: Sequence[str]) -> list[str]:
        if self._upstream:
            return []
        return [merge for merge in merges if self.main.contains(self.base_ref, merge)]

    # Cleaning up

    def removable(self) -> Path | None:
        return self.path if os.path.lexists(self.path) else None

    def reasons_to_keep(self) -> list[str]:
        reasons = self.reasons_besides_branch()
        return [_("commits that are not merged"), *reasons] if self.has_unmerged_commits() else reasons

    def reasons_besides_branch(self) -> list[str]:
        """Returns phrases for what the folder holds and the job's branch does not."""
        self._import_commits()
        has_other_commits = self.access.has_other_commits(self.base_ref)
        status = read_status(self.git, "--ignore-submodules=untracked")
        made = provisioning.made_since(self.git, self._builder.inventory)
        uncommitted = self._own_files(status)
        elsewhere = _("a checkout that is not on %(branch)s") % {"branch": self.branch}
        lists = {
            _("uncommitted files"): uncommitted,
            _("files that the job made and git does not hold"): sorted(set(made) - set(uncommitted)),
            _("commits in submodules"): nested.submodules_with_commits(self.git, self.main),
            _("repositories with unpushed commits"): nested.with_unpushed_commits(self.git),
        }
        return [
            *([elsewhere] if (status.branch, status.head) != (self.branch, self.head()) else []),
            *(f"{what}: {listing(names, 5)}" for what, names in lists.items() if names),
            *([_("commits on another branch or in a stash")] if has_other_commits else []),
        ]

    def set_aside(self) -> list[Path]:
        return self._builder.folders_set_aside()

    def remove(self) -> None:
        self._builder.remove()
