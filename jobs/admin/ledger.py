"""Serves the ledger's page, which starts with counts that each filter the list below."""

import json
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlencode

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from ccbridge.core.actors import OWNER
from ccbridge.ui.pages import PageAdmin, query_number, refusal_as_message
from jobs.models import FailType, Run, RunStatus
from jobs.services.ledger import CHECK, UNSPECIFIED, Ledger, read_ledger

SHOWN_COUNTS = 12
_GROUPS = {"fail_type": _("By cause"), "repo": _("By repo"), "label": _("By label")}
_CAUSES = {
    **dict(FailType.choices),
    **dict.fromkeys(("", UNSPECIFIED), _("no cause given")),
    CHECK: _("check failed"),
}


@dataclass(frozen=True)
class Chip:
    label: Any
    count: int
    is_chosen: bool
    query: str


@admin.register(Run)
class LedgerAdmin(PageAdmin):
    menu_label = _("Failure ledger")
    menu_order = 55

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        chosen = {name: value for name in _GROUPS if (value := request.GET.get(name))}
        page = query_number(request, "p", default=1, most=1_000_000)
        size = self.list_per_page
        with refusal_as_message(request):
            ledger = read_ledger(**chosen, limit=size, offset=(page - 1) * size, by=OWNER)
            return self.page(
                request,
                "jobs/records/ledger.html",
                title=self.menu_label,
                is_narrowed=bool(chosen),
                groups=[(title, _chips(ledger, name, chosen)) for name, title in _GROUPS.items()],
                rows=_rows(ledger),
                previous_page=page > 1 and urlencode({**chosen, "p": page - 1}),
                next_page=page * size < ledger.count and urlencode({**chosen, "p": page + 1}),
            )
        return self.go_to("changelist")


def _chips(ledger: Ledger, name: str, chosen: dict[str, str]) -> list[Chip]:
    """Returns one group's filter chips. A chip that is already chosen links to the list without it."""
    others = {key: value for key, value in chosen.items() if key != name}
    counts = dict(list(getattr(ledger.counts, name).items())[:SHOWN_COUNTS])
    if name == "fail_type" and ledger.failed_checks:
        counts[CHECK] = ledger.failed_checks
    return [
        Chip(
            label=_CAUSES.get(value, value) if name == "fail_type" else value,
            count=count,
            is_chosen=(is_chosen := chosen.get(name) == value),
            query=urlencode(others if is_chosen else {**others, name: value}),
        )
        for value, count in counts.items()
    ]


def _rows(ledger: Ledger) -> list[tuple[Any, Any, Any, str]]:
    runs = Run.objects.filter(job__in={entry.job for entry in ledger.items}).only("reason", "translations")
    reasons = {run.reason: run.translated_reason for run in runs if run.translations}
    return [
        (
            replace(entry, reason=reasons.get(entry.reason, entry.reason)),
            RunStatus(entry.status).label,
            _CAUSES.get(entry.fail_type, entry.fail_type),
            json.dumps(entry.result, ensure_ascii=False, indent=1) if entry.result else "",
        )
        for entry in ledger.items
    ]
