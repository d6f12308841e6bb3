"""Makes waveforms and phone-playable copies of audio and video, as a background task."""

import logging
from typing import BinaryIO

from django.db.models import QuerySet

from artifacts import ffmpeg, store
from artifacts.kinds import ArtifactKind
from artifacts.models import Artifact
from artifacts.problems import Unservable
from ccbridge.core import machines
from ccbridge.core.atomic_files import replacing_by_path
from ccbridge.core.text import storable

logger = logging.getLogger(__name__)

TRIES = 2
"""The second try is only for a background task that was killed. A failure is final."""
LARGE_BYTES = 10 * 1024**2

# Below these a copy would be little smaller. They are also more than a copy takes.
_PREVIEW_BYTES_PER_SECOND = {ArtifactKind.AUDIO: 340_000 / 8, ArtifactKind.VIDEO: 3_500_000 / 8}
# What every phone plays: by the type we send, the container and the audio codecs ("" is no sound).
_PLAYABLE = {
    "audio/wav": ("wav", {"pcm_u8", "pcm_s16le", "pcm_s24le"}),
    "audio/mpeg": ("mp3", {"mp3"}),
    "audio/mp4": ("mov", {"aac"}),
    "video/mp4": ("mov", {"aac", ""}),
}


def any_preview_due() -> bool:
    return _due().exists() and ffmpeg.is_installed()


def make_previews() -> None:
    # Asked anew each time, so that a take which has just arrived goes before the rest of a long list.
    while ffmpeg.is_installed() and (artifact := _due().order_by("kind", "-run_id", "pk").first()):
        row = Artifact.objects.filter(pk=artifact.pk)
        row.update(preview_tries_left=artifact.preview_tries_left - 1, preview_error="It was interrupted.")
        row.update(preview_tries_left=0, preview_error=storable(_try_previews(artifact)))


def _due() -> QuerySet[Artifact]:
    return Artifact.objects.filter(machines.here("job__machine"), preview_tries_left__gt=0)


def _try_previews(artifact: Artifact) -> str:
    """Makes the previews and returns the error message, which is empty on success."""
    try:
        with artifact.open() as file:
            _make(artifact, file)
    except (ffmpeg.FfmpegError, Unservable, OSError) as error:
        logger.warning("No preview of artifact %s: %s", artifact.pk, error)
        return str(error)
    return ""


def _make(artifact: Artifact, file: BinaryIO) -> None:
    _require_unchanged(artifact)
    media = ffmpeg.probe(file)
    if artifact.kind == ArtifactKind.AUDIO and not artifact.has_waveform:
        with replacing_by_path(artifact.waveform_path) as draft:
            ffmpeg.draw_waveform(file, draft, media.seconds)
            _require_unchanged(artifact)
    if not artifact.has_preview and (_is_large(artifact, media) or not _is_playable(artifact, media)):
        if not store.has_room_for(
            int(media.seconds * _PREVIEW_BYTES_PER_SECOND[ArtifactKind(artifact.kind)])
        ):
            raise ffmpeg.FfmpegError("The disk is too full for a phone-sized copy.")
        convert = ffmpeg.convert_audio if artifact.kind == ArtifactKind.AUDIO else ffmpeg.convert_video
        with replacing_by_path(artifact.preview_path) as draft:
            convert(file, draft)
            _require_unchanged(artifact)


def _require_unchanged(artifact: Artifact) -> None:
    if artifact.has_changed():
        raise ffmpeg.FfmpegError("The file has changed since it was listed.")


def _is_large(artifact: Artifact, media: ffmpeg.Media) -> bool:
    return (artifact.size or 0) > max(
        LARGE_BYTES, media.seconds * _PREVIEW_BYTES_PER_SECOND[ArtifactKind(artifact.kind)]
    )


def _is_playable(artifact: Artifact, media: ffmpeg.Media) -> bool:
    container, audio_codecs = _PLAYABLE.get(artifact.media_type, ("", set()))
    picture = not media.video_codec or (media.video_codec, media.pixel_format) == ("h264", "yuv420p")
    return media.container == container and media.audio_codec in audio_codecs and picture
