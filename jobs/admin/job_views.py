"""Serves the job page and the fragments that it fetches later."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from artifacts.serving import open_content
from ccbridge.core.actors import OWNER
from ccbridge.core.errors import Refusal
from ccbridge.core.language import translated
from ccbridge.ui.actions import refusal_response
from jobs.admin import job_log
from jobs.admin.job_files import OutsideFiles
from jobs.admin.job_page import PAGE_FILES, JobPage
from jobs.admin.job_players import PAGE_PLAYERS, Playlist
from jobs.admin.job_turns import Conversation, TurnReport
from jobs.models import Job
from jobs.services import unread

TEXT_BYTES = 64 * 1024
View = Callable[..., HttpResponse]


def find_job(pk: int) -> Job:
    return get_object_or_404(Job.objects.select_related("repo").defer("brief"), pk=pk)


def page(request: HttpRequest, job: Job, site_context: dict[str, Any]) -> HttpResponse:
    context = {**site_context, **_job_context(job), "lines": job_log.first_shown(job), "title": job.title}
    return render(request, "jobs/page.html", context)


def _job_context(job: Job) -> dict[str, Any]:
    unread.note_shown(job=job, by=OWNER)
    shown = JobPage(job)
    # The stamp is taken before anything is drawn, so that what changes meanwhile comes with the next poll.
    return {"job": job, "page": shown, "stamp": f"{shown.status_stamp}.{shown.result_stamp}"}


def fragment_view(view: View) -> View:
    @wraps(view)
    @require_safe
    def with_job(request: HttpRequest, pk: int, **arguments: int) -> HttpResponse:
        try:
            return view(request, find_job(pk), **arguments)
        except Refusal as refusal:
            return refusal_response(refusal)

    return with_job


@fragment_view
def live(request: HttpRequest, job: Job) -> HttpResponse:
    """Returns what has changed since the page's `stamp` and its last event, `after`."""
    context, known = _job_context(job), request.GET.get("stamp", "")
    lines = job_log.after(job, _number(request, "after"))
    if known == context["stamp"] and not lines:
        return HttpResponse(status=204)
    result_changed = known.partition(".")[2] != context["page"].result_stamp
    return render(request, "jobs/live.html", {**context, "lines": lines, "result_changed": result_changed})


@fragment_view
def earlier(request: HttpRequest, job: Job) -> HttpResponse:
    lines = job_log.before(job, _number(request, "before"))
    return render(request, "jobs/lines.html", {"job": job, "lines": lines})


@fragment_view
def event(request: HttpRequest, job: Job, seq: int) -> HttpResponse:
    whole = get_object_or_404(job.events, seq=seq)
    text = translated(whole.text, whole.data.get("translations"))
    return render(request, "jobs/full_text.html", {"text": text, "kind": whole.kind})


@fragment_view
def message(request: HttpRequest, job: Job, message_id: int) -> HttpResponse:
    text = get_object_or_404(job.messages, pk=message_id).text
    return render(request, "jobs/full_text.html", {"text": text, "kind": "owner"})


@fragment_view
def turn(request: HttpRequest, job: Job, number: int) -> HttpResponse:
    found = next((each for each in Conversation(job).turns if each.run.number == number), None)
    if found is None:
        raise Http404
    report = TurnReport.of(found.run, artifacts=found.run.artifacts.all())
    context = {"job": job, "turn": found, "report": report, "folded": True, **_players(job, number, 0)}
    return render(request, "jobs/turn.html", context)


@fragment_view
def players(request: HttpRequest, job: Job) -> HttpResponse:
    context = _players(job, _number(request, "turn"), _number(request, "start"))
    return render(request, "jobs/players.html", {"job": job, **context})


def _players(job: Job, number: int, start: int) -> dict[str, Any]:
    """Returns the players of turn `number` or, if that is 0, of the latest take of each file."""
    playlist, end = Playlist(job), start + PAGE_PLAYERS
    artifacts = playlist.of_turn(number) if number else playlist.latest()
    more = end if len(artifacts) > end else None
    return {"players": playlist.players(artifacts[start:end]), "more": more, "number": number}


@fragment_view
def text(request: HttpRequest, job: Job, artifact_id: int) -> HttpResponse:
    with open_content(artifact_id=get_object_or_404(job.artifacts, pk=artifact_id).pk, by=OWNER) as file:
        data = file.read(TEXT_BYTES + 1)
    context = {"text": data[:TEXT_BYTES].decode("utf-8-sig", "replace"), "is_cut": len(data) > TEXT_BYTES}
    return render(request, "jobs/full_text.html", context)


@fragment_view
def files(request: HttpRequest, job: Job) -> HttpResponse:
    changes, start = job.workspace().changes(), _number(request, "start")
    end = start + PAGE_FILES
    context = {"job": job, "changes": changes[start:end], "more": end if len(changes) > end else None}
    return render(request, "jobs/files.html", context)


@fragment_view
def outside_files(request: HttpRequest, job: Job) -> HttpResponse:
    context = {"job": job, "files": OutsideFiles(job, _number(request, "start"))}
    return render(request, "jobs/outside_file_rows.html", context)


@fragment_view
def diff(request: HttpRequest, job: Job) -> HttpResponse:
    from jobs.admin.job_diff import diff_page  # Pygments stays out of memory until a diff is opened.

    workspace, path = job.workspace(), request.GET.get("path")
    change = next((each for each in workspace.changes() if each.path == path), None)
    if change is None:
        raise Http404
    shown = diff_page(change.path, workspace.patch(change), _number(request, "start"))
    return render(request, "jobs/diff.html", {"job": job, "change": change, "diff": shown})


def _number(request: HttpRequest, name: str) -> int:
    with suppress(ValueError):
        return min(max(int(request.GET.get(name, "")), 0), 2**31 - 1)
    return 0
