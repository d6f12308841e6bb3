"""A real job changes files outside git, and the owner brings them back through the API."""

from ccbridge.demo.model import say
from tests.support.checkouts import files_of
from tests.support.helpers import eventually, write
from tests.support.steps import Held, bash

WRECKING = {
    "files": {
        ".gitignore": ".env\n*.wav\n",
        "wreck.sh": "echo lost > .env; rm take.wav; echo $1 > mix.wav\n",
    },
    "allow": ["sh wreck.sh"],
}
REPORT = say("## Artifacts to review\n- mix.wav")


def changes(bridge, job):
    items = bridge.request("GET", f"/api/v1/jobs/{job['id']}/files").json()["items"]
    return {item["path"]: item["change"] for item in items if item["restorable"]}


def test_what_a_script_destroys_comes_back(shared_bridge, name):
    bridge = shared_bridge
    checkout = bridge.add_repo(name, mode="direct", **WRECKING)
    write(checkout, {".env": "SECRET=1\n", "take.wav": "take"})
    before, thinking = files_of(checkout), Held(REPORT)
    job = bridge.submit(name, bridge.script(bash("sh wreck.sh one"), thinking))
    assert thinking.asked.wait(150)
    eventually(lambda: bridge.events(job, "tool_result"))
    write(checkout, {"added.txt": "the owner's"})
    thinking.released.set()

    first = bridge.wait(job, "done")["artifacts"][0]
    assert changes(bridge, job) == {".env": "modified", "take.wav": "deleted", "mix.wav": "created"}
    assert not any("not committed" in event["text"] for event in bridge.events(job, "notice"))

    bridge.request("POST", f"/api/v1/jobs/{job['id']}/files/restore", json={"path": ".env"})
    assert (checkout / ".env").read_text() == "SECRET=1\n"

    bridge.wait(bridge.reply(job, bridge.script(bash("sh wreck.sh two"), REPORT)), "done")
    bridge.request("POST", f"/api/v1/artifacts/{first['id']}/restore")
    assert (checkout / "mix.wav").read_text() == "one\n"

    assert bridge.act(job, "revert", restore_files=True)["status"] == "cancelled"
    assert files_of(checkout) == {**before, "added.txt": b"the owner's"}


def test_the_model_and_the_owner_hear_of_unprotected_files(shared_bridge, name):
    bridge = shared_bridge
    checkout = bridge.add_repo(name, mode="direct", checkpoint_gb=1e-6, **WRECKING)
    write(checkout, {"long.wav": "x" * 5000})
    script = bridge.script(bash("echo lost > long.wav"), say("Done."))

    job = bridge.wait(bridge.submit(name, script), "done")

    assert bridge.requests_of(script)[0].mentions("'long.wav'")
    assert any("long.wav" in event["text"] for event in bridge.events(job, "notice"))
    assert ("unprotected" in job["denials"][0]["reason"], (checkout / "long.wav").stat().st_size) == (
        True,
        5000,
    )
