"""Converts an artifact to text or an image that a chat can read."""

import codecs
import os
from dataclasses import dataclass
from typing import Any, BinaryIO

from django.conf import settings
from django.urls import reverse

from artifacts import serving
from artifacts.models import Artifact, ArtifactKind
from artifacts.routing import on_artifacts_machine
from ccbridge.core.actors import Actor
from ccbridge.core.errors import find
from ccbridge.web.mcp import compact


@dataclass(frozen=True)
class ImageResult:
    facts: dict[str, Any]
    data: bytes
    media_type: str


def read(*, artifact_id: int, offset: int, by: Actor) -> dict[str, Any] | ImageResult:
    link = settings.BASE_URL + reverse("admin:artifacts_artifact_change", args=[artifact_id])
    return _read(artifact_id=artifact_id, offset=offset, link=link, by=by)


@on_artifacts_machine
def _read(*, artifact_id: int, offset: int, link: str, by: Actor) -> dict[str, Any] | ImageResult:
    with serving.open_content(artifact_id=artifact_id, by=by) as file:
        artifact = find(Artifact.objects.all(), artifact_id)
        size = os.fstat(file.fileno()).st_size
        facts = {"id": artifact.pk, "path": artifact.path, "kind": artifact.kind, "size": size, "url": link}
        facts |= {"changed": True} if artifact.has_changed() else {}
        if artifact.kind == ArtifactKind.TEXT or artifact.media_type == "image/svg+xml":
            return facts | _text(file, min(offset, size), size)
        if artifact.kind == ArtifactKind.IMAGE:
            from ccbridge.web.mcp import images  # Pillow is large, and seldom needed.

            if image := images.for_chat(file, size):
                return ImageResult(facts, *image)
        return facts | {"note": "It cannot be shown here; give the owner the url."}


def _text(file: BinaryIO, offset: int, size: int) -> dict[str, Any]:
    """Returns a page of text. Offsets are bytes, so the end of a huge log costs no more than its start."""
    file.seek(offset)
    data = file.read(compact.TEXT_PAGE)
    is_last = offset + len(data) >= size
    text, used = codecs.utf_8_decode(data, "replace", is_last)
    return {"text": text.removeprefix("\ufeff"), **({} if is_last else {"next_offset": offset + used})}
