"""Serves an artifact's bytes to a browser, the REST API and the MCP tools."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from asgiref.sync import async_to_sync
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.cache import get_conditional_response
from django.utils.http import content_disposition_header
from django.utils.translation import get_language
from django.utils.translation import gettext as _
from starlette.types import Message

from artifacts.asgi import SCOPE_KEY, PendingFile, RelayedFile
from artifacts.kinds import ArtifactKind, kind_of, media_type_of
from artifacts.models import Artifact
from artifacts.problems import Unservable
from artifacts.safe_open import fingerprint
from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal, find, invalid, not_found
from ccbridge.core.machines import files
from ccbridge.core.unicode_paths import nfc

_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
# A browser's own player fetches the file again, which takes our cookie. No script runs under this either.
_PLAYER_POLICY = "sandbox allow-same-origin; default-src 'none'; media-src 'self'; frame-ancestors 'none'"
_ASKED = ("Range", "If-Range", "If-None-Match", "If-Modified-Since")
_PASSED_ON = (
    *("Content-Type", "Content-Length", "Content-Range", "Content-Disposition", "Accept-Ranges", "ETag"),
    *("Last-Modified", "Cache-Control", "Content-Security-Policy", "X-Content-Type-Options"),
)
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def open_content(*, artifact_id: int, by: Actor) -> BinaryIO:
    """Opens the file as it was reported. The caller closes it."""
    by.require("read")
    return _open(find(Artifact.objects.all(), artifact_id))


def content_response(
    request: HttpRequest, *, artifact_id: int, variant: str = "original", download: bool = False, by: Actor
) -> HttpResponseBase:
    """Answers a GET or a HEAD. `variant` is original, preview or waveform."""
    by.require("read")
    artifact = find(Artifact.objects.all(), artifact_id)
    if not artifact.is_here:
        wanted = {
            "kind": "artifact",
            "artifact_id": artifact_id,
            "variant": variant[:20],
            "download": download,
        }
        return relayed_response(request, artifact.job.machine, wanted)
    return file_response(request, *_open_variant(artifact, variant), download=download)


def relayed_response(request: HttpRequest, machine: str, wanted: files.FileName) -> HttpResponseBase:
    """Answers with a file of another machine, which handles the range and the caching."""
    asked = {name: request.headers[name] for name in _ASKED if name in request.headers}
    answer = files.fetch(
        machine, wanted, request.method or "GET", {**asked, "Accept-Language": get_language() or "en"}
    )
    headers = {name: answer.headers[name] for name in _PASSED_ON if name in answer.headers}
    request.scope[SCOPE_KEY].append(RelayedFile(answer, headers))  # type: ignore[attr-defined]
    return HttpResponse()


def file_response(request: HttpRequest, file: BinaryIO, name: str, *, download: bool) -> HttpResponseBase:
    """Answers a GET or a HEAD with an open file, which it closes."""
    pending = PendingFile(file, _headers(file, name, download))
    modified = int(os.fstat(file.fileno()).st_mtime)
    if unchanged := get_conditional_response(request, pending.headers["ETag"], modified):
        file.close()
        # A browser takes these over for its cached copy, so the page's own policy must not land here.
        for header in ("ETag", "Cache-Control", "Content-Security-Policy"):
            unchanged[header] = pending.headers[header]
        return unchanged
    pending_files = getattr(request, "scope", {}).get(SCOPE_KEY)
    if pending_files is None:
        return _respond_without_wrapper(request, pending)
    pending_files.append(pending)
    return HttpResponse(headers=pending.headers)


def _open(artifact: Artifact) -> BinaryIO:
    try:
        return artifact.open()
    except Unservable as refusal:
        raise Refusal("not_served", _(refusal.problem), status=404) from refusal


def _open_variant(artifact: Artifact, variant: str) -> tuple[BinaryIO, str]:
    made = {"preview": artifact.preview_path, "waveform": artifact.waveform_path}
    if variant == "original":
        return _open(artifact), artifact.name
    if variant not in made:
        raise invalid(_("There is no such variant; choose original, preview or waveform."))
    _open(artifact).close()  # What may not be served has no preview either.
    return _open_preview(made[variant]), f"{PurePosixPath(artifact.name).stem}.{made[variant].name}"


def _open_preview(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except FileNotFoundError:
        raise not_found(_("This file has no such preview; use the original.")) from None


def _headers(file: BinaryIO, name: str, download: bool) -> dict[str, str]:
    kind = kind_of(name)
    disposition = content_disposition_header(
        download or kind == ArtifactKind.FILE, _CONTROL.sub("_", nfc(name))
    )
    return {
        "Content-Type": media_type_of(name) + ("; charset=utf-8" if kind == ArtifactKind.TEXT else ""),
        "Content-Disposition": disposition or "attachment",
        "Content-Security-Policy": _PLAYER_POLICY
        if kind in (ArtifactKind.AUDIO, ArtifactKind.VIDEO)
        else _POLICY,
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, no-cache, no-transform",
        "ETag": f'"{fingerprint(file)}"',
    }


def _respond_without_wrapper(request: HttpRequest, pending: PendingFile) -> HttpResponseBase:
    """Streams the file under WSGI and Django's test client. Starlette still sets status and headers."""
    status, headers = _head_response(request, pending)
    if status >= 400:
        headers["content-length"] = "0"
    first = re.match(r"bytes (\d+)", headers.get("content-range", ""))
    length = 0 if request.method == "HEAD" else int(headers["content-length"])
    body = _FileRange(pending.file, int(first[1]) if first else 0, length)
    return StreamingHttpResponse(body, status=status, headers=headers)


def _head_response(request: HttpRequest, pending: PendingFile) -> tuple[int, dict[str, str]]:
    # Several ranges at once get the whole file, as HTTP allows.
    names = () if "," in request.headers.get("range", "") else ("range", "if-range")
    asked = [(name.encode(), request.headers[name].encode()) for name in names if name in request.headers]
    sent: list[Message] = []

    async def receive() -> Message:
        return {"type": "http.request"}

    async def send(message: Message) -> None:
        sent.append(message)

    scope = {"type": "http", "method": "HEAD", "headers": asked}
    async_to_sync(pending.response().__call__)(scope, receive, send)
    return sent[0]["status"], {name.decode(): value.decode() for name, value in sent[0]["headers"]}


class _FileRange:
    """Iterates over a byte range of an open file, which Django closes with the response."""

    def __init__(self, file: BinaryIO, start: int, length: int) -> None:
        file.seek(start)
        self._file = file
        self._left = length

    def __iter__(self) -> Iterator[bytes]:
        while chunk := self._file.read(min(self._left, 512 * 1024)):
            self._left -= len(chunk)
            yield chunk

    def close(self) -> None:
        self._file.close()
