"""Serves the pages of API tokens."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _

from ccbridge.core.actors import DEFAULT_SCOPES, OWNER
from ccbridge.core.models import Token
from ccbridge.core.tokens import create_token, revoke_token
from ccbridge.ui.pages import PageAdmin, posted, refusal_on_form
from ccbridge.web.double_taps import has_acted

SCOPE_MEANINGS = {
    "read": _("read: see repos, jobs, logs and files"),
    "write": _("write: submit, reply and cancel. Without the sandbox, this amounts to running code as you"),
    "merge": _("merge: merge, revert and save notes"),
    "approve": _("approve: let a job run a command that the repo does not allow"),
}


class TokenForm(forms.Form):
    name = forms.CharField(
        label=_("Name"), max_length=100, help_text=_("Who will use it. It is recorded with all that it does.")
    )
    scopes = forms.MultipleChoiceField(
        label=_("What it may do"),
        choices=SCOPE_MEANINGS,
        initial=DEFAULT_SCOPES,
        widget=forms.CheckboxSelectMultiple,
    )

    def clean_name(self) -> str:
        # Also what keeps a reload of the next page from making a second token.
        if Token.objects.filter(name=(name := self.cleaned_data["name"]), revoked_at=None).exists():
            raise forms.ValidationError(
                _("A token has this name already; revoke it, or choose another name.")
            )
        return name


@admin.register(Token)
class TokenAdmin(PageAdmin):
    menu_order = 70
    can_add = True
    card_template = "web/token_card.html"
    ordering = [F("revoked_at").desc(nulls_first=True), "-pk"]
    empty_text = _("A token lets a script or an MCP client use cc-bridge. Add one for each.")

    def get_urls(self) -> list[URLPattern]:
        return [self.action_route("<int:pk>/revoke/", self.revoke, "revoke"), *super().get_urls()]

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        form = TokenForm(posted(request))
        if form.is_valid():
            with refusal_on_form(form):
                secret = create_token(**form.cleaned_data, by=OWNER)
                shown = {"secret": secret, "base_url": settings.BASE_URL}
                page = self.page(request, "web/token_made.html", title=form.cleaned_data["name"], **shown)
                return has_acted(page)
        return self.page(request, "web/token_add.html", title=_("New token"), form=form)

    def show(self, request: HttpRequest, item: Token) -> HttpResponse:
        meanings = [text for scope, text in SCOPE_MEANINGS.items() if scope in item.scopes]
        return self.page(request, "web/token.html", title=item.name, token=item, meanings=meanings)

    def revoke(self, request: HttpRequest, pk: int) -> HttpResponse:
        revoke_token(token=self.item(request, pk), by=OWNER)
        messages.success(request, _("The token no longer works."))
        return self.go_to("changelist")
