"""Sends a file to another machine. Only what a job may serve or be given has a name here."""

import os
from typing import BinaryIO

from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.views.decorators.http import require_safe

from artifacts import serving
from ccbridge.core.actors import BRIDGE
from ccbridge.core.errors import Refusal, find, not_found
from ccbridge.core.language import gettext as _
from ccbridge.core.machines import files
from jobs import lifecycle
from jobs.models import Attachment
from jobs.models.outputs import open_output


@require_safe
def machine_file(request: HttpRequest, token: str) -> HttpResponseBase:
    try:
        return _respond(request, files.read_signature(token))
    except Refusal as refusal:
        return JsonResponse({"code": refusal.code, "detail": refusal.detail}, status=refusal.status)


def _respond(request: HttpRequest, wanted: files.FileName) -> HttpResponseBase:
    if wanted["kind"] == "artifact":
        chosen = {name: wanted[name] for name in ("artifact_id", "variant", "download")}
        return serving.content_response(request, **chosen, by=BRIDGE)
    try:
        file, name = _open(wanted)
    except OSError:
        raise not_found(_("The file is no longer on its machine.")) from None
    mode = os.fstat(file.fileno()).st_mode
    response = serving.file_response(request, file, name, download=False)
    response[files.MODE_HEADER] = mode
    return response


def _open(wanted: files.FileName) -> tuple[BinaryIO, str]:
    if wanted["kind"] == "attachment":
        attachment = find(Attachment.objects.all(), wanted["attachment_id"])
        return attachment.file.open("rb"), attachment.name
    return open_output(lifecycle.get_job(wanted["job_id"]), wanted["name"]), "output"
