"""Runs ffmpeg on a file that a job wrote, whose content cannot be trusted."""

import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from django.conf import settings

from artifacts.safe_open import path_of

PROBE_SECONDS = 60
CONVERT_SECONDS = 3600

# ffmpeg goes by content, not by name. None of these formats can name another file or an address, as a
# playlist (hls, concat, dash) saved as `mix.wav` would.
_FORMATS = "aac,aiff,amr,asf,avi,caf,flac,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav"
_AAC = "-c:a aac -b:a 192k -ac 2 -ar 48000"
_MP4 = "-map_metadata -1 -map_chapters -1 -movflags +faststart -f mp4"
_PHONE_SIZE = (
    "scale='min(1280,iw)':'min(1280,ih)':force_original_aspect_ratio=decrease,"
    "scale='max(2,trunc(iw/2)*2)':'max(2,trunc(ih/2)*2)'"
)
_H264 = f"-vf {_PHONE_SIZE} -c:v libx264 -preset veryfast -crf 25 -maxrate 2500k -bufsize 5M -pix_fmt yuv420p"
_WAVEFORM_SAMPLES = 30_000_000


class FfmpegError(Exception):
    pass


@dataclass(frozen=True)
class Media:
    container: str
    seconds: float
    """The duration is 0 if the file does not state one."""
    audio_codec: str
    video_codec: str
    pixel_format: str


def is_installed() -> bool:
    return bool(_find("ffmpeg") and _find("ffprobe"))


def probe(file: BinaryIO) -> Media:
    entries = (
        "format=format_name,duration:stream=codec_type,codec_name,pix_fmt:stream_disposition=attached_pic"
    )
    found = json.loads(_run("ffprobe", file, ["-of", "json", "-show_entries", entries], PROBE_SECONDS))
    streams = [s for s in found.get("streams", []) if not s.get("disposition", {}).get("attached_pic")]
    first = {stream.get("codec_type"): stream for stream in reversed(streams)}
    return Media(
        container=found["format"]["format_name"].partition(",")[0],
        seconds=float(found["format"].get("duration", 0)),
        audio_codec=first.get("audio", {}).get("codec_name", ""),
        video_codec=first.get("video", {}).get("codec_name", ""),
        pixel_format=first.get("video", {}).get("pix_fmt", ""),
    )


def draw_waveform(file: BinaryIO, target: Path, seconds: float) -> None:
    # The filter holds every sample in memory, so a long recording is thinned out more.
    rate = max(500, min(16000, int(_WAVEFORM_SAMPLES / (seconds or 3600))))
    graph = (
        f"[0:a:0]aformat=sample_fmts=s16:channel_layouts=mono:sample_rates={rate},"
        f"atrim=end_sample={2 * _WAVEFORM_SAMPLES},apad=whole_len=1200,"
        "showwavespic=s=1200x160:colors=0x4a90b8:filter=peak:draw=full"
    )
    _convert(file, f"-filter_complex {graph} -frames:v 1 -update 1 -f image2", target)


def convert_audio(file: BinaryIO, target: Path) -> None:
    _convert(file, f"-map 0:a:0 {_AAC} {_MP4}", target)


def convert_video(file: BinaryIO, target: Path) -> None:
    _convert(file, f"-map 0:V:0? -map 0:a:0? {_H264} {_AAC} -threads 2 {_MP4}", target)


def _convert(file: BinaryIO, options: str, target: Path) -> None:
    _run("ffmpeg", file, ["-nostdin", *options.split(), f"file:{target}"], CONVERT_SECONDS)
    if not target.exists():
        raise FfmpegError("ffmpeg found nothing to convert.")


def _search_path() -> str:
    return settings.SERVICE_ENVIRONMENT.get("PATH", os.defpath)


def _find(program: str) -> str | None:
    return shutil.which(program, path=_search_path())


def _run(program: str, file: BinaryIO, options: list[str], seconds: float) -> bytes:
    os.lseek(file.fileno(), 0, os.SEEK_SET)  # On macOS, whoever opens /dev/fd shares our position.
    source = ["-protocol_whitelist", "file", "-format_whitelist", _FORMATS, "-i", path_of(file)]
    nice = shutil.which("nice", path=os.defpath) or "nice"
    # To a file: a damaged recording can log an error for every frame.
    with tempfile.TemporaryFile() as stderr:
        try:
            done = subprocess.run(
                [nice, "-n", "19", _find(program) or program, "-v", "error", *source, *options],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=stderr,
                env={"PATH": _search_path()},
                pass_fds=[file.fileno()],
                timeout=seconds,
            )
        except subprocess.TimeoutExpired:
            raise FfmpegError(f"{program} did not finish within {seconds:g} seconds.") from None
        if done.returncode:
            stderr.seek(0)
            raise FfmpegError(f"{program} failed: {stderr.read(1000).decode(errors='replace').strip()}")
    return done.stdout
