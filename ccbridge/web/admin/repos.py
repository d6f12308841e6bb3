"""Serves a repo's pages. They are here, above both apps, because they also start, push and delete jobs."""

import os
from typing import Any

from django.contrib import admin, messages
from django.db.models import Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _

from ccbridge.core import machines
from ccbridge.core.actors import OWNER, Actor
from ccbridge.core.errors import Refusal, invalid
from ccbridge.core.machines import registry
from ccbridge.ui.actions import act_once, posted_text
from ccbridge.ui.pages import PageAdmin, posted, refusal_as_message, refusal_on_form, section_contexts
from jobs.human_queue import queue_file_problem
from jobs.merging import retry_push
from jobs.models import DecisionKind, DecisionStatus, Push
from jobs.services.deletion import delete_repo
from jobs.services.repo_files import search_repo
from jobs.services.submit import submit_job
from repos import config
from repos.admin.forms import SettingsForm
from repos.admin.layout import SECTIONS
from repos.config.problems import normalize
from repos.detection import hidden_toolchains
from repos.models import Mode, Repo
from repos.services import claude_md
from repos.services.dry_run import try_command
from repos.services.grants import grant_toolchains
from repos.settings import RepoSettings, settings_of

SHOWN_GRANTS = 100
SHOWN_MATCHES = 50


@admin.register(Repo)
class RepoAdmin(PageAdmin):
    menu_order = 30
    can_add = True
    change_list_template = "repos/repos.html"
    list_display = ["name", "mode_in_effect", "machine_among_several"]
    card_template = "repos/repo_card.html"
    empty_text = _("A repo is a folder that jobs may work in. Add your first.")

    @admin.display(description=_("mode"))
    def mode_in_effect(self, repo: Repo) -> Any:
        return Mode(settings_of(repo).mode).label

    @admin.display(description=_("machine"), empty_value="")
    def machine_among_several(self, repo: Repo) -> str:
        return repo.machine if registry.are_several() else ""

    def get_urls(self) -> list[URLPattern]:
        return [
            self.action_route("<int:pk>/try/", self.try_command, "try"),
            self.action_route("<int:pk>/claude-md/", self.start_claude_md, "claude_md"),
            self.action_route("<int:pk>/toolchains/", self.grant_toolchains, "toolchains"),
            self.action_route("<int:pk>/push/<int:push_id>/", self.push_again, "retry_push"),
            self.route("<int:pk>/search/", self.search_files, "search"),
            *super().get_urls(),
        ]

    def show(self, request: HttpRequest, item: Repo) -> HttpResponse:
        form = SettingsForm(posted(request), item)
        if form.is_valid():
            with refusal_on_form(form):
                _save(request, form.edited)
                return self.go_to("change", form.edited.pk)
        shown = {
            "form": form,
            "sections": section_contexts(form, SECTIONS),
            **(_repo_context(item) if item.pk else {}),
        }
        return self.page(request, "repos/repo.html", title=item.name or _("Add a repo"), **shown)

    def try_command(self, request: HttpRequest, pk: int) -> HttpResponse:
        try:
            repo = _with_unsaved_edits(SettingsForm(request.POST, self.item(request, pk)))
            result = try_command(repo=repo, command=posted_text(request, "command"), by=OWNER)
        except Refusal as refusal:
            return TemplateResponse(request, "ui/outcome.html", {"level": "error", "text": refusal.detail})
        return TemplateResponse(request, "repos/verdict.html", vars(result))

    def search_files(self, request: HttpRequest, pk: int) -> HttpResponse:
        repo, query = self.item(request, pk), request.GET.get("q", "")
        try:
            found = search_repo(repo=repo.name, q=query, limit=SHOWN_MATCHES, by=OWNER)
        except Refusal as refusal:
            return TemplateResponse(request, "ui/outcome.html", {"level": "error", "text": refusal.detail})
        return TemplateResponse(request, "repos/matches.html", vars(found))

    def start_claude_md(self, request: HttpRequest, pk: int) -> HttpResponse:
        repo = self.item(request, pk)

        def submit(by: Actor) -> int:
            brief = claude_md.starter_brief(settings_of(repo))
            return submit_job(repo=repo.name, title=str(_("Write a CLAUDE.md")), brief=brief, by=by).pk

        with refusal_as_message(request):
            return redirect("admin:jobs_job_change", act_once(request, submit))
        return self.go_to("change", pk)

    def grant_toolchains(self, request: HttpRequest, pk: int) -> HttpResponse:
        with refusal_as_message(request):
            grant_toolchains(repo_id=pk, among=request.POST.getlist("folder"), by=OWNER)
            messages.success(request, _("Saved."))
        return self.go_to("change", pk)

    def push_again(self, request: HttpRequest, pk: int, push_id: int) -> HttpResponse:
        with refusal_as_message(request):
            retry_push(push_id=push_id, by=OWNER)
            messages.success(request, _("Pushing again. You are told if it fails."))
        return self.go_to("change", pk)

    def remove(self, request: HttpRequest, item: Repo) -> HttpResponse:
        if request.method == "POST":
            with refusal_as_message(request):
                for kept in delete_repo(repo_id=item.pk, by=OWNER):
                    names = {"folder": kept.folder, "reasons": "; ".join(kept.reasons)}
                    messages.warning(request, _("Kept %(folder)s: %(reasons)s") % names)
                messages.success(request, _("The repo is removed. Its files are where they were."))
                return self.go_to("changelist")
        title = _("Remove %(name)s?") % {"name": item.name}
        return self.page(request, "repos/repo_remove.html", title=title, **_removal_context(item))


