"""Defines the REST routes of attachments and notes, which run no Claude Code."""

import hashlib

from django.http.response import HttpResponseBase
from ninja import File, Form, Router, Status, UploadedFile

from artifacts.api import SERVES_FILE
from ccbridge.core import idempotency
from ccbridge.core.api.routes import Request, needs, once
from jobs import merging
from jobs.api.schemas import AttachmentOut, NoteIn, NoteOut
from jobs.services import attachments

router = Router()


@router.post("/attachments", tags=["jobs"], **needs("write", AttachmentOut, 201))
def upload_attachment(request: Request, file: File[UploadedFile], request_id: Form[str] = "") -> Status:
    """Stores a file of up to 500 MB. Pass its `id` in the `attachments` of a job or a reply."""
    saved = idempotency.once(
        lambda by: AttachmentOut.model_validate(attachments.save_attachment(file=file, by=by)).model_dump(),
        by=request.auth,
        route=request.path,
        request_id=request_id,
        body=request_id and [file.name, _digest(file)],
    )
    return Status(201, saved)


@router.get("/attachments/{id}/content", tags=["jobs"], **SERVES_FILE)
def get_attachment_content(request: Request, id: int) -> HttpResponseBase:
    """Returns the file's bytes. Accepts a `Range` header."""
    return attachments.attachment_response(request, attachment_id=id, by=request.auth)


@router.post("/repos/{name}/notes", tags=["repos"], **needs("merge", NoteOut, 201))
def save_note(request: Request, name: str, body: NoteIn) -> Status:
    """Commits `docs/notes/<date>-<title>.md`, and nothing else, to the base branch. Never overwrites."""
    note = once(
        request,
        body,
        lambda by: NoteOut.model_validate(merging.save_note(repo=name, **body.arguments(), by=by)),
    )
    return Status(201, note)


def _digest(file: UploadedFile) -> str:
    digest = hashlib.sha256()
    for chunk in file.chunks():
        digest.update(chunk)
    file.seek(0)
    return digest.hexdigest()
