"""Defines `Refusal`, the exception with which every service rejects a request."""

from collections.abc import Iterable
from functools import partial
from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from django.utils.translation import gettext as _

M = TypeVar("M", bound=Model)


class Refusal(Exception):
    """Rejects a request. `detail` names the fix, and pages, REST, MCP and commands show it unchanged."""

    def __init__(self, code: str, detail: str, *, status: int = 409, files: Iterable[str] = ()) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = str(detail)
        self.status = status
        self.files = list(files)

    def __reduce__(self) -> tuple[Any, ...]:
        """Lets it travel to another machine, as a plain refusal."""
        return partial(Refusal, status=self.status, files=self.files), (self.code, self.detail)


def invalid(detail: str) -> Refusal:
    return Refusal("invalid", detail, status=422)


def not_found(detail: str) -> Refusal:
    return Refusal("not_found", detail, status=404)


def too_large(detail: str) -> Refusal:
    return Refusal("too_large", detail, status=413)


def find(rows: QuerySet[M], pk: int) -> M:
    for row in rows.filter(pk=pk):  # Not first(), whose ORDER BY takes longer to compile than the query runs.
        return row
    name = rows.model.__name__.lower()
    raise not_found(_("There is no %(name)s %(id)s; check the id.") % {"name": name, "id": pk})
