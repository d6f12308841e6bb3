"""When the queue files are read and written."""

import logging
import time
from dataclasses import dataclass
from pathlib import Path

from django.utils import timezone
from django.utils.translation import gettext as _

from ccbridge.core import locks
from ccbridge.core.errors import Refusal
from ccbridge.core.language import in_owners_language
from ccbridge.core.notifications.outbox import notify
from jobs.human_queue import files
from jobs.human_queue.reconcile import take_edits, write_arrears, write_rejected
from jobs.models.decision import UNWRITTEN, Decision
from repos.models import Repo
from repos.settings import RepoSettings, load_defaults, settings_of

logger = logging.getLogger(__name__)

QUIET_SECONDS = 0.1
"""A file that changed more recently than this may be half saved."""
GRACE_SECONDS = 3.0
"""How long a file may be empty, gone or short of entries before that is taken to be meant."""
RETRY_SECONDS = 30.0


@dataclass
class _Watch:
    fingerprint: tuple[int, ...]
    since: float
    is_synced: bool = False
    retry_at: float = 0
    folder: tuple[int, ...] = ()
    """While there is no file, the fingerprint of its folder: it may come and go between two looks."""


_watches: dict[tuple[int, Path], _Watch] = {}


def sync_repo(repo: Repo) -> None:
    """Takes in hand edits and writes what is due. What cannot be done now is left to the sweep."""
    try:
        _sync(settings_of(repo), patience=5, is_long_gone=False)
    except Refusal as problem:
        logger.info("%s", problem.detail)


def queue_file_problem(repo: Repo) -> str:
    """Why the queue file cannot be read, or nothing."""
    settings = settings_of(repo)
    try:
        files.read(settings, settings.human_queue)
    except Refusal as problem:
        return problem.detail
    return ""


def sync_queue_files() -> None:
    """For the sweep. While nothing changes, it costs three queries, and a `stat` or two a repo."""
    defaults = load_defaults()
    behind = set(Decision.objects.filter(UNWRITTEN).order_by().values_list("repo_id", flat=True))
    for repo in Repo.objects.all():
        settings = settings_of(repo, defaults)
        watch = _watch(settings)
        if (repo.pk in behind or not watch.is_synced) and time.monotonic() >= watch.retry_at:
            _sync_watched(settings, watch)


def _watch(settings: RepoSettings) -> _Watch:
    name, fingerprint = (settings.id, settings.human_queue), files.fingerprint(settings.human_queue)
    if name not in _watches or _watches[name].fingerprint != fingerprint:
        _watches[name] = _Watch(fingerprint, time.monotonic())
    watch = _watches[name]
    if not fingerprint and (folder := files.fingerprint(settings.human_queue.parent)) != watch.folder:
        watch.folder, watch.is_synced = folder, False
    return watch


def _sync_watched(settings: RepoSettings, watch: _Watch) -> None:
    is_steady = time.monotonic() - watch.since >= GRACE_SECONDS
    try:
        watch.is_synced = _sync(settings, patience=0, is_long_gone=is_steady and not watch.fingerprint)
    except Refusal as problem:
        if is_steady:
            watch.retry_at = time.monotonic() + RETRY_SECONDS
            _announce(settings, problem)


def _announce(settings: RepoSettings, problem: Refusal) -> None:
    logger.warning("%s", problem.detail)
    with in_owners_language():
        title = _("The human queue file of %(repo)s needs attention") % {"repo": settings.name}
    notify(key=f"queue-file-{settings.id}-{timezone.localdate()}", title=title, body=problem.detail)


def _sync(settings: RepoSettings, *, patience: float, is_long_gone: bool) -> bool:
    """Whether the files and the rows now agree."""
    if not (lock := locks.try_lock(f"human-queue-{settings.id}", patience)):
        return False
    with lock, in_owners_language():
        try:
            is_synced = _sync_queue(settings, is_long_gone)
        finally:
            is_synced_too = write_rejected(settings)
    return is_synced and is_synced_too


def _sync_queue(settings: RepoSettings, is_long_gone: bool) -> bool:
    if not (seen := _read_at_rest(settings)):
        return False
    if not (arrears := take_edits(settings, seen.text)):
        return True
    may_be_mid_save = arrears.has_lost_entries or (seen.identity and not seen.text)
    if may_be_mid_save and not (seen.age >= GRACE_SECONDS if seen.identity else is_long_gone):
        return False
    return write_arrears(settings, seen, arrears)


def _read_at_rest(settings: RepoSettings) -> files.Snapshot | None:
    seen = files.read(settings, settings.human_queue)
    for _attempt in range(3):
        if seen.age >= QUIET_SECONDS:
            return seen
        time.sleep(QUIET_SECONDS)
        if (again := files.read(settings, settings.human_queue)) == seen:
            return seen
        seen = again
    return None
