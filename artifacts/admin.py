"""Shows every file that a report has listed."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from artifacts import serving
from artifacts.models import Artifact, ArtifactKind
from ccbridge.core.actors import OWNER
from ccbridge.core.errors import Refusal
from ccbridge.ui.pages import PageAdmin

SHOWN_BYTES = 100_000


@admin.register(Artifact)
class ArtifactAdmin(PageAdmin):
    menu_order = 20
    card_template = "artifacts/artifact_card.html"
    list_filter = ["kind", "job__repo"]
    list_select_related = ["job"]
    search_fields = ["path", "job__title"]
    ordering = ["-pk"]
    empty_text = _("Files that a report lists for you to review appear here.")

    def show(self, request: HttpRequest, item: Artifact) -> HttpResponse:
        problem = item.current_problem()
        takes = Artifact.objects.filter(job_id=item.job_id, location=item.location).exclude(location="")
        return self.page(
            request,
            "artifacts/artifact.html",
            title=item.name,
            artifact=item,
            problem=problem,
            is_outdated=item.is_outdated(
                has_later_take=takes.filter(pk__gt=item.pk).exclude(take=item.take).exists()
            ),
            takes=takes.select_related("run").order_by("-pk")[:30],
            **(_text_excerpt(item) if item.kind == ArtifactKind.TEXT and not problem else {}),
        )


def _text_excerpt(artifact: Artifact) -> dict[str, Any]:
    try:
        with serving.open_content(artifact_id=artifact.pk, by=OWNER) as file:
            return {
                "text": file.read(SHOWN_BYTES).decode("utf-8-sig", "replace"),
                "is_cut": bool(file.read(1)),
            }
    except Refusal as refusal:
        return {"text": refusal.detail}
