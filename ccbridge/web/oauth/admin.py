"""Shows chat connectors and their grants on one page."""

from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.decorators import method_decorator
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST
from oauth2_provider.models import AccessToken

from ccbridge.core.actors import OWNER
from ccbridge.core.errors import Refusal
from ccbridge.ui.cards import CardAdmin
from ccbridge.ui.fields import LinesField
from ccbridge.web.models import Connector
from ccbridge.web.oauth import addresses, connectors

_LIST = "admin:web_connector_changelist"


class ConnectorForm(forms.ModelForm):
    name = forms.CharField(
        label=_("Name"), max_length=100, help_text=_("Recorded with all that the chat does.")
    )
    callbacks = LinesField(
        label=_("Callback addresses"), help_text=_("One a line, as the chat's own documentation gives them.")
    )

    class Meta:
        model = Connector
        fields = ["name"]

    def clean_callbacks(self) -> list[str]:
        try:
            connectors.check_callbacks(self.cleaned_data["callbacks"])
        except Refusal as refusal:
            raise forms.ValidationError(refusal.detail) from None
        return self.cleaned_data["callbacks"]


@admin.register(Connector)
class ConnectorAdmin(CardAdmin):
    form = ConnectorForm
    actions = None
    list_display = ["name"]
    list_display_links = None
    ordering = ["name", "pk"]
    change_list_template = "web/oauth/connectors.html"
    card_template = "web/oauth/connector.html"
    empty_text = _("No chat has connected yet.")
    menu_label = _("chats")
    menu_order = 65

    def get_queryset(self, request: HttpRequest) -> QuerySet[Connector]:
        # Each grant has one access token at a time, which holds its scopes and its last use.
        grants = AccessToken.objects.filter(refresh_token__token_family__isnull=False).order_by("-updated")
        with_grants = Prefetch("accesstoken_set", grants.select_related("refresh_token"), to_attr="grants")
        return super().get_queryset(request).prefetch_related(with_grants)

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        address = {"mcp_url": addresses.mcp_url(), "is_public": settings.PUBLIC_URL and settings.PUBLIC_PORT}
        return super().changelist_view(request, {**address, "known_hosts": connectors.KNOWN_HOSTS})

    def change_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """Redirects to the list: the card shows everything, and a grant must not outlive its callback."""
        return redirect(_LIST)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        context.update(show_save_and_continue=False, show_save_and_add_another=False)
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Connector, form: Any, change: bool) -> None:
        obj.pk = connectors.add_connector(**form.cleaned_data, by=OWNER).pk

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Lists only the connector. Its tokens are deleted too, but their ids mean nothing to the owner."""
        return [str(connector) for connector in objs], {}, set(), []

    def get_urls(self) -> list[URLPattern]:
        revoke = self.admin_site.admin_view(self.revoke)
        return [
            path("grants/<uuid:family>/revoke/", revoke, name="web_connector_revoke"),
            *super().get_urls(),
        ]

    @method_decorator(require_POST)
    def revoke(self, request: HttpRequest, family: UUID) -> HttpResponse:
        connectors.revoke_grant(family=family, by=OWNER)
        messages.success(request, _("Revoked. That chat must ask you again before it can do anything."))
        return redirect(_LIST)
