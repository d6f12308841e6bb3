"""Maps each button on the inbox and the job page to a service. `pk` is the row that it acts on."""

from collections.abc import Callable
from urllib.parse import unquote

from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal
from ccbridge.ui.actions import act_once, done, posted_text, refused
from jobs import merging
from jobs.app_previews.service import stop_preview
from jobs.merging.pull_requests import opening
from jobs.queue import holds
from jobs.services import control, decisions, files, pull_request_feedback, replies, seen, unread
from jobs.services.attachments import save_attachment

Action = Callable[[HttpRequest, int, Actor], object]


def _seen(request: HttpRequest) -> str:
    """Returns the version of the job that the page showed."""
    return posted_text(request, "seen")


def _reply(request: HttpRequest, pk: int, by: Actor) -> None:
    saved = [save_attachment(file=file, by=by).pk for file in request.FILES.getlist("files")]
    text, keep_open = posted_text(request, "text"), "keep_open" in request.POST
    replies.reply(
        job_id=pk,
        text=text,
        attachments=saved,
        inputs=posted_text(request, "inputs").split("\n") if "inputs" in request.POST else None,
        keep_open=keep_open,
        model=posted_text(request, "model"),
        effort=posted_text(request, "effort"),
        may_accept_plan=False,
        expect_version=_seen(request),
        by=by,
    )


def _plan(request: HttpRequest, pk: int, by: Actor) -> None:
    text, go_ahead = posted_text(request, "text"), "go_ahead" in request.POST
    replies.decide_plan(job_id=pk, go_ahead=go_ahead, text=text, expect_version=_seen(request), by=by)


def _answer(request: HttpRequest, pk: int, by: Actor) -> None:
    decline, remember = "decline" in request.POST, "remember" in request.POST
    text = posted_text(request, "text")
    decisions.answer_decision(
        decision_id=pk,
        text=text,
        decline=decline,
        remember=remember,
        expect_version=posted_text(request, "version"),
        may_accept_plan=False,
        by=by,
    )


def _ids(request: HttpRequest, name: str) -> list[int]:
    return [int(each) for each in request.POST.getlist(name) if each.isdecimal() and len(each) < 19]


def _allow_all(request: HttpRequest, pk: int, by: Actor) -> None:
    decisions.allow_all_and_continue(job_id=pk, among=_ids(request, "denial"), by=by)


def _accept(request: HttpRequest, pk: int, by: Actor) -> None:
    on_screen = _ids(request, "decision")
    versions = dict(zip(on_screen, request.POST.getlist("version"), strict=False))
    decisions.accept_recommendations(
        job_id=pk, among=on_screen, versions=versions, may_accept_plan=False, by=by
    )


def _close(request: HttpRequest, pk: int, by: Actor) -> None:
    control.close_job(job_id=pk, may_accept_plan=False, expect_version=_seen(request), by=by)


def _cancel(request: HttpRequest, pk: int, by: Actor) -> None:
    only_if_active = "only_if_active" in request.POST
    control.cancel_job(job_id=pk, only_if_active=only_if_active, expect_version=_seen(request), by=by)


def _merge(request: HttpRequest, pk: int, by: Actor) -> None:
    merging.merge_job(job_id=pk, expect_head=posted_text(request, "expect_head") or None, wait=0, by=by)


def _open_pull_request(request: HttpRequest, pk: int, by: Actor) -> None:
    opening.open_pull_request(job_id=pk, expect_head=posted_text(request, "expect_head") or None, by=by)


def _send_feedback(request: HttpRequest, pk: int, by: Actor) -> None:
    pull_request_feedback.send_feedback(job_id=pk, keys=request.POST.getlist("key"), by=by)


def _dismiss_feedback(request: HttpRequest, pk: int, by: Actor) -> None:
    pull_request_feedback.dismiss_feedback(job_id=pk, keys=request.POST.getlist("key"), by=by)


def _revert(request: HttpRequest, pk: int, by: Actor) -> None:
    merging.revert_job(job_id=pk, restore_files="restore_files" in request.POST, by=by)


def _restore_file(request: HttpRequest, pk: int, by: Actor) -> None:
    path = unquote(posted_text(request, "path"))  # It is quoted, since a form would change its line breaks.
    version = posted_text(request, "version")[:18]
    files.restore_file(job_id=pk, path=path, version=int(version) if version.isdecimal() else None, by=by)


def _dismiss(request: HttpRequest, pk: int, by: Actor) -> None:
    unread.dismiss_failures(fail_type=posted_text(request, "cause"), up_to_job=pk, by=by)


ACTIONS: dict[str, Action] = {
    "reply": _reply,
    "plan": _plan,
    "answer": _answer,
    "accept": _accept,
    "allow-all": _allow_all,
    "merge": _merge,
    "pull-request": _open_pull_request,
    "send-feedback": _send_feedback,
    "dismiss-feedback": _dismiss_feedback,
    "dismiss": _dismiss,
    "close": _close,
    "cancel": _cancel,
    "run-anyway": lambda request, pk, by: control.run_anyway(job_id=pk, by=by),
    "revert": _revert,
    "restore-file": _restore_file,
    "restore-artifact": lambda request, pk, by: files.restore_artifact(artifact_id=pk, by=by),
    "stop-preview": lambda request, pk, by: stop_preview(job_id=pk, by=by),
    "allow": lambda request, pk, by: decisions.allow_and_continue(denial_id=pk, by=by),
    "retry-push": lambda request, pk, by: merging.retry_push(push_id=pk, by=by),
    "pause": lambda request, pk, by: holds.pause_queue(by=by),
    "resume": lambda request, pk, by: holds.resume_queue(by=by),
    "try-now": lambda request, pk, by: holds.try_now(by=by),
}


@require_POST
def perform(request: HttpRequest, name: str, pk: int) -> HttpResponse:
    if name not in ACTIONS:
        raise Http404

    def act(by: Actor) -> int:
        if name != "reply":  # The owner's words still go to a job that has moved on.
            seen.require_version(_seen(request))
        ACTIONS[name](request, pk, by)
        return pk  # A stored response cannot be None.

    try:
        act_once(request, act)
    except Refusal as refusal:
        return refused(request, refusal)
    return done(request)
