"""Shows every decision that was put to the owner, and its outcome."""

from django.contrib import admin
from django.db.models import Case, When
from django.http import HttpRequest, HttpResponse
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from ccbridge.ui.pages import PageAdmin
from jobs.models import Decision, DecisionStatus


@admin.register(Decision)
class DecisionAdmin(PageAdmin):
    menu_order = 10
    card_template = "jobs/records/decision_card.html"
    list_filter = ["status", "kind", "repo"]
    list_select_related = ["repo"]
    search_fields = ["title", "body", "answer", "key"]
    ordering = [Case(When(status=DecisionStatus.OPEN, then=0), default=1).asc(), "-pk"]
    empty_text = _("Questions, permissions and requests from jobs appear here, with your answers.")

    def show(self, request: HttpRequest, item: Decision) -> HttpResponse:
        return self.page(
            request, "jobs/records/decision.html", title=capfirst(item.get_kind_display()), decision=item
        )
