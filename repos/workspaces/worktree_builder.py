"""The builder makes a job's worktree and branch, restores them after a mishap, and removes the folder."""

import json
import os
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ccbridge.core.atomic_files import write_atomically
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from repos.git import hooks
from repos.git.checkout import find_base, fingerprint, open_checkout, read_status
from repos.workspaces import leftovers, provisioning
from repos.workspaces.base import Save
from repos.workspaces.state import WorktreeState

if TYPE_CHECKING:
    from repos.workspaces.worktree import WorktreeWorkspace

_SET_ASIDE = "work-kept-"


class WorktreeBuilder:
    def __init__(self, workspace: "WorktreeWorkspace") -> None:
        self.workspace = workspace
        self.path, self.access, self.main = workspace.path, workspace.access, workspace.main

    def restore_or_make(self, save: Save) -> None:
        if self.workspace.branch or self.path.exists():
            # With the checkout gone, a sound folder would look broken and be replaced.
            open_checkout(self.workspace.context.settings)
        if not self.workspace.state.is_provisioned and self.path.exists():
            self._adopt(save)
        if not (self.workspace.state.is_provisioned and self._restore()):
            self._make(save)

    def _adopt(self, save: Save) -> None:
        """Takes over a folder that the job's row does not know of, as after a backup was restored."""
        if state := self._recorded_state() or (None if self.workspace.branch else self._state_from_git()):
            state = replace(state, merges=self.workspace.state.merges or state.merges)
            self.workspace.save_state(save, state, branch=state.branch)

    def _recorded_state(self) -> WorktreeState | None:
        with suppress(OSError, ValueError):
            return WorktreeState.load(json.loads(self._record.read_text(encoding="utf-8")))
        return None

    def _state_from_git(self) -> WorktreeState | None:
        self.access.repair_folder()
        branch = self.workspace.git.current_branch()
        start = branch in self._branch_names and self.workspace.git.answer(
            "merge-base", self.workspace.base_ref, "HEAD"
        )
        return WorktreeState(branch=branch, start=start, begun=True) if branch and start else None

    @property
    def _record(self) -> Path:
        """Names the file that holds the state, and exists only while the folder is fully made."""
        return self.workspace.context.folder / "provisioned.json"

    def _restore(self) -> bool:
        """Puts the folder back on its branch, and returns False if it must be made again."""
        if not self.path.exists():
            return False
        self.access.repair_folder()
        if not (
            self.access.is_linked() and (found := self.workspace.git.answer("rev-parse", "--verify", "HEAD"))
        ):
            self._set_folder_aside()
            return False
        if not self.workspace.git.current_branch() and not self.workspace.git.contains(
            f"refs/heads/{self.workspace.branch}", found
        ):
            self.workspace.git.attempt(
                "update-ref", f"refs/heads/{self.workspace.branch}-found-{found[:8]}", found, ""
            )
        target = (
            [self.workspace.branch]
            if self.workspace.git.tip(self.workspace.branch)
            else ["--create", self.workspace.branch]
        )
        self.workspace.git.run("switch", "--quiet", "--no-guess", "--no-overwrite-ignore", *target)
        return True

    def _set_folder_aside(self) -> None:
        self.access.move_folder(self.path.with_name(f"{_SET_ASIDE}{time.time_ns()}"))

    def _make(self, save: Save) -> None:
        if os.path.lexists(self.path):  # This attempt did not make it, so it may hold an only copy.
            self._set_folder_aside()
        self._discard(save)
        self._make_branch(save)
        try:
            copies = self._provision()
        except (Refusal, OSError):
            self._discard(save)
            raise
        state = replace(self.workspace.state, provisioning=False, begun=True, copies=copies)
        write_atomically(self._record, json.dumps(state.dump()))
        self.workspace.save_state(save, state, branch=self.workspace.branch)

    def _make_branch(self, save: Save) -> None:
        state = replace(self.workspace.state, provisioning=True)
        base_branch = self.workspace.context.base_branch or self.workspace.context.settings.base_branch
        if not self.workspace.branch:
            base_branch, start = self._find_base(base_branch)
            upstream = self.workspace.fetched.name if self.workspace.fetched else ""
            state = replace(state, start=start, branch=self._create_branch(start), upstream=upstream)
        elif not self.main.tip(self.workspace.branch):
            self.main.create_ref([f"refs/heads/{self.workspace.branch}"], self._find_base(base_branch)[1])
        self.workspace.save_state(save, state, base_branch=base_branch)

    def _find_base(self, wanted: str) -> tuple[str, str]:
        if self.workspace.fetched:
            return self.workspace.fetched.branch, self.workspace.fetched.commit
        try:
            return find_base(self.main, wanted)
        except Refusal:
            open_checkout(self.workspace.context.settings)  # Its refusal is the more exact one.
            raise

    @property
    def _branch_names(self) -> tuple[str, ...]:
        job, key = self.workspace.context.job_id, self.workspace.context.key[:8]
        # The last is for a repo with a branch named plain `cc-bridge`, which rules out the others.
        return f"cc-bridge/{job}", f"cc-bridge/{job}-{key}", f"cc-bridge-{job}-{key}"

    def _create_branch(self, start: str) -> str:
        refs = [f"refs/heads/{name}" for name in self._branch_names]
        return self.main.create_ref(refs, start).removeprefix("refs/heads/")

    def _provision(self) -> dict[str, str]:
        settings = self.workspace.context.settings
        self.workspace.context.scratch.mkdir(parents=True, exist_ok=True)
        self.access.add_folder(self.workspace.branch, self.workspace.base_ref)
        copied = [*settings.copy_files, *hooks.untracked_hooks(self.main, self.access.hooks_path)]
        provisioning.copy_files(copied, settings.path, self.path)
        if settings.setup and not (finished := self.workspace.launcher().shell(settings.setup)).ok:
            detail = _("The setup command failed; fix it and reply to try again. Its output:\n%(output)s")
            raise Refusal("setup", detail % {"output": finished.output})
        if not self.workspace.state.begun:
            self.workspace.verify_inputs()
        return self._note_leftovers() if settings.setup or copied else {}

    def _note_leftovers(self) -> dict[str, str]:
        """Records what provisioning has left, and returns the fingerprints of the files that git lists."""
        provisioning.take_inventory(self.workspace.git, self.inventory)
        status = read_status(self.workspace.git)
        leftovers.record(self.path, status, self.leftovers)
        if leftovers.ignore_links(self.main, self.path, status.untracked):
            self.access.before_prepare()  # A sandbox has its own copy of what is ignored.
        return {name: fingerprint(self.path / name) for name in status.untracked}

    def _discard(self, save: Save) -> None:
        """Clears away this attempt's folder, and the branch if the job never ran and it has no commit."""
        if not self.workspace.branch:
            return
        self.remove()
        if not self.workspace.state.begun and self.main.tip(self.workspace.branch) in (
            None,
            self.workspace.state.start,
        ):
            self.main.attempt(
                "update-ref", "-d", f"refs/heads/{self.workspace.branch}", self.workspace.state.start
            )
            self.workspace.save_state(save, None)

    @property
    def inventory(self) -> Path:
        return self.workspace.context.folder / "furnished.json"

    @property
    def leftovers(self) -> Path:
        return self.workspace.context.folder / "leftovers.json"

    def folders_set_aside(self) -> list[Path]:
        return sorted(self.workspace.context.folder.glob(f"{_SET_ASIDE}*"))

    def remove(self) -> None:
        self._record.unlink(missing_ok=True)
        self.access.remove_folder()
        self.inventory.unlink(missing_ok=True)
        self.leftovers.unlink(missing_ok=True)
