import os
import random
import shutil
import unicodedata
import wave
from urllib.parse import quote

import psutil
import pytest
from playwright.sync_api import sync_playwright

from artifacts import problems, serving
from tests.support.helpers import eventually

BYTES = random.Random(1).randbytes(1000)
SCRIPT = "<script>document.documentElement.setAttribute('data-ran', 'yes')</script>"


@pytest.fixture(params=["uvicorn", "test client"])
def fetch(request, transactional_db, urls, client):
    """Status, headers and body, with the wrapper and without."""

    def through_uvicorn(target, method="GET", **headers):
        with server.request(target, method, **headers) as response:
            return response.status, response.headers, response.read()

    def through_client(target, method="GET", **headers):
        response = client.generic(method, f"/{target}", headers=headers)
        return response.status_code, response.headers, response.getvalue()

    if request.param == "test client":
        return through_client
    server = request.getfixturevalue("server")
    return through_uvicorn


def is_open(path):
    return any(file.path == str(path) for file in psutil.Process().open_files())


def test_d4_ranges_give_the_right_bytes(fetch, studio):
    pk = studio.one("mix.wav", BYTES).pk
    ranges = {"0-1": (0, 1), "0-0": (0, 0), "990-": (990, 999), "-10": (990, 999), "5-9999": (5, 999)}
    for asked, (first, last) in ranges.items():
        status, headers, body = fetch(pk, Range=f"bytes={asked}")
        assert (status, body) == (206, BYTES[first : last + 1])
        assert headers["Content-Range"] == f"bytes {first}-{last}/1000"
        assert (headers["Content-Length"], headers["Content-Type"]) == (str(len(body)), "audio/wav")
    for asked in ("2000-", "1000-"):
        status, headers, body = fetch(pk, Range=f"bytes={asked}")
        assert (status, headers["Content-Range"], body) == (416, "bytes */1000", b"")
    assert fetch(pk, Range="nonsense")[0] == 400


def test_head_has_the_headers_of_get(fetch, studio):
    pk = studio.one("mix.wav", BYTES).pk
    for method, expected in (("GET", BYTES), ("HEAD", b"")):
        status, headers, body = fetch(pk, method)
        assert (status, body) == (200, expected)
        assert (headers["Content-Length"], headers["Accept-Ranges"]) == ("1000", "bytes")


def test_if_range_gives_the_whole_file_once_it_has_changed(fetch, studio, in_place):
    pk = studio.one("mix.wav", BYTES).pk
    headers = fetch(pk)[1]
    for validator in (headers["ETag"], headers["Last-Modified"]):
        assert fetch(pk, Range="bytes=0-1", **{"If-Range": validator})[::2] == (206, BYTES[:2])
    assert fetch(pk, **{"If-None-Match": headers["ETag"]})[::2] == (304, b"")
    studio.write({"mix.wav": "take 2"})
    assert fetch(pk, Range="bytes=0-1", **{"If-Range": headers["ETag"]})[::2] == (200, b"take 2")
    assert fetch(pk, **{"If-None-Match": headers["ETag"]})[::2] == (200, b"take 2")


def test_types_and_empty_files(fetch, studio):
    for name, media_type, disposition in [
        ("page.html", "text/plain; charset=utf-8", "inline"),
        ("app.js", "text/plain; charset=utf-8", "inline"),
        ("logo.svg", "image/svg+xml", "inline"),
        ("page.mht", "application/octet-stream", "attachment"),
    ]:
        status, headers, body = fetch(studio.one(name, "").pk)
        assert (status, body, headers["Content-Type"]) == (200, b"", media_type)
        assert headers["Content-Disposition"] == f'{disposition}; filename="{name}"'
        assert headers["Content-Security-Policy"].startswith("sandbox;")
        assert headers["X-Content-Type-Options"] == "nosniff"


def test_g7_download_names_are_intact(fetch, studio):
    name = "ミックス デモ 1.wav"
    pk = studio.one("音源/" + unicodedata.normalize("NFD", name), "a").pk
    assert fetch(f"{pk}?download")[1]["Content-Disposition"] == f"attachment; filename*=utf-8''{quote(name)}"
    pk = studio.one('a"\r\nX: y.txt\n', "a").pk
    assert fetch(pk)[1]["Content-Disposition"] == 'attachment; filename="a\\"__X: y.txt_"'


