import json
import subprocess

import pytest
from django_q.models import OrmQ

from artifacts import ffmpeg, previews, store
from artifacts.previews import any_preview_due, make_previews

TONE = "-f lavfi -i sine=duration=1"
PICTURE = "-f lavfi -i testsrc=duration=0.2:rate=10:size="


def render(studio, name, options):
    subprocess.run(["ffmpeg", "-v", "error", *options.split(), studio.path / name], check=True)


def previewed(studio, name, options=None):
    if options:
        render(studio, name, options)
    artifact = studio.one(name)
    assert any_preview_due()
    make_previews()
    assert not any_preview_due()
    artifact.refresh_from_db()
    return artifact


def streams(path):
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_streams", path]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["streams"]


@pytest.mark.parametrize(
    ("name", "options", "needs_copy"),
    [
        ("-ミックス 1.wav", TONE, False),
        ("a.mp3", TONE, False),
        ("a.m4a", TONE, False),
        ("click.wav", "-f lavfi -i sine=duration=0.01", False),
        ("a.aiff", TONE, True),
        ("a.opus", TONE, True),
        ("lossless.m4a", f"{TONE} -c:a alac", True),
        ("surround.wav", f"{TONE} -ac 6 -ar 96000 -c:a pcm_f64le", True),
    ],
)
def test_audio_gets_a_waveform_and_a_copy_if_a_phone_needs_one(studio, name, options, needs_copy):
    artifact = previewed(studio, name, options)
    assert (artifact.preview_error, artifact.has_preview) == ("", needs_copy)
    assert artifact.waveform_path.read_bytes().startswith(b"\x89PNG")
    if needs_copy:
        assert [stream["codec_name"] for stream in streams(artifact.preview_path)] == ["aac"]


def test_a_large_file_gets_a_smaller_copy_unless_it_is_lean_already(studio, monkeypatch):
    monkeypatch.setattr(previews, "LARGE_BYTES", 1000)
    artifact = previewed(studio, "mix.wav", TONE)
    assert artifact.preview_path.stat().st_size < artifact.size / 2
    assert not previewed(studio, "mix.mp3", TONE).has_preview


@pytest.mark.parametrize(
    ("name", "options", "size"),
    [
        ("odd.mkv", f"{PICTURE}161x121 {TONE} -c:v ffv1", (160, 120)),
        ("tall.mp4", f"{PICTURE}1080x1920 -c:v mpeg4", (720, 1280)),
    ],
)
def test_unplayable_video_gets_a_phone_sized_h264_copy(studio, name, options, size):
    picture = streams(previewed(studio, name, options).preview_path)[0]
    assert [picture[key] for key in ("codec_name", "pix_fmt", "width", "height")] == [
        "h264",
        "yuv420p",
        *size,
    ]


def test_small_playable_video_is_left_alone(studio):
    artifact = previewed(studio, "a.mp4", f"{PICTURE}160x120 -pix_fmt yuv420p")
    assert (artifact.preview_error, artifact.has_preview) == ("", False)


@pytest.mark.parametrize(
    "playlist",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile '{}'\n",
    ],
)
def test_a_playlist_disguised_as_media_is_not_followed(studio, playlist):
    render(studio, "../private.mp3", TONE)
    studio.write({"mix.wav": playlist.format(studio.root / "private.mp3")})
    artifact = previewed(studio, "mix.wav")
    assert not artifact.has_waveform and not artifact.has_preview
    # Newer versions do not even take it for a playlist.
    assert "not on whitelist" in artifact.preview_error or "Invalid data" in artifact.preview_error


def test_a_damaged_file_fails_once_and_the_next_is_still_made(studio):
    render(studio, "good.wav", TONE)
    studio.write({"bad.wav": "not audio"})
    bad, good = studio.report("bad.wav", "good.wav")
    make_previews()
    bad.refresh_from_db()
    assert "Invalid data" in bad.preview_error
    assert (good.has_waveform, any_preview_due(), bad.current_problem()) == (True, False, None)


def test_ffmpeg_is_stopped_at_its_time_limit(studio, monkeypatch):
    monkeypatch.setattr(ffmpeg, "CONVERT_SECONDS", 0.001)
    artifact = previewed(studio, "a.aiff", TONE)
    assert "did not finish" in artifact.preview_error
    assert [path.name for path in store.take_folder(artifact.take).iterdir()] == ["original"]


def test_a_background_task_that_keeps_dying_gives_up(studio, monkeypatch):
    def die(file):
        raise SystemExit

    monkeypatch.setattr(ffmpeg, "probe", die)
    studio.one("a.wav", "a")
    for _ in range(previews.TRIES):
        with pytest.raises(SystemExit):
            make_previews()
    assert not any_preview_due()


def test_a_file_that_changed_in_place_gets_no_preview_of_another_take(studio, in_place):
    artifact = studio.one("mix.wav", "take 1")
    render(studio, "mix.wav", f"-y {TONE}")
    make_previews()
    artifact.refresh_from_db()
    assert (artifact.has_waveform, "has changed" in artifact.preview_error) == (False, True)


def test_without_ffmpeg_nothing_is_due_until_it_is_installed(studio, settings):
    installed = settings.SERVICE_ENVIRONMENT
    settings.SERVICE_ENVIRONMENT = {**installed, "PATH": str(studio.root)}
    studio.one("a.wav", "a")
    make_previews()
    assert not any_preview_due()
    settings.SERVICE_ENVIRONMENT = installed
    assert any_preview_due()


def test_only_media_wakes_the_background_task(studio, django_capture_on_commit_callbacks):
    for name, tasks in (("notes.txt", 0), ("mix.wav", 1)):
        with django_capture_on_commit_callbacks(execute=True):
            studio.one(name, "a")
        assert OrmQ.objects.count() == tasks
    assert OrmQ.objects.get().task["args"] == ("artifacts.previews.make_previews",)
