"""Serves the page of notifications, and the routes by which a browser turns its own alerts on and off."""

from typing import Any

from django.conf import settings
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _

from ccbridge.core.actors import OWNER
from ccbridge.core.errors import Refusal
from ccbridge.core.models import Notification, PushSubscription
from ccbridge.core.notifications import subscriptions
from ccbridge.core.notifications.delivery import send_test, service_of
from ccbridge.ui.actions import refusal_response
from ccbridge.ui.pages import PageAdmin
from ccbridge.web.devices import SUBSCRIPTION, subscription_of


@admin.register(Notification)
class NotificationAdmin(PageAdmin):
    menu_order = 60
    change_list_template = "web/notifications.html"
    card_template = "web/notification_card.html"
    ordering = ["-pk"]
    empty_text = _("No notification yet.")

    def get_urls(self) -> list[URLPattern]:
        return [
            self.action_route("test/", self.send_test, "test"),
            self.route("key/", self.key, "key"),
            self.action_route("subscribe/", self.subscribe, "subscribe"),
            self.action_route("unsubscribe/", self.unsubscribe, "unsubscribe"),
            self.action_route("devices/<slug:key>/remove/", self.remove_device, "remove_device"),
            *super().get_urls(),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        facts = {
            "devices": PushSubscription.objects.exclude(digest=subscription_of(request)).order_by("pk"),
            "targets": [service_of(url) for url in settings.NOTIFY_URLS],
            "env_file": settings.DATA_DIR / ".env",
            "url": settings.CONFIGURED_URL,
        }
        return super().changelist_view(request, facts)

    def send_test(self, request: HttpRequest) -> HttpResponse:
        try:
            send_test(by=OWNER)
            outcome = {"level": "success", "text": _("Sent. It should be on your phone in a moment.")}
        except Refusal as refusal:
            outcome = {"level": "error", "text": refusal.detail}
        return TemplateResponse(request, "ui/outcome.html", outcome)

    def key(self, request: HttpRequest) -> HttpResponse:
        return HttpResponse(subscriptions.vapid_key().application_server_key, "text/plain")

    def subscribe(self, request: HttpRequest) -> HttpResponse:
        try:
            subscription = subscriptions.subscribe(
                **{name: request.POST.get(name, "") for name in ("endpoint", "p256dh", "auth")},
                # The CSRF check has matched this header against our own addresses.
                origin=request.headers.get("Origin") or f"{request.scheme}://{request.get_host()}",
                user_agent=request.headers.get("User-Agent", ""),
                earlier=subscription_of(request),
                by=OWNER,
            )
        except Refusal as refusal:
            if refusal.code == "gone":
                del request.session[SUBSCRIPTION]
            return refusal_response(refusal)
        if subscription_of(request) != subscription.digest:
            request.session[SUBSCRIPTION] = subscription.digest
        return HttpResponse(status=204)

    def unsubscribe(self, request: HttpRequest) -> HttpResponse:
        subscriptions.unsubscribe(key=request.session.pop(SUBSCRIPTION, ""), by=OWNER)
        return HttpResponse(status=204)

    def remove_device(self, request: HttpRequest, key: str) -> HttpResponse:
        subscriptions.unsubscribe(key=key, by=OWNER)
        return self.go_to("changelist")
