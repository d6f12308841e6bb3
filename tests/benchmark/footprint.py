"""Memory and CPU. PSS is Linux's measure."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from statistics import median

import psutil

from ccbridge.demo.model import say
from tests.benchmark.latency import settle
from tests.benchmark.rows import milliseconds, row
from tests.support.bridge import free_port
from tests.support.helpers import eventually

GIGABYTE = 1024**3
IDLE_SECONDS = 60
PARTS = ("web", "cluster", "sweep")
BARE_SERVER = """
import sys, uvicorn
from starlette.responses import FileResponse
FileResponse.chunk_size = 512 * 1024

async def app(scope, receive, send):
    await FileResponse(sys.argv[1])(scope, receive, send)

uvicorn.run(app, port=int(sys.argv[2]), lifespan="off", log_level="error")
"""


def download(url, *flags, watch=lambda: None):
    """MB/s, and the seconds to the first byte."""
    figures = ["-w", "%{size_download} %{speed_download} %{time_starttransfer}"]
    patience = ["--retry", "9", "--retry-connrefused"]
    command = ["curl", "-sf", "--noproxy", "*", "-o", os.devnull, *figures, *patience, *flags, url]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as curl:
        while curl.poll() is None:
            watch()
            time.sleep(0.05)
        size, speed, first_byte = map(float, curl.stdout.read().split())
    assert size == GIGABYTE
    return speed / 1e6, first_byte


def artifact_of_a_gigabyte(bridge):
    """Returns the file, and the path of its URL."""
    film = bridge.add_repo("album", {".gitignore": "*.bin"}, mode="direct") / "film.bin"
    with film.open("wb") as file:
        file.writelines([os.urandom(1024**2)] * 1024)
    job = bridge.wait(
        bridge.submit("album", bridge.script(say("## Artifacts to review\n- film.bin"))), "done"
    )
    return film, f"/api/v1/artifacts/{job['artifacts'][0]['id']}/content"


def artifact(new_bridge, rounds):
    with new_bridge() as bridge:
        film, path = artifact_of_a_gigabyte(bridge)
        ours = bridge.url + path
        token, port = f"Authorization: Bearer {bridge.token}", free_port()
        [web] = bridge.processes("uvicorn")
        memory = [web.memory_info().rss]
        with subprocess.Popen([sys.executable, "-c", BARE_SERVER, film, str(port)]) as server:
            try:
                settle()
                figures = [
                    (
                        *download(ours, "-H", token, watch=lambda: memory.append(web.memory_info().rss)),
                        *download(f"http://127.0.0.1:{port}/"),
                    )
                    for _ in range(rounds)
                ]
            finally:
                server.terminate()
    fast, first_byte, bare, bare_first_byte = map(median, zip(*figures, strict=True))
    compared = f"{bare:,.0f} MB/s, Starlette's FileResponse"
    yield row(
        "1 GB artifact", f"{fast:,.0f} MB/s", compared, f"{fast / bare:.2f}×", "≥ 0.8×", fast >= 0.8 * bare
    )
    compared = f"{milliseconds(bare_first_byte)}, the same"
    yield row("Its first byte", milliseconds(first_byte), compared, "", "≤ 0.1 s", first_byte <= 0.1)
    added = (max(memory) - memory[0]) / 1e6
    yield row("Memory added by serving it", f"{added:.0f} MB", "", "", "< 30 MB", added < 30)


def idle(new_bridge, rounds):
    """After a job and some pages, so that they are loaded. MCP is loaded by a chat's first call."""
    with new_bridge() as bridge:
        bridge.add_repo("app")
        job = bridge.act(bridge.wait(bridge.submit("app", "Hello."), "done"), "close")
        cookies = {"sessionid": bridge.log_in()}
        for path in ("/admin/", f"/admin/jobs/job/{job['id']}/change/"):
            assert bridge.request("GET", path, cookies=cookies).ok
        eventually(lambda: not bridge.runner_of(job))
        settle()
        before = cpu_seconds(bridge)
        time.sleep(IDLE_SECONDS)
        share = (cpu_seconds(bridge) - before) / IDLE_SECONDS * 100
        yield row("Idle CPU", f"{share:.1f}% of a core", "", f"over {IDLE_SECONDS} s", "≤ 1.5%", share <= 1.5)
        yield memory_row("Idle memory", bridge)
        listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        accept = {"Accept": "application/json, text/event-stream"}
        assert bridge.request("POST", "/mcp", json=listing, headers=accept).ok
        settle()
        yield memory_row("The same once a chat has used MCP", bridge)


def memory_row(measure, bridge):
    def megabytes(processes):
        return sum(each.memory_full_info().pss for each in processes) / 1e6

    total = megabytes(bridge.processes())
    shares = {name: megabytes(bridge.processes_of(name)) for name in PARTS}
    shares["supervisor"] = total - sum(shares.values())
    parts = ", ".join(f"{name} {share:.0f}" for name, share in shares.items())
    return row(measure, f"{total:.0f} MB PSS", "", parts, "≤ 250 MB", total <= 250)


def cpu_seconds(bridge):
    total = 0
    for process in bridge.processes():
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total
