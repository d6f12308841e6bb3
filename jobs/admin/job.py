"""Shows jobs in the admin. There is no form for a job's row, because only the services change it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseNotAllowed, HttpResponseRedirect
from django.shortcuts import render
from django.urls import URLPattern, path, reverse
from django.utils.translation import gettext_lazy as _

from ccbridge.core.actors import OWNER, Actor
from ccbridge.core.errors import Refusal
from ccbridge.core.text import shorten
from ccbridge.ui.cards import CardAdmin
from jobs.admin import job_app_preview, job_form, job_views
from jobs.models import Job
from jobs.services import control, deletion, search, seen, unread
from jobs.services.labels import ids_with_label

_FRAGMENTS = {
    "live/": job_views.live,
    "log/": job_views.earlier,
    "log/<int:seq>/": job_views.event,
    "message/<int:message_id>/": job_views.message,
    "turn/<int:number>/": job_views.turn,
    "players/": job_views.players,
    "text/<int:artifact_id>/": job_views.text,
    "files/": job_views.files,
    "outside-files/": job_views.outside_files,
    "diff/": job_views.diff,
    "preview/": job_app_preview.open_app_preview,
}
_CANCEL = {
    "title": _("Cancel these jobs?"),
    "explanation": _("A running job is stopped. Files and commits are kept, and a reply resumes a job."),
    "button": _("Cancel jobs"),
}
_DELETE = {
    "title": _("Delete these jobs?"),
    "explanation": _(
        "Their logs, reports and kept copies of earlier takes go for good. "
        "Your files, branches and commits stay, and so does a workspace that holds unmerged work."
    ),
    "button": _("Delete"),
}


class AttentionFilter(admin.SimpleListFilter):
    title = _("show")
    parameter_name = "show"

    def lookups(self, request: HttpRequest, model_admin: admin.ModelAdmin) -> list[tuple[str, Any]]:
        return [
            ("unread", _("unread")),
            ("reports", _("unread reports")),
            ("unmerged", _("not merged yet")),
            ("asking", _("with an open question")),
            ("stuck", _("waiting on a failed job")),
        ]

    def queryset(self, request: HttpRequest, queryset: Any) -> QuerySet[Job]:
        narrowed = {
            "unread": partial(queryset.filter, unread=True),
            "reports": queryset.unread_reports,
            "unmerged": partial(queryset.filter, has_unmerged_commits=True),
            "asking": queryset.asking,
            "stuck": queryset.behind_failure,
        }
        return narrowed.get(self.value() or "", queryset.all)()


class LabelFilter(admin.SimpleListFilter):
    """Appears only once a label on a job's page has been tapped."""

    title = _("labels")
    parameter_name = "label"

    def lookups(self, request: HttpRequest, model_admin: admin.ModelAdmin) -> list[tuple[str, Any]]:
        return [(label, label)] if (label := self.value()) else []

    def queryset(self, request: HttpRequest, queryset: QuerySet[Job]) -> QuerySet[Job]:
        return queryset.filter(pk__in=ids_with_label(queryset, self.value() or ""))


@admin.register(Job)
class JobAdmin(CardAdmin):
    card_template = "jobs/card.html"
    empty_text = _("No jobs yet. Write a brief under New job, or send one from your chat.")
    in_menu = False
    list_display = ["title"]
    list_filter = ["status", "repo", AttentionFilter, LabelFilter]
    ordering = ["-pk"]
    search_fields = ["words__text"]
    search_help_text = _("Words, repo or #number")
    actions = ["mark_read", "cancel_selected", "delete_selected"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Job]:
        return Job.objects.for_cards().order_by("-pk")

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Job], search_term: str
    ) -> tuple[QuerySet[Job], bool]:
        return search.search_jobs(queryset, search_term), False

    def get_urls(self) -> list[URLPattern]:
        fragments = [
            path(f"<int:pk>/{route}", self.admin_site.admin_view(view), name=f"jobs_job_{view.__name__}")
            for route, view in _FRAGMENTS.items()
        ]
        return [*fragments, *super().get_urls()]

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        return job_form.new_job(request, self.admin_site.each_context(request))

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        if request.method not in ("GET", "HEAD"):
            return HttpResponseNotAllowed(["GET", "HEAD"])
        return job_views.page(request, _job(object_id), self.admin_site.each_context(request))

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        asking = self._confirmed(request, [_job(object_id)], partial(_delete, request), _DELETE)
        return asking or HttpResponseRedirect(reverse("admin:jobs_job_changelist"))

    @admin.action(description=_("Mark as read"))
    def mark_read(self, request: HttpRequest, queryset: QuerySet[Job]) -> None:
        unread.mark_read(job_ids=queryset.values_list("pk", flat=True), by=OWNER)

    @admin.action(description=_("Cancel jobs"))
    def cancel_selected(self, request: HttpRequest, queryset: QuerySet[Job]) -> HttpResponse | None:
        return self._confirmed(request, list(queryset), control.cancel_job, _CANCEL)

    @admin.action(description=_("Delete"))
    def delete_selected(self, request: HttpRequest, queryset: QuerySet[Job]) -> HttpResponse | None:
        return self._confirmed(request, list(queryset), partial(_delete, request), _DELETE)

    def _confirmed(
        self, request: HttpRequest, jobs: list[Job], service: Callable[..., object], words: dict[str, Any]
    ) -> HttpResponse | None:
        """Returns the confirmation page or, once confirmed, calls `service` for each job and returns None."""
        if not request.POST.get("post"):
            context = {**self.admin_site.each_context(request), **words, "jobs": jobs, "opts": self.opts}
            return render(request, "jobs/confirm.html", context)
        versions = {version.partition(":")[0]: version for version in request.POST.getlist("seen")}
        for job in jobs:
            try:
                seen.require_version(versions.get(str(job.pk), ""))
                service(job_id=job.pk, by=OWNER)
            except Refusal as refusal:
                messages.error(request, f"{shorten(str(job), 40)}: {refusal.detail}")
        return None


def _delete(request: HttpRequest, *, job_id: int, by: Actor) -> None:
    for kept in deletion.delete_job(job_id=job_id, by=by):
        names = {"folder": kept.folder, "reasons": "; ".join(kept.reasons)}
        messages.warning(request, _("%(folder)s was kept: %(reasons)s.") % names)


def _job(object_id: str) -> Job:
    if not object_id.isdecimal() or len(object_id) > 18:
        raise Http404
    return job_views.find_job(int(object_id))
