"""The pages of routines."""

from copy import copy
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ccbridge.core.actors import OWNER
from ccbridge.core.admin_fields import VERBATIM, LinesField, PairsField
from ccbridge.core.admin_pages import (
    PageAdmin,
    Section,
    laid_out,
    posted,
    refusal_as_message,
    refusal_on_form,
)
from ccbridge.core.admin_taps import act_once
from jobs import routines
from jobs.models import Routine

SHOWN_JOBS = 10
SECTIONS = (
    Section("routine", _("What and when"), ("name", "repo", "brief", "cron", "enabled")),
    Section(
        "options",
        _("Job options"),
        ("model", "base_branch", "plan_first", "staged", "inputs", "labels"),
        folded=True,
    ),
)


class RoutineForm(forms.ModelForm):
    inputs = LinesField(
        label=_("Inputs"), required=False, help_text=_("Files, folders or globs that must exist, one a line.")
    )
    labels = PairsField(label=_("Labels"), required=False, help_text=_("name=value, one a line."))

    class Meta:
        model = Routine
        fields = [name for section in SECTIONS for name in section.names]
        widgets = {
            "cron": forms.TextInput({**VERBATIM, "class": "mono", "placeholder": "0 7 * * 1-5"}),
            "model": forms.TextInput(VERBATIM),
            "base_branch": forms.TextInput(VERBATIM),
        }
        help_texts = {
            "brief": _(
                "Each run is a fresh job, which is handed the last report and the repo's memory file."
            ),
            "cron": _("Minute, hour, day, month and weekday. “0 7 * * 1-5” is 7:00 on weekdays."),
            "model": _("Such as sonnet or opus. By default the repo's."),
            "base_branch": _("The branch to start from and merge into."),
            "plan_first": _("Nothing changes until you accept its plan."),
            "staged": _("It sees copies of the inputs, and no repository."),
        }

    def clean_brief(self) -> str:
        return self.cleaned_data["brief"].replace("\r\n", "\n")

    def clean(self) -> None:
        edited = copy(self.instance)
        for name, value in self.cleaned_data.items():
            setattr(edited, name, value)
        for name, sentence in routines.routine_problems(edited).items():
            if name not in self.errors:
                self.add_error(name, sentence)


@admin.register(Routine)
class RoutineAdmin(PageAdmin):
    menu_order = 40
    can_add = True
    list_select_related = ["repo"]
    card_template = "pages/routine_card.html"
    empty_text = _("A routine gives the same brief to a fresh job on a schedule, such as every morning.")

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        cards, due = super().get_changelist_instance(request), routines.next_runs()
        for routine in cards.result_list:
            routine.next_run = due.get(routine.pk)
        return cards

    def get_urls(self) -> list[URLPattern]:
        return [self.action_route("<int:pk>/run/", self.run_now, "run"), *super().get_urls()]

    def show(self, request: HttpRequest, item: Routine) -> HttpResponse:
        form = RoutineForm(posted(request), instance=copy(item))
        if form.is_valid():
            with refusal_on_form(form):
                routine = routines.save_routine(routine=form.instance, by=OWNER)
                messages.success(request, _("Saved."))
                return self.go_to("change", routine.pk)
        shown = {
            "form": form,
            "sections": laid_out(form, SECTIONS),
            "zone": timezone.get_current_timezone_name(),
        }
        if item.pk:
            jobs = item.jobs.defer("brief").order_by("-pk")[:SHOWN_JOBS]
            shown.update(routine=item, next_run=routines.next_runs().get(item.pk), jobs=jobs)
        return self.page(request, "routine", title=item.name or _("New routine"), **shown)

    def run_now(self, request: HttpRequest, pk: int) -> HttpResponse:
        self.item(request, pk)
        with refusal_as_message(request):
            job_id = act_once(request, lambda by: routines.run_routine_now(routine_id=pk, by=by).pk)
            return redirect("admin:jobs_job_change", job_id)
        return self.go_to("change", pk)

    def remove(self, request: HttpRequest, item: Routine) -> HttpResponse:
        if request.method == "POST":
            routines.delete_routine(routine_id=item.pk, by=OWNER)
            messages.success(request, _("The routine is deleted."))
            return self.go_to("changelist")
        return self.page(
            request, "routine_remove", title=_("Delete %(name)s?") % {"name": item}, routine=item
        )
