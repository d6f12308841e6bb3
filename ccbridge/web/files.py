"""Serves artifacts and attachments to the logged-in owner, whose browser has a session and no token."""

from django.http import HttpRequest, HttpResponseBase
from django.views.decorators.http import require_safe

from artifacts.serving import content_response
from ccbridge.core.actors import OWNER
from ccbridge.core.errors import Refusal
from ccbridge.ui.actions import refusal_response
from jobs.services.attachments import attachment_response


@require_safe
def artifact_file(request: HttpRequest, pk: int) -> HttpResponseBase:
    variant, download = request.GET.get("variant", "original"), "download" in request.GET
    try:
        return content_response(request, artifact_id=pk, variant=variant, download=download, by=OWNER)
    except Refusal as refusal:
        return refusal_response(refusal)


@require_safe
def attachment_file(request: HttpRequest, pk: int) -> HttpResponseBase:
    try:
        return attachment_response(request, attachment_id=pk, by=OWNER)
    except Refusal as refusal:
        return refusal_response(refusal)
