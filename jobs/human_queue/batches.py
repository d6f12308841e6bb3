"""Splits a long series of writes, so that a huge queue file keeps nobody from the database."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from django.db import transaction

T = TypeVar("T")

BATCH_SIZE = 200


def write_in_batches(items: Sequence[T], write: Callable[[Sequence[T]], object]) -> None:
    """Calls `write` for each batch of items, in a transaction of its own."""
    held = 0.0
    for start in range(0, len(items), BATCH_SIZE):
        # SQLite's waiting writers only poll, and would miss a lock that is taken again at once.
        time.sleep(held / 2)
        with transaction.atomic():
            began = time.thread_time()
            write(items[start : start + BATCH_SIZE])
            held = time.thread_time() - began
