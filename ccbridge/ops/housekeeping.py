"""The service rotates its logs, watches the disks and pings a monitor from time to time."""

import logging
import shutil
import urllib.request
from http.client import HTTPException
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from ccbridge.core import paths
from ccbridge.core.language import in_owners_language
from ccbridge.core.notifications.outbox import notify
from ccbridge.ops import disks

logger = logging.getLogger(__name__)

MAX_LOG_BYTES = 10 * 1024 * 1024
KEPT_LOGS = 3


def rotate_logs() -> None:
    for log in paths.folder("logs").glob("*.log"):
        try:
            if log.stat().st_size > MAX_LOG_BYTES:
                _rotate(log)
        except OSError as error:
            logger.warning("%s was not rotated: %s", log.name, error)


def _rotate(log: Path) -> None:
    """Copies and truncates, since many processes hold the file open for appending."""
    draft = Path(f"{log}.0")
    try:
        with log.open("r+b") as source, draft.open("wb") as copy:
            shutil.copyfileobj(source, copy)
            copy.flush()
            source.truncate(0)
    except OSError:
        draft.unlink(missing_ok=True)
        raise
    for number in reversed(range(KEPT_LOGS)):
        if (older := Path(f"{log}.{number}")).exists():
            older.replace(f"{log}.{number + 1}")


def alert_on_low_disk() -> None:
    for disk in disks.disks_in_use():
        episode = paths.run_file(f"low-disk-{disk.device}")
        if disk.is_low:
            with in_owners_language():
                _alert(disk, episode)
        elif disk.free >= 2 * disks.LOW_BYTES:  # Not at once, or a disk near the limit alerts all day.
            episode.unlink(missing_ok=True)


def _alert(disk: disks.Disk, episode: Path) -> None:
    if not episode.exists():
        episode.touch()  # Empty, so that it needs no space; its time names the episode.
    body = _("%(free)s is left on the disk of %(folder)s. Free some space, or run `ccbridge cleanup`.")
    notify(
        key=f"{episode.name}-{episode.stat().st_mtime_ns}",
        title=_("The disk is nearly full"),
        body=body % {"free": disk.free_text, "folder": disk.folder},
    )


def ping() -> None:
    """Tells an outside monitor that the service is alive."""
    if not settings.PING_URL:
        return
    try:
        urllib.request.urlopen(settings.PING_URL, timeout=15).close()
    except (ValueError, HTTPException) as error:
        # Their text may hold the URL, which is a secret.
        logger.warning("The ping failed (%s); check CCBRIDGE_PING_URL.", type(error).__name__)
    except OSError as error:
        logger.warning("The ping failed (%s); check CCBRIDGE_PING_URL.", error)
