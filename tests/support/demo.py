"""Runs `ccbridge demo`, and follows its story as a newcomer would."""

import re
import subprocess
from pathlib import Path

from ccbridge.demo.samples import LYRICS
from tests.support.bridge import PATIENCE_SECONDS, log_in
from tests.support.helpers import eventually


def follow_demo(bridge):
    """Takes it from its start to a merge, and stops it. `bridge` must not be running."""
    output = bridge.root / "serve.log"
    with output.open("wb") as log:
        command = bridge._command("demo", f"--port={bridge.port}")
        bridge.process = subprocess.Popen(command, cwd=bridge.root, env=bridge.env, stdout=log, stderr=log)
    try:
        eventually(bridge.is_healthy, PATIENCE_SECONDS, output.read_text)
        link = eventually(lambda: re.search(r"\S+/login/\S+", output.read_text()))[0]
        assert "scripted" in output.read_text()
        bridge.token = re.search(r"token for the API: (\S+)", output.read_text())[1]
        phone = log_in(link)
        assert "受信" in phone.get(f"{bridge.url}/admin/", headers={"Accept-Language": "ja"}).text
        inbox = phone.get(f"{bridge.url}/admin/").text
        assert "scripted" in inbox
        for path in re.findall(r'"(/static/[^"]+)"', inbox):
            assert phone.get(bridge.url + path).ok, path
        album = _follow_story(bridge)
    finally:
        status = bridge.stop()
    assert status == 0
    eventually(lambda: not bridge.processes())
    assert not Path(album["workspace"]).exists()


def _follow_story(bridge):
    greeter, album = (bridge.wait({"id": number}, "waiting_decision") for number in (1, 2))
    assert [artifact["kind"] for artifact in album["artifacts"] if artifact["url"]] == ["audio"]
    assert [job["progress"] for job in (greeter, album)] == [
        "3 of 3: Settle its tone",
        "3 of 3: Settle the tone",
    ]

    lyrics = Path(album["workspace"], "lyrics.txt")
    assert lyrics.read_text() != LYRICS
    bridge.act(album, "files/restore", path="lyrics.txt")
    assert lyrics.read_text() == LYRICS

    greeter = bridge.wait(bridge.reply(greeter, "Friendly."), "done")
    assert (len(greeter["commits"]), greeter["progress"]) == (2, "3 of 3 done")
    assert bridge.act(greeter, "merge")["status"] == "merged"
    return bridge.reply(album, "Warmer.")
