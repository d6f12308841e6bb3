"""Answers everything on the previews' port. A cookie says which job's app a browser may see."""

from django.conf import settings
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket

from ccbridge.core.language import in_owners_language
from ccbridge.web.preview_proxy import headers
from ccbridge.web.preview_proxy.forwarding import NoAnswer, forward_request, forward_websocket
from jobs.app_previews.admission import LINK_PATH
from jobs.app_previews.process import AppPreview, State
from jobs.app_previews.service import all_previews

_UNCACHED = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}


async def serve_app_preview(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "websocket":
        await _serve_websocket(WebSocket(scope, receive, send))
        return
    request = Request(scope, receive)
    preview = _admitted_to(request)
    with in_owners_language():
        response = _own_response(request, preview)
    if preview and not response:
        response = await _forward(request, send, preview)
    if response:
        await response(scope, receive, send)


async def _serve_websocket(browser: WebSocket) -> None:
    preview = _admitted_to(browser)
    if preview and preview.state == State.RUNNING and not _is_from_elsewhere(browser):
        await forward_websocket(browser, preview.port)
    else:
        await browser.close()


async def _forward(request: Request, send: Send, preview: AppPreview) -> Response | None:
    """Returns a response only if the app gave none."""
    preview.note_use()
    try:
        await forward_request(request, send, preview.port)
    except NoAnswer:
        with in_owners_language():
            return _notice(_("The preview is not answering. This page keeps trying."), 502, retry=True)
    return None


def _own_response(request: Request, preview: AppPreview | None) -> Response | None:
    """Returns our own answer to a request that is not to reach an app."""
    if request.scope["path"].startswith(LINK_PATH):
        return _follow_link(request, preview)
    if not preview:
        return _notice(_("Open the preview from its job's page."), 403)
    # A service worker would outlast its job, and see the links and pages of the next.
    if _is_from_elsewhere(request) or "service-worker" in request.headers:
        return Response(status_code=403, headers=_UNCACHED)
    if preview.state == State.STARTING:
        return _notice(_("The preview is starting…"), 503, retry=True)
    if preview.state == State.FAILED:
        return _notice(preview.failure, 502)
    if preview.state == State.STOPPED:
        return _notice(_("The preview has ended. Open it again from its job's page."), 410)
    return None


def _follow_link(request: Request, current: AppPreview | None) -> Response:
    if request.method != "GET":
        return Response(status_code=405, headers={"Allow": "GET"})
    secret = request.scope["path"].removeprefix(LINK_PATH)
    response = RedirectResponse("/", 303, _UNCACHED)
    for preview in all_previews():
        if cookie := preview.admission.redeem(secret):
            is_secure = request.scope["scheme"] == "https"
            response.set_cookie(headers.COOKIE, cookie, httponly=True, secure=is_secure, samesite="lax")
            return response
    if current and current.admission.issued(secret):
        return response
    return _notice(_("This link is used up. Open the preview from its job's page."), 403)


def _admitted_to(request: HTTPConnection) -> AppPreview | None:
    cookie = request.cookies.get(headers.COOKIE, "")
    return next((preview for preview in all_previews() if preview.admission.accepts(cookie)), None)


def _is_from_elsewhere(request: HTTPConnection) -> bool:
    """Says whether another origin's page sent this. The app cannot tell, since its own is rewritten."""
    if request.headers.get("sec-fetch-site") == "same-origin":  # Its origin may be `null` all the same.
        return False
    origin = request.headers.get("origin")
    return origin is not None and not headers.is_own_address(request, origin)


def _notice(text: str, status: int, *, retry: bool = False) -> Response:
    html = render_to_string("app_previews/notice.html", {"text": text, "back": settings.BASE_URL})
    return HTMLResponse(html, status, {**_UNCACHED, **({"Refresh": "2"} if retry else {})})
