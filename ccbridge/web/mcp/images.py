"""Shrinks an image to what a chat can take."""

import io
from typing import BinaryIO

from PIL import Image, ImageOps

# In base64 this stays under the 150,000 characters that claude.ai takes from a tool.
MAX_IMAGE_BYTES = 100_000
MAX_PIXELS = 64_000_000
_EDGES = (1568, 1280, 1024, 768, 512, 256)
_CHAT_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_OTHER_FORMATS = ("AVIF", "BMP", "ICO")


def for_chat(file: BinaryIO, size: int) -> tuple[bytes, str] | None:
    """Returns the image's bytes and media type, or None if it cannot be shown."""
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
