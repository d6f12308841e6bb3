from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from ccbridge.core.actors import OWNER
from ccbridge.ui.pages import PageAdmin, posted, refusal_on_form, section_contexts
from repos import config
from repos.admin.forms import SettingsForm
from repos.admin.layout import SECTIONS
from repos.models import Repo, RepoDefaults
from repos.settings import load_defaults


@admin.register(RepoDefaults)
class DefaultsAdmin(PageAdmin):
    """Shows the form in place of the list, since there is only one row."""

    menu_label = _("Repo defaults")
    menu_order = 35

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        form = SettingsForm(posted(request), load_defaults())
        if form.is_valid():
            with refusal_on_form(form):
                config.save_defaults(defaults=form.edited, by=OWNER)
                messages.success(request, _("Saved."))
                for warning in config.named_warnings(Repo.objects.all(), form.edited):
                    messages.warning(request, warning)
                return self.go_to("changelist")
        sections = section_contexts(form, SECTIONS)
        return self.page(request, "repos/defaults.html", title=self.menu_label, form=form, sections=sections)
