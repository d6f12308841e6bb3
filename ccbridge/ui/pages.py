"""Holds the code that the settings and record pages share.

They keep the admin's addresses and lists, but not its form views: those run in a transaction, where git may
not, and have no place for a service's refusal.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_POST

from ccbridge.core.errors import Refusal
from ccbridge.ui.cards import CardAdmin


@dataclass(frozen=True)
class Section:
    """Groups some of a form's fields. A folded group opens when it has an error."""

    key: str
    title: Any
    names: tuple[str, ...]
    folded: bool = False
    note: Any = ""


def section_contexts(form: forms.BaseForm, sections: tuple[Section, ...]) -> Iterator[dict[str, Any]]:
    for section in sections:
        fields = [form[name] for name in section.names if name in form.fields]
        yield {
            **vars(section),
            "fields": fields,
            "is_open": not section.folded or any(field.errors for field in fields),
            "set_count": sum(_is_set(field) for field in fields),
        }


def _is_set(field: forms.BoundField) -> bool:
    return bool(field.initial) if field.widget_type == "checkbox" else field.initial not in (None, "", [], {})


def posted(request: HttpRequest) -> Any:
    return request.POST if request.method == "POST" else None


def query_number(request: HttpRequest, name: str, *, default: int, most: int) -> int:
    """Returns a number from the query string, clamped to 1..`most`.

    A missing or mistyped one gives `default`.
    """
    try:
        return min(max(int(request.GET[name]), 1), most)
    except (KeyError, ValueError):
        return default


@contextmanager
def refusal_as_message(request: HttpRequest) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        messages.error(request, refusal.detail)


@contextmanager
def refusal_on_form(form: forms.BaseForm) -> Iterator[None]:
    """Adds a refusal to the form's errors, so that the form is shown again with all that was typed."""
    try:
        yield
    except Refusal as refusal:
        form.add_error(None, refusal.detail)


class PageAdmin(CardAdmin):
    """Serves read-only pages by default.

    A subclass overrides `show` for an item's page and `remove` to delete it.
    """

    actions = None
    can_add = False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.can_add

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def show(self, request: HttpRequest, item: Any) -> HttpResponse:
        raise Http404

    def remove(self, request: HttpRequest, item: Any) -> HttpResponse:
        raise Http404

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.can_add:
            raise Http404
        return self.show(request, self.model())

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        return self.show(request, self.item(request, object_id))

    def delete_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        return self.remove(request, self.item(request, object_id))

    def history_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        raise Http404

    def item(self, request: HttpRequest, object_id: str | int) -> Any:
        if item := self.get_object(request, str(object_id)):
            return item
        raise Http404

    def route(self, pattern: str, view: Callable[..., Any], name: str) -> URLPattern:
        return path(pattern, self.admin_site.admin_view(view), name=self._url_name(name))

    def action_route(self, pattern: str, view: Callable[..., Any], name: str) -> URLPattern:
        return self.route(pattern, require_POST(view), name)

    def url(self, name: str, *args: Any) -> str:
        return reverse(f"admin:{self._url_name(name)}", args=args)

    def go_to(self, name: str, *args: Any) -> HttpResponse:
        return redirect(self.url(name, *args))

    def page(self, request: HttpRequest, template: str, **context: Any) -> TemplateResponse:
        shared = {**self.admin_site.each_context(request), "opts": self.opts}
        return TemplateResponse(request, template, {**shared, **context})

    def _url_name(self, name: str) -> str:
        return f"{self.opts.app_label}_{self.opts.model_name}_{name}"
