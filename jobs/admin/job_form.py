"""Serves the form for a new job."""

import re
import unicodedata
from contextlib import suppress
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django_htmx.http import HttpResponseClientRedirect

from ccbridge.core.actors import OWNER, Actor
from ccbridge.core.errors import Refusal, invalid
from ccbridge.ui.actions import act_once, posted_text, refusal_response
from ccbridge.ui.fields import VERBATIM, LinesField, PairsField
from jobs.models import Attachment, Job
from jobs.services.attachments import save_attachment
from jobs.services.submit import checked_dependencies, submit_job
from jobs.services.terminal_sessions import list_terminal_sessions
from jobs.transcripts import Transcript
from repos.models import Effort, Mode, Repo


def _line(label: Any, help_text: Any) -> forms.CharField:
    return forms.CharField(label=label, help_text=help_text, required=False, widget=forms.TextInput(VERBATIM))


class JobNumbersField(forms.Field):
    widget = forms.TextInput(VERBATIM)

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(map(str, value)) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[int]:
        words = re.findall(r"[^\s,、#]+", unicodedata.normalize("NFKC", value or ""))
        if not all(word.isdecimal() and len(word) < 19 for word in words):
            raise forms.ValidationError(_("Write job numbers only, such as 12, 15."))
        return [int(word) for word in words]


class JobOptions(forms.Form):
    """Holds the optional arguments of `submit_job`. The routine form uses them too."""

    title = forms.CharField(
        label=_("Title"), help_text=_("By default the brief's first line."), required=False
    )
    plan_first = forms.BooleanField(
        label=_("Plan first"), help_text=_("Nothing changes until you accept its plan."), required=False
    )
    model = _line(_("Model"), _("Such as sonnet or opus. By default the repo's."))
    effort = forms.ChoiceField(
        label=_("Effort"), choices=[("", _("the repo's")), *Effort.choices], required=False
    )
    base_branch = _line(_("Base branch"), _("The branch to start from and merge into."))
    depends_on = JobNumbersField(
        label=_("After jobs"),
        help_text=_("Numbers of jobs that must finish first, such as 12, 15."),
        required=False,
    )
    inputs = LinesField(
        label=_("Inputs"), help_text=_("Files, folders or globs that must exist, one a line."), required=False
    )
    staged = forms.BooleanField(
        label=_("Staged"), help_text=_("It sees copies of the inputs, and no repository."), required=False
    )
    labels = PairsField(label=_("Labels"), help_text=_("name=value, one a line."), required=False)

    def clean_depends_on(self) -> list[int]:
        try:
            return sorted(checked_dependencies(self.cleaned_data["depends_on"]))
        except Refusal as refusal:
            raise forms.ValidationError(refusal.detail) from None


def new_job(request: HttpRequest, site_context: dict[str, Any]) -> HttpResponse:
    if request.method != "POST":
        return _form(
            request, site_context, JobOptions(initial=_options_of(_source(request)), label_suffix="")
        )
    options, in_background = JobOptions(request.POST, label_suffix=""), "HX-Request" in request.headers
    try:
        pk = act_once(request, lambda by: _submit(request, options, by))
    except Refusal as refusal:
        if in_background:  # The form stays on screen, with the files that were chosen.
            return refusal_response(refusal)
        return _form(request, {**site_context, "error": refusal.detail}, options)
    page = reverse("admin:jobs_job_change", args=[pk])
    return HttpResponseClientRedirect(page) if in_background else HttpResponseRedirect(page)


def _submit(request: HttpRequest, options: JobOptions, by: Actor) -> int:
    if not options.is_valid():
        raise invalid("\n".join(f"{field.label}: {error}" for field in options for error in field.errors))
    files = [save_attachment(file=file, by=by).pk for file in request.FILES.getlist("files")]
    files += [attachment.pk for attachment in _attachments_of(_source(request))]
    repo, brief = posted_text(request, "repo"), posted_text(request, "brief")
    fields = {**options.cleaned_data, "from_session": request.POST.get("from_session", "")}
    return submit_job(repo=repo, brief=brief, attachments=files, **fields, by=by).pk


def _source(request: HttpRequest) -> Job | None:
    """Returns the job that the new one is made from, if there is one."""
    number = (request.POST or request.GET).get("from_job", "")
    return Job.objects.filter(pk=int(number)).first() if number.isdecimal() and len(number) < 19 else None


def _options_of(job: Job | None) -> dict[str, Any]:
    if job is None:
        return {}
    names = ("title", "model", "effort", "base_branch", "inputs", "labels")
    return {"staged": job.mode == Mode.STAGED, **{name: getattr(job, name) for name in names}}


def _attachments_of(job: Job | None) -> list[Attachment]:
    brief = job.messages.only("job").first() if job else None
    return list(brief.attachments.all()) if brief else []


def _terminal_sessions(repos: list[str]) -> list[tuple[str, list[Transcript]]]:
    listed = []
    for name in repos:
        with suppress(Refusal):  # A broken claude.env is reported by the job, and a machine may be away.
            if found := list_terminal_sessions(repo=name, by=OWNER):
                listed.append((name, found))
    return listed


def _form(request: HttpRequest, site_context: dict[str, Any], options: JobOptions) -> HttpResponse:
    given, source = request.POST or request.GET, _source(request)
    last_used = Job.objects.order_by("-pk").values_list("repo__name", flat=True).first()
    repos = list(Repo.objects.values_list("name", flat=True))
    context = {
        **site_context,
        "title": _("New job"),
        "repos": repos,
        "sessions": _terminal_sessions(repos),
        "from_session": given.get("from_session", ""),
        "repo": given.get("repo", source.repo.name if source else last_used),
        "brief": given.get("brief", source.brief if source else ""),
        "source": source,
        "attachments": _attachments_of(source),
        "options": options,
    }
    return render(request, "jobs/new.html", context)
