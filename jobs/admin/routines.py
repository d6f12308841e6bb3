"""Serves the pages of routines."""

from copy import copy
from typing import Any, cast

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _

from ccbridge.core.actors import OWNER
from ccbridge.core.machines import registry
from ccbridge.ui.actions import act_once
from ccbridge.ui.fields import VERBATIM
from ccbridge.ui.pages import (
    PageAdmin,
    Section,
    posted,
    refusal_as_message,
    refusal_on_form,
    section_contexts,
)
from jobs.admin.job_form import JobOptions
from jobs.models import Attachment, Routine
from jobs.services import routines
from jobs.services.attachments import save_attachment

SHOWN_JOBS = 10
SECTIONS = (
    Section("routine", _("What and when"), ("name", "repo", "brief", "cron", "enabled", "attachments")),
    Section("options", _("Job options"), tuple(JobOptions.base_fields), folded=True),
)


class RoutineForm(forms.ModelForm, JobOptions):
    attachments = forms.ModelMultipleChoiceField(
        Attachment.objects.none(), label=_("Attachments"), required=False, widget=forms.CheckboxSelectMultiple
    )

    class Meta:
        model = Routine
        fields = [name for section in SECTIONS for name in section.names]
        widgets = {"cron": forms.TextInput({**VERBATIM, "class": "mono", "placeholder": "0 7 * * 1-5"})}
        help_texts = {
            "brief": _(
                "Each run is a fresh job, which is handed the last report and the repo's memory file."
            ),
            "cron": _("Minute, hour, day, month and weekday. “0 7 * * 1-5” is 7:00 on weekdays."),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["title"].help_text = _("By default the routine's name.")
        timing = _("Times are in %(zone)s. A run is skipped while the last one is still at work.")
        cron = self.fields["cron"]
        cron.help_text = f"{cron.help_text} {timing % {'zone': registry.shared_time_zone()}}"
        self.initial["depends_on"] = sorted(job.pk for job in self.initial["depends_on"])
        if self.initial["attachments"]:
            cast(forms.ModelChoiceField, self.fields["attachments"]).queryset = self.instance.attachments
        else:
            del self.fields["attachments"]
        for field in self.fields.values():
            field.show_hidden_initial = True  # It tells an edit from a change made elsewhere meanwhile.

    def clean_brief(self) -> str:
        return self.cleaned_data["brief"].replace("\r\n", "\n")

    def clean(self) -> None:
        edited = copy(self.instance)
        for name in self.cleaned_data.keys() - {"depends_on", "attachments"}:
            setattr(edited, name, self.cleaned_data[name])
        for name, sentence in routines.routine_problems(edited).items():
            if name not in self.errors:
                self.add_error(name, sentence)


def _save(request: HttpRequest, form: RoutineForm) -> Routine:
    added = [save_attachment(file=file, by=OWNER) for file in request.FILES.getlist("files")]
    attachments = [each.pk for each in (*form.cleaned_data.get("attachments", ()), *added)]
    depends_on = form.cleaned_data["depends_on"]
    return routines.save_routine(
        routine=form.instance, depends_on=depends_on, attachments=attachments, by=OWNER
    )


@admin.register(Routine)
class RoutineAdmin(PageAdmin):
    menu_order = 40
    can_add = True
    list_select_related = ["repo"]
    card_template = "jobs/records/routine_card.html"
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
        wants_run = bool(item.pk) and "_run" in request.POST
        if wants_run and not form.has_changed() and not request.FILES:
            return self.run_now(request, item.pk)
        if form.is_valid():
            with refusal_on_form(form):
                routine = _save(request, form)
                messages.success(request, _("Saved."))
                return self.run_now(request, item.pk) if wants_run else self.go_to("change", routine.pk)
        if request.FILES:
            form.add_error(None, _("Choose the files to attach again."))
        shown = {"form": form, "sections": section_contexts(form, SECTIONS)}
        if item.pk:
            jobs = item.jobs.defer("brief").order_by("-pk")[:SHOWN_JOBS]
            shown.update(routine=item, next_run=routines.next_runs().get(item.pk), jobs=jobs)
        return self.page(request, "jobs/records/routine.html", title=item.name or _("New routine"), **shown)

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
            request,
            "jobs/records/routine_remove.html",
            title=_("Delete %(name)s?") % {"name": item},
            routine=item,
        )
