"""Tells a file's kind by its extension, from our own table, since the system's differs between machines."""

from pathlib import PurePosixPath

from django.db import models
from django.utils.translation import gettext_lazy as _


class ArtifactKind(models.TextChoices):
    AUDIO = "audio", _("audio")
    VIDEO = "video", _("video")
    IMAGE = "image", _("image")
    TEXT = "text", _("text")
    FILE = "file", _("file")


_EXTENSIONS = {
    "audio/aac": "aac",
    "audio/aiff": "aif aifc aiff",
    "audio/amr": "amr",
    "audio/flac": "flac",
    "audio/mp4": "m4a m4b",
    "audio/mpeg": "mp3",
    "audio/ogg": "oga ogg opus",
    "audio/wav": "bwf rf64 wav wave",
    "audio/webm": "weba",
    "audio/x-caf": "caf",
    "audio/x-matroska": "mka",
    "audio/x-ms-wma": "wma",
    "audio/x-w64": "w64",
    "video/3gpp": "3gp",
    "video/mp2t": "m2ts",
    "video/mp4": "m4v mp4",
    "video/mpeg": "mpeg mpg",
    "video/ogg": "ogv",
    "video/quicktime": "mov",
    "video/webm": "webm",
    "video/x-matroska": "mkv",
    "video/x-ms-wmv": "wmv",
    "video/x-msvideo": "avi",
    "image/avif": "avif",
    "image/bmp": "bmp",
    "image/gif": "gif",
    "image/jpeg": "jpeg jpg",
    "image/png": "apng png",
    "image/svg+xml": "svg",
    "image/webp": "webp",
    "image/x-icon": "ico",
    "application/pdf": "pdf",
    "application/zip": "zip",
    # Pages and scripts too: as plain text they cannot run.
    "text/plain": """
        adoc ass bash c cc cfg cjs conf cpp cs css csv cue diff edl go h hpp htm html ini ipynb java js json
        jsonl jsx kt lock log lrc lua ly m3u m3u8 markdown md mjs ndjson org patch php pl po py r rb rs rst
        scss sh sql srt svelte swift tex text toml ts tsv tsx txt vtt vue xhtml xml yaml yml zsh
        changelog dockerfile license makefile readme
    """,
}
_MEDIA_TYPES = {name: media_type for media_type, names in _EXTENSIONS.items() for name in names.split()}


def media_type_of(name: str) -> str:
    path = PurePosixPath(name.lower())
    whole_name = path.name if path.name in _EXTENSIONS["text/plain"].split() else ""
    return _MEDIA_TYPES.get(path.suffix[1:] or whole_name, "application/octet-stream")


def kind_of(name: str) -> ArtifactKind:
    family = media_type_of(name).partition("/")[0]
    return ArtifactKind(family) if family in ArtifactKind.values else ArtifactKind.FILE
