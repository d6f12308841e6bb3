"""Converts an artifact to text or an image that a chat can read."""

import codecs
import io
import os
from dataclasses import dataclass
from typing import Any, BinaryIO

from django.conf import settings
from django.urls import reverse
from PIL import Image, ImageOps

from artifacts import serving
from artifacts.models import Artifact, ArtifactKind
from ccbridge.core.actors import Actor
from ccbridge.core.errors import find
from ccbridge.web.mcp import compact

# In base64 this stays under the 150,000 characters that claude.ai takes from a tool.
MAX_IMAGE_BYTES = 100_000
MAX_PIXELS = 64_000_000
_EDGES = (1568, 1280, 1024, 768, 512, 256)
_CHAT_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_OTHER_FORMATS = ("AVIF", "BMP", "ICO")


@dataclass(frozen=True)
class ImageResult:
    facts: dict[str, Any]
    data: bytes
    media_type: str


def read(*, artifact_id: int, offset: int, by: Actor) -> dict[str, Any] | ImageResult:
    with serving.open_content(artifact_id=artifact_id, by=by) as file:
        artifact = find(Artifact.objects.all(), artifact_id)
        size = os.fstat(file.fileno()).st_size
        link = settings.BASE_URL + reverse("admin:artifacts_artifact_change", args=[artifact.pk])
        facts = {"id": artifact.pk, "path": artifact.path, "kind": artifact.kind, "size": size, "url": link}
        facts |= {"changed": True} if artifact.has_changed() else {}
        if artifact.kind == ArtifactKind.TEXT or artifact.media_type == "image/svg+xml":
            return facts | _text(file, min(offset, size), size)
        if artifact.kind == ArtifactKind.IMAGE and (image := _image(file, size)):
            return ImageResult(facts, *image)
        return facts | {"note": "It cannot be shown here; give the owner the url."}


def _text(file: BinaryIO, offset: int, size: int) -> dict[str, Any]:
    """Returns a page of text. Offsets are bytes, so the end of a huge log costs no more than its start."""
    file.seek(offset)
    data = file.read(compact.TEXT_PAGE)
    is_last = offset + len(data) >= size
    text, used = codecs.utf_8_decode(data, "replace", is_last)
    return {"text": text.removeprefix("\ufeff"), **({} if is_last else {"next_offset": offset + used})}


def _image(file: BinaryIO, size: int) -> tuple[bytes, str] | None:
    try:
        with Image.open(file, formats=_CHAT_FORMATS + _OTHER_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                return None
            if size > MAX_IMAGE_BYTES or image.format not in _CHAT_FORMATS or max(image.size) > _EDGES[0]:
                return _shrunk(image), "image/jpeg"
            image.load()  # A damaged image would fail the chat's whole conversation.
            file.seek(0)
            return file.read(), Image.MIME[image.format]
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None


def _shrunk(image: Image.Image) -> bytes:
    image.thumbnail((_EDGES[0], _EDGES[0]))
    upright = ImageOps.exif_transpose(image).convert("RGBA")
    flat = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
    for edge in _EDGES:
        flat.thumbnail((edge, edge))
        flat.save(jpeg := io.BytesIO(), "JPEG", quality=75)
        if jpeg.tell() <= MAX_IMAGE_BYTES:
            break
    return jpeg.getvalue()
