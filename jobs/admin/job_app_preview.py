"""Shows a job's app preview on its page, and opens it."""

from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from ccbridge.core.actors import OWNER
from ccbridge.core.errors import Refusal
from ccbridge.ui.actions import done, refused
from jobs.app_previews import service

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@require_POST
def open_app_preview(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        _require_reachable(request)
        link = str(service.start_preview(job_id=pk, by=OWNER).url)
    except Refusal as refusal:
        # The job's page shows a failure, with its output.
        return done(request) if refusal.code == "preview_failed" else refused(request, refusal)
    if "HX-Request" in request.headers:
        return HttpResponseClientRedirect(link)
    # Not a redirect, which the content security policy forbids a form to follow to another origin.
    response = render(request, "app_previews/notice.html", {"text": _("The preview is starting…")})
    response["Refresh"] = f"0; url={link}"
    return response


def _require_reachable(request: HttpRequest) -> None:
    """Refuses to send a browser on another device to an address that only this machine can open."""
    is_remote = urlsplit(f"//{request.get_host()}").hostname not in _LOOPBACK
    if is_remote and urlsplit(settings.PREVIEW_URL).hostname in _LOOPBACK:
        detail = _(
            "Previews need an address that this device can reach; set CCBRIDGE_PREVIEW_PORT and "
            "CCBRIDGE_PREVIEW_URL, as docs/previews.md shows."
        )
        raise Refusal("no_preview_url", detail)
