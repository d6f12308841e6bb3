"""A checklist is the job's own plan. The Job row stores its items."""

from dataclasses import dataclass
from typing import Literal, TypedDict

from django.utils.translation import gettext as _


class ChecklistItem(TypedDict):
    text: str
    status: Literal["pending", "in_progress", "completed"]
    active_text: str
    """It words the item while it is in progress, as in "Mixing the chorus"."""


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    current: str
    """It is empty if no item is in progress."""

    @classmethod
    def of(cls, items: list[ChecklistItem]) -> "Progress":
        current = (item["active_text"] or item["text"] for item in items if item["status"] == "in_progress")
        return cls(sum(item["status"] == "completed" for item in items), len(items), next(current, ""))

    @property
    def is_complete(self) -> bool:
        return self.done == self.total

    def __str__(self) -> str:
        if self.current:
            facts = {"step": self.done + 1, "total": self.total, "text": self.current}
            return _("%(step)s of %(total)s: %(text)s") % facts
        return _("%(done)s of %(total)s done") % {"done": self.done, "total": self.total}