def test_refusals_say_why(fetch, studio):
    assert fetch(studio.one("/etc/passwd").pk)[::2] == (404, problems.OUTSIDE.encode())
    pk = studio.one("mix.wav", "mix").pk
    assert [fetch(target)[0] for target in (pk + 1, f"{pk}?variant=preview", f"{pk}?variant=x")] == [
        404,
        404,
        422,
    ]


def test_a_preview_is_served_with_its_own_type_unless_the_file_is_refused(fetch, studio, in_place):
    artifact = studio.one("mix.aiff", "mix")
    artifact.preview_path.write_text("small")
    artifact.waveform_path.write_text("wave")
    for variant, expected in {"preview": ("audio/mp4", b"small"), "waveform": ("image/png", b"wave")}.items():
        _, headers, body = fetch(f"{artifact.pk}?variant={variant}")
        assert (headers["Content-Type"], body) == expected
    (studio.path / "mix.aiff").unlink()
    assert fetch(f"{artifact.pk}?variant=preview")[0] == 404


def test_d3_a_swap_after_the_open_changes_nothing(fetch, studio, in_place, monkeypatch):
    pk = studio.one("mix.wav", "mix").pk
    studio.write({"../secret": "secret"})
    headers = serving._headers

    def swap_first(*arguments):
        (studio.path / "mix.wav").unlink()
        (studio.path / "mix.wav").symlink_to(studio.root / "secret")
        return headers(*arguments)

    monkeypatch.setattr(serving, "_headers", swap_first)
    assert fetch(pk)[::2] == (200, b"mix")


def test_middleware_adds_headers_but_cannot_loosen_or_compress(server, studio):
    pk = studio.one("logo.svg", "a" * 5000).pk
    with server.request(f"{pk}?loosen", **{"Accept-Encoding": "gzip"}) as response:
        [policy] = response.headers.get_all("Content-Security-Policy")
        assert policy.startswith("sandbox;")
        assert len(response.headers.get_all("Set-Cookie")) == 2
        assert (response.headers["Content-Encoding"], response.read()) == (None, b"a" * 5000)


def test_a_middlewares_refusal_stands(server, studio, in_place):
    with server.request(f"{studio.one('mix.wav', 'mix').pk}?veto") as response:
        assert (response.status, response.read()) == (403, b"Vetoed")
    eventually(lambda: not is_open(studio.path / "mix.wav"))


def test_a_gigabyte_is_served_in_flat_memory_and_closed_after_an_abort(server, studio, in_place):
    film = studio.path / "film.mp4"
    film.touch()
    os.truncate(film, 1024**3)
    pk = studio.one("film.mp4").pk
    with server.request(pk) as response:
        assert response.read(1) == b"\0"
        assert is_open(film)
    eventually(lambda: not is_open(film))

    process = psutil.Process()
    before = peak = process.memory_info().rss
    received = 0
    with server.request(pk) as response:
        while chunk := response.read(1024**2):
            received += len(chunk)
            peak = max(peak, process.memory_info().rss)
    assert received == 1024**3
    assert peak - before < 30 * 1024**2


def test_a_browser_plays_an_original_and_runs_no_script_in_html_or_svg(server, studio):
    with wave.open(str(studio.path / "mix.wav"), "wb") as recording:
        recording.setparams((1, 2, 8000, 0, "NONE", ""))
        recording.writeframes(bytes(32000))
    studio.write({"a.html": SCRIPT, "a.svg": f'<svg xmlns="http://www.w3.org/2000/svg">{SCRIPT}</svg>'})
    audio, *documents = studio.report("mix.wav", "a.html", "a.svg")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for document in documents:
            page.goto(f"http://127.0.0.1:{server.port}/{document.pk}?loosen")
            assert page.evaluate("[origin, document.documentElement.dataset.ran]") == ["null", None]
        page.goto(f"http://127.0.0.1:{server.port}/{audio.pk}")
        eventually(lambda: page.evaluate("document.querySelector('video').duration") == 2)
