"""Steps and checks that the upgrade tests share."""

import io
import wave

import tomli_w

from tests.releases.history import migration_files
from tests.support.bridge import PATIENCE_SECONDS, PROJECT
from tests.support.helpers import eventually, init_checkout

LISTS_THE_MIX = "## Artifacts to review\n- out/mix.wav"


def recording():
    with wave.open(buffer := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(range(256)) * 30)
    return buffer.getvalue()


def add_repos(bridge, repos, files=None, **shared):
    """Registers all in one command. Each has take.wav, and ignores out/."""
    files = {"take.wav": recording(), ".gitignore": "out/\n", **(files or {})}
    paths = {name: str(init_checkout(bridge.root / name, files)) for name in repos}
    config = {name: {"path": paths[name], **shared, **settings} for name, settings in repos.items()}
    (bridge.root / "repos.toml").write_text(tomli_w.dumps({"repos": config}))
    bridge.command("import_config", "repos.toml")


def await_alert(bridge, receiver, title):
    eventually(
        lambda: any(title in each["title"] for each in receiver.received), PATIENCE_SECONDS, bridge.logs
    )


def assert_mix_plays(bridge, job):
    address = f"/api/v1/artifacts/{job['artifacts'][0]['id']}/content"
    part = bridge.request("GET", address, headers={"Range": "bytes=0-99"})
    assert (part.status_code, part.headers["Content-Type"]) == (206, "audio/wav")
    assert part.content == recording()[:100]
    assert bridge.request("GET", address).content == recording()


def assert_migrated(bridge):
    assert migration_files(PROJECT).keys() <= set(bridge.sql("select app, name from django_migrations"))


def read_logs(bridge):
    return {file: file.read_text() for file in bridge.data.glob("logs/*.log")}


def assert_nothing_crashed(bridge, since=None):
    """`since` is what `read_logs` returned earlier. The output of `serve` itself is always read whole."""
    logs = {file: text.removeprefix((since or {}).get(file, "")) for file, text in read_logs(bridge).items()}
    logs["serve"] = (bridge.root / "serve.log").read_text()
    for name, text in logs.items():
        assert "Traceback" not in text, f"{name}:\n{text}"
