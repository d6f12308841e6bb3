"""This module waits out another git in the same repo, such as the owner's commit or an editor's status."""

import os
import re
import time
from collections.abc import Callable
from typing import TypeVar

from ccbridge.core.errors import Refusal

T = TypeVar("T")

PATIENCE_SECONDS = 10.0
_POLL_SECONDS = 0.05
_CONTENDED = re.compile(
    r"Unable to create '(?P<lock>.*\.lock)': File exists"
    r"|cannot lock ref '.*': (is at|reference already exists)"
    r"|cannot lock references"  # A repo that keeps its refs in a reftable names no file.
)


def is_contended(error: str) -> bool:
    """Tells whether git failed only because another git was in its way."""
    return bool(_CONTENDED.search(error))


def retry_contended(action: Callable[[], T]) -> T:
    """Repeats `action` while another git is in its way. It must change nothing when it refuses."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return action()
        except Refusal as refusal:
            if not (found := _CONTENDED.search(refusal.detail)) or time.monotonic() > deadline:
                raise
            _wait_for_release(found["lock"], deadline)


def _wait_for_release(lock: str | None, deadline: float) -> None:
    # Trying again any sooner would take the branch's lock, and so fail the very commit that we wait for.
    time.sleep(_POLL_SECONDS)
    while lock and os.path.lexists(lock) and time.monotonic() <= deadline:
        time.sleep(_POLL_SECONDS)
