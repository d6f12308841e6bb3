"""Defines the admin site, with the inbox as its home and a menu of the registered pages."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, URLResolver, path, reverse
from django.utils.text import capfirst
from django_htmx.http import HttpResponseClientRefresh

from ccbridge.web import actions, devices, files, inbox

OWN_PACKAGES = ("ccbridge.", "jobs.", "artifacts.", "repos.")


@dataclass(frozen=True, order=True)
class MenuEntry:
    order: int
    label: str
    url: str
    is_own: bool


class PhoneAdminSite(admin.AdminSite):
    """Builds the menu.

    A ModelAdmin may set `menu_label`, `menu_order` (lowest first) or `in_menu = False`.
    """

    site_title = site_header = "cc-bridge"
    site_url = None
    enable_nav_sidebar = False

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        menu = self.menu(request) if self.has_permission(request) else []
        return {
            **super().each_context(request),
            "is_demo": settings.IS_DEMO,
            "menu": [entry for entry in menu if entry.is_own],
            "library_menu": [entry for entry in menu if not entry.is_own],
        }

    def menu(self, request: HttpRequest) -> list[MenuEntry]:
        return sorted(
            self._menu_entry(page)
            for page in self._registry.values()
            if getattr(page, "in_menu", True) and page.has_view_or_change_permission(request)
        )

    def _menu_entry(self, page: admin.ModelAdmin) -> MenuEntry:
        return MenuEntry(
            order=getattr(page, "menu_order", 100),
            label=str(capfirst(getattr(page, "menu_label", page.opts.verbose_name_plural))),
            url=reverse(f"{self.name}:{page.opts.app_label}_{page.opts.model_name}_changelist"),
            is_own=type(page).__module__.startswith(OWN_PACKAGES),
        )

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        guarded = super().admin_view(view, cacheable)

        @wraps(guarded)
        def reload_when_logged_out(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
            # A background request would follow the redirect and take the login form for a success.
            if "HX-Request" in request.headers and not self.has_permission(request):
                response = HttpResponseClientRefresh()
                response.status_code = 401
                return response
            return guarded(request, *args, **kwargs)

        return reload_when_logged_out

    def index(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> TemplateResponse:
        return inbox.page(request, self.each_context(request))

    def get_urls(self) -> list[URLPattern | URLResolver]:
        return [
            path("inbox/live/", self.admin_view(inbox.live), name="inbox_live"),
            path("badge/", self.admin_view(devices.badge), name="badge"),
            path("do/<slug:name>/<int:pk>/", self.admin_view(actions.perform), name="action"),
            path(
                "file/<int:pk>/", self.admin_view(files.artifact_file, cacheable=True), name="artifact_file"
            ),
            path(
                "file/attached/<int:pk>/",
                self.admin_view(files.attachment_file, cacheable=True),
                name="attachment_file",
            ),
            *super().get_urls(),
        ]