def _save(request: HttpRequest, repo: Repo) -> None:
    if "_detect" not in request.POST:
        config.save_repo(repo=repo, by=OWNER)
        messages.success(request, _("Saved."))
        return
    notes = config.save_detected(repo=repo, by=OWNER)
    messages.success(request, _("Saved with the detected settings, which you can change below."))
    for note in notes:
        messages.warning(request, note)


def _with_unsaved_edits(form: SettingsForm) -> Any:
    """Returns the repo with the form's unsaved edits, so that a shape can be tried before it is saved."""
    form.fields["name"].required = form.fields["path"].required = False
    for name, errors in form.errors.items():
        raise invalid(f"{form[name].label}: {errors[0]}" if name in form.fields else str(errors[0]))
    normalize(form.edited)
    return form.edited


def _repo_context(repo: Repo) -> dict[str, Any]:
    if not machines.is_local(repo.machine):  # It is away, or it would be drawing this page.
        return {"repo": repo, "problems": [registry.away(repo.machine).detail]}
    settings = settings_of(repo)
    is_missing = config.checkout_problem(settings)
    latest_pushes = repo.pushes.order_by().values("branch").annotate(last=Max("pk")).values("last")
    return {
        "repo": repo,
        "problems": filter(None, [is_missing, queue_file_problem(repo)]),
        "warnings": config.warnings_of(settings),
        "toolchains": hidden_toolchains(settings),
        "failed_pushes": Push.objects.filter(pk__in=latest_pushes, state=Push.State.FAILED),
        "grants": repo.grants.order_by("-pk")[:SHOWN_GRANTS],
        "claude_md": "" if is_missing or _has_claude_md(settings) else claude_md.template(settings.mode),
        # A staged job does not start without inputs.
        "can_start": settings.mode != Mode.STAGED or bool(settings.inputs),
    }


def _has_claude_md(settings: RepoSettings) -> bool:
    return any(os.path.lexists(settings.path / name) for name in ("CLAUDE.md", ".claude/CLAUDE.md"))


def _removal_context(repo: Repo) -> dict[str, Any]:
    requests = repo.decisions.filter(kind=DecisionKind.REQUEST)
    return {
        "repo": repo,
        "unmerged": repo.jobs.filter(has_unmerged_commits=True).order_by("-pk"),
        "request_count": requests.count(),
        "open_requests": requests.filter(status=DecisionStatus.OPEN),
        "queue_file": settings_of(repo).human_queue,
    }
