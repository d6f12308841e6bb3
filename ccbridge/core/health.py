"""Heartbeats show whether the service as a whole is at work."""

import time

from ccbridge.core import locks
from ccbridge.core.paths import run_file

SWEEP, CLUSTER = "sweep", "cluster"
_STALE_SECONDS = 120


def beat(part: str) -> None:
    """Records a heartbeat. The cluster's is a task, since only a task that ran shows that it is not stuck."""
    run_file(f"{part}.beat").touch()


def last_beat(part: str) -> float:
    try:
        return run_file(f"{part}.beat").stat().st_mtime
    except FileNotFoundError:
        return 0


def forget_beats() -> None:
    for part in (SWEEP, CLUSTER):
        run_file(f"{part}.beat").unlink(missing_ok=True)


def jobs_can_run() -> bool:
    recent = time.time() - _STALE_SECONDS
    return locks.is_held(locks.SERVE) and all(last_beat(part) > recent for part in (SWEEP, CLUSTER))
