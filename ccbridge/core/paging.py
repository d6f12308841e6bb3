"""Cuts one page out of a long list."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet

T = TypeVar("T")


@dataclass(frozen=True)
class Slice(Generic[T]):
    items: list[T]
    count: int
    """Counts all items before paging."""


def slice_of(rows: Sequence[T] | QuerySet[Any, T], limit: int, offset: int) -> Slice[T]:
    count = rows.count() if isinstance(rows, QuerySet) else len(rows)
    return Slice(list(rows[offset : offset + limit]), count)
