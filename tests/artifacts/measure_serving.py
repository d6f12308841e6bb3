"""Prints serving speed beside a bare Starlette FileResponse. Not collected: name the file, with -s."""

import os
import statistics
import subprocess

import psutil
from starlette.responses import FileResponse

from tests.artifacts.conftest import serving

SIZE = 1024**3


def download(server, target):
    figures = "%{size_download} %{speed_download} %{time_starttransfer}"
    command = ["curl", "-sf", "--noproxy", "*", "-o", os.devnull, "-w", figures]
    printed = subprocess.check_output([*command, f"http://127.0.0.1:{server.port}/{target}"])
    size, speed, first_byte = map(float, printed.split())
    assert size == SIZE
    return speed / 1e6, first_byte * 1000


def test_a_gigabyte(server, studio, in_place):
    film = studio.path / "film.mp4"
    film.touch()
    os.truncate(film, SIZE)
    pk = studio.one("film.mp4").pk

    async def bare_app(scope, receive, send):
        response = FileResponse(film)
        response.chunk_size = 512 * 1024
        await response(scope, receive, send)

    before = psutil.Process().memory_info().rss
    with serving(bare_app) as bare:
        rounds = [(download(server, pk), download(bare, "")) for _ in range(9)]
    for name, results in zip(("cc-bridge", "bare"), zip(*rounds, strict=True), strict=True):
        speed, first_byte = map(statistics.median, zip(*results, strict=True))
        print(f"{name}: {speed:.0f} MB/s, first byte after {first_byte:.0f} ms")
    print(f"Memory added: {(psutil.Process().memory_info().rss - before) / 1e6:.0f} MB")
