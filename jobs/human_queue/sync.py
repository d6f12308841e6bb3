"""Decides when the queue files are read and written."""

import logging
import time
from dataclasses import dataclass
from pathlib import Path

from django.utils import timezone

from ccbridge.core import locks, machines, reconnecting
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language
from ccbridge.core.notifications.outbox import notify
from jobs.human_queue import files
from jobs.human_queue.reconcile import import_edits, write_pending, write_rejected
from jobs.models.decision import UNWRITTEN, Decision
from repos.models import Repo
from repos.settings import RepoSettings, load_defaults, settings_of

logger = logging.getLogger(__name__)

QUIET_SECONDS = 0.1
"""A file that changed more recently than this may be half saved."""
GRACE_SECONDS = 3.0
"""A file may be empty, missing or short of entries for this long before that counts as intended."""
RETRY_SECONDS = 30.0


@dataclass
class _FileState:
    fingerprint: tuple[int, ...]
    since: float
    is_synced: bool = False
    retry_at: float = 0
    folder: tuple[int, ...] = ()
    """Holds the folder's fingerprint while there is no file, which may come and go between two polls."""


_file_states: dict[tuple[int, Path], _FileState] = {}


@reconnecting.retried
def sync_repo(repo: Repo) -> None:
    """Imports hand edits and makes the pending writes. What cannot be done now is left to the sweep."""
    if not machines.is_local(repo.machine):
        return
    try:
        _sync(settings_of(repo), timeout=5, is_long_gone=False)
    except Refusal as problem:
        logger.info("%s", problem.detail)


def queue_file_problem(repo: Repo) -> str:
    """Returns why the queue file cannot be read, or an empty string."""
    settings = settings_of(repo)
    try:
        files.read(settings, settings.human_queue)
    except Refusal as problem:
        return problem.detail
    return ""


def sync_queue_files() -> None:
    """Syncs every repo for the sweep.

    While nothing changes, it costs three queries and 1-2 `stat`s a repo.
    """
    defaults = load_defaults()
    behind = set(Decision.objects.filter(UNWRITTEN).order_by().values_list("repo_id", flat=True))
    for repo in Repo.objects.here():
        settings = settings_of(repo, defaults)
        state = _file_state(settings)
        if (repo.pk in behind or not state.is_synced) and time.monotonic() >= state.retry_at:
            _sync_and_record(settings, state)


def _file_state(settings: RepoSettings) -> _FileState:
    name, fingerprint = (settings.id, settings.human_queue), files.fingerprint(settings.human_queue)
    if name not in _file_states or _file_states[name].fingerprint != fingerprint:
        _file_states[name] = _FileState(fingerprint, time.monotonic())
    state = _file_states[name]
    if not fingerprint and (folder := files.fingerprint(settings.human_queue.parent)) != state.folder:
        state.folder, state.is_synced = folder, False
    return state


def _sync_and_record(settings: RepoSettings, state: _FileState) -> None:
    is_steady = time.monotonic() - state.since >= GRACE_SECONDS
    try:
        state.is_synced = _sync(settings, timeout=0, is_long_gone=is_steady and not state.fingerprint)
    except Refusal as problem:
        if is_steady:
            state.retry_at = time.monotonic() + RETRY_SECONDS
            _notify_problem(settings, problem)


def _notify_problem(settings: RepoSettings, problem: Refusal) -> None:
    logger.warning("%s", problem.detail)
    with in_owners_language():
        title = _("The human queue file of %(repo)s needs attention") % {"repo": settings.name}
    notify(key=f"queue-file-{settings.id}-{timezone.localdate()}", title=title, body=problem.detail)


def _sync(settings: RepoSettings, *, timeout: float, is_long_gone: bool) -> bool:
    """Syncs both files under the repo's lock, and returns whether they now agree with the rows."""
    if not (lock := locks.try_lock(f"human-queue-{settings.id}", timeout)):
        return False
    with lock, in_owners_language():
        try:
            is_synced = _sync_queue(settings, is_long_gone)
        finally:
            is_synced_too = write_rejected(settings)
    return is_synced and is_synced_too


def _sync_queue(settings: RepoSettings, is_long_gone: bool) -> bool:
    if not (seen := _read_when_stable(settings)):
        return False
    if not (pending_writes := import_edits(settings, seen.text)):
        return True
    may_be_mid_save = pending_writes.has_lost_entries or (seen.identity and not seen.text)
    if may_be_mid_save and not (seen.age >= GRACE_SECONDS if seen.identity else is_long_gone):
        return False
    return write_pending(settings, seen, pending_writes)


def _read_when_stable(settings: RepoSettings) -> files.FileSnapshot | None:
    seen = files.read(settings, settings.human_queue)
    for _attempt in range(3):
        if seen.age >= QUIET_SECONDS:
            return seen
        time.sleep(QUIET_SECONDS)
        if (again := files.read(settings, settings.human_queue)) == seen:
            return seen
        seen = again
    return None
