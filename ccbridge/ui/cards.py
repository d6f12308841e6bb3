"""Shows the admin's list as cards, for a phone. Search, filters and actions work as in the stock list."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.utils import display_for_field, display_for_value, label_for_field, lookup_field
from django.contrib.admin.views.main import PAGE_VAR, ChangeList
from django.db.models import Model
from django.http import HttpRequest
from django.utils.text import capfirst

from ccbridge.core.clock import time_text

LAST_PAGE = 1_000_000


@dataclass(frozen=True)
class Card:
    item: Any
    url: str
    title: str
    facts: list[tuple[str, str]]


class CardList(ChangeList):
    """Pages by "previous" and "next", so that no request counts the table."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.title = str(capfirst(getattr(self.model_admin, "menu_label", self.opts.verbose_name_plural)))

    def get_results(self, request: HttpRequest) -> None:
        if not 1 <= self.page_num <= LAST_PAGE:
            raise IncorrectLookupParameters
        start = (self.page_num - 1) * self.list_per_page
        rows = list(self.queryset[start : start + self.list_per_page + 1])
        self.result_list = rows[: self.list_per_page]
        self.result_count = len(self.result_list)
        self.full_result_count = None
        self.previous_page = self._page_url(self.page_num - 1) if start else ""
        self.next_page = self._page_url(self.page_num + 1) if len(rows) > self.list_per_page else ""

    def _page_url(self, number: int) -> str:
        return self.get_query_string({PAGE_VAR: number})

    def cards(self) -> list[Card]:
        return [self._card(item) for item in self.result_list]

    def _card(self, item: Model) -> Card:
        (_, title), *facts = (
            self._fact(item, name) for name in self.list_display if name != "action_checkbox"
        )
        url = self.url_for_result(item) if self.list_display_links is not None else ""
        return Card(item, url, title, [(label, value) for label, value in facts if value])

    def _fact(self, item: Model, name: Any) -> tuple[str, str]:
        field, attribute, value = lookup_field(name, item, self.model_admin)
        label = capfirst(str(label_for_field(name, self.model, self.model_admin)))
        if isinstance(value, datetime):
            return str(label), time_text(value)
        if field:
            return str(label), display_for_field(value, field, "")
        return str(label), display_for_value(value, "", getattr(attribute, "boolean", False))

    def filters(self) -> list[tuple[str, list[Any]]]:
        return [(str(spec.title), list(spec.choices(self))) for spec in self.filter_specs]


class CardAdmin(admin.ModelAdmin):
    """Lists rows as cards. The first of `list_display` is a card's title and the rest are its facts.

    For another layout set `card_template`, which gets `card` and `item`. With `list_display_links = None` a
    card links nowhere. `empty_text` is shown while there are no rows at all.
    """

    change_list_template = "ui/card_list.html"
    card_template = "ui/card.html"
    empty_text: Any = ""
    list_per_page = 30
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return CardList
