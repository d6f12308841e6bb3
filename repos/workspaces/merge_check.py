"""This module runs a repo's `check` on the result of a merge, in a temporary folder.

The folder's name is also the mark of its processes and the name of a lock. A folder whose lock is free was
left by a crash.
"""

import logging
import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ccbridge.core import locks, paths, processes
from ccbridge.core.text import storable
from repos.context import WorkspaceContext
from repos.git.command import Git
from repos.git.landing import throwaway_commit
from repos.launcher import Finished, Launcher
from repos.secrets import Mask
from repos.workspaces import provisioning
from repos.workspaces.access.temporary_clone import TemporaryClone

logger = logging.getLogger(__name__)

Progress = Callable[[str], None]
"""It is called with `setup` or `check` twice a second while that command runs, and stops it by raising."""

_FOLDER = "merge-checks"
_STUCK = ".stuck"
_PROGRESS_SECONDS = 0.5


@dataclass(frozen=True, kw_only=True)
class _CheckContext(WorkspaceContext):
    @property
    def folder(self) -> Path:
        return paths.data_folder() / _FOLDER / self.key


def needs_check(git: Git, *, head: str, base: str, tree: str) -> bool:
    """Tells whether the merged `tree` holds anything from `base` that a check on `head` has not seen."""
    return not git.contains(head, base) and git.answer("rev-parse", f"{head}^{{tree}}") != tree


def check_merge(
    job: WorkspaceContext, *, head: str, base: str, tree: str, progress: Progress = lambda _step: None
) -> Finished:
    """Runs `setup` and `check` on `tree`, the merge of the commits `head` and `base`. The output is masked.

    It takes as long as they do, so the caller must not hold the repo's lock. It refuses if the folder
    cannot be made.
    """
    remove_abandoned_checks()
    with _temporary_context(job) as context:
        settings, clone = context.settings, TemporaryClone(context, context.folder / "work")
        clone.make(throwaway_commit(clone.main, tree, base, head), base)
        provisioning.copy_files(settings.copy_files, settings.path, clone.path)
        finished = Finished(True, "")
        for step, command in (("setup", settings.setup), ("check", settings.check)):
            if command and finished.ok:
                finished = _run(clone.launcher(), step, command, progress)
    return replace(finished, output=storable(Mask(settings)(finished.output)))


@contextmanager
def _temporary_context(job: WorkspaceContext) -> Iterator[WorkspaceContext]:
    context = _CheckContext(**{**vars(job), "key": secrets.token_hex(8), "keeps_memory": False, "state": {}})
    with locks.locked_once(_lock_name(context.folder)):
        try:
            yield context
        finally:
            _remove(context.folder)


def _run(launcher: Launcher, step: str, command: str, progress: Progress) -> Finished:
    progress(step)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(launcher.shell, command)
        try:
            while not wait([running], _PROGRESS_SECONDS).done:
                progress(step)
        finally:
            while not running.done():
                processes.end_marked(launcher.context.key)
                wait([running], _PROGRESS_SECONDS)
    finished = running.result()
    if step == "setup" and not finished.ok:
        return replace(finished, output=f"{finished.output}\n(in the repo's setup command)")
    return finished


def any_check_abandoned() -> bool:
    return bool(_abandoned_folders())


def remove_abandoned_checks() -> None:
    """Ends the processes and removes the folder of each check whose own process has died."""
    for folder in _abandoned_folders():
        with locks.locked_once(_lock_name(folder)):
            _remove(folder)


def _abandoned_folders() -> list[Path]:
    folders = (each for each in (paths.data_folder() / _FOLDER).glob("[!.]*") if each.suffix != _STUCK)
    return [folder for folder in folders if not locks.is_held(_lock_name(folder))]


def _lock_name(folder: Path) -> str:
    return f"merge-check-{folder.name}"


def _remove(folder: Path) -> None:
    processes.end_marked(folder.name)
    try:
        provisioning.delete_folder(folder)
    except OSError as error:  # As for the files that a container made as root.
        stuck = folder.rename(folder.with_suffix(_STUCK))
        logger.warning("%s could not be removed (%s); remove it by hand.", stuck, error)
