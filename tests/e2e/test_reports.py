"""Tests what becomes of a report's files, sections and closing question in a real job."""

import io
import zipfile
from urllib.parse import quote

from ccbridge.demo.model import say
from tests.support.steps import bash, commit_file


def test_an_album_job_zips_and_lists_a_name_with_brackets(shared_bridge, name):
    bridge, archive = shared_bridge, "【仮】mix=2.zip"
    bridge.add_repo(
        name, {"mix.wav": "RIFF", "注 - A, B.txt": "x"}, mode="direct", allow=["python3 -m zipfile"]
    )
    report = f"## 確認してほしい成果物\n- {archive}（全曲）\n- 注 - A, B.txt - 曲順"
    report += "\n\nこれで入稿しますか？"
    script = bridge.script(bash(f"python3 -m zipfile -c '{archive}' mix.wav"), say(report))

    job = bridge.wait(bridge.submit(name, script), "waiting_decision")

    assert [(each["path"], each["problem"]) for each in job["artifacts"]] == [
        (archive, None),
        ("注 - A, B.txt", None),
    ]
    assert [decision["title"] for decision in job["decisions"]] == ["これで入稿しますか？"]
    response = bridge.request("GET", job["artifacts"][0]["url"].removeprefix(bridge.url))
    assert response.headers["Content-Disposition"] == f"attachment; filename*=utf-8''{quote(archive)}"
    assert zipfile.ZipFile(io.BytesIO(response.content)).read("mix.wav") == b"RIFF"


def test_a_file_in_the_scratch_folder_sends_the_job_back_and_each_section_shows_once(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name)
    job = bridge.wait(bridge.submit(name, bridge.script(say("Ready."))), "done")
    [scratch] = [
        path for path in bridge.data.rglob("scratch") if str(job["id"]) in path.parent.name.split("-")
    ]
    (scratch / "mix.wav").write_text("RIFF")
    sections = "## Artifacts to review\n- {}\n\n## Decisions needed\n1. Which key?"
    first, second = sections.format(scratch / "mix.wav"), sections.format("README.md")
    script = bridge.script(say(f"Mixed.\n\n{first}"), say(second))

    bridge.reply(job, script)
    job = bridge.wait(job, "waiting_decision")

    assert bridge.requests_of(script)[1].mentions("in the scratch folder, where the owner cannot")
    assert job["report"] == f"Mixed.\n\n{second}"
    assert [(each["path"], each["problem"]) for each in job["artifacts"]] == [("README.md", None)]


def test_the_report_outlasts_a_conflict_fix(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name)
    job = bridge.wait(bridge.submit(name, bridge.script(commit_file("a.txt"), say("Added a.txt."))), "done")

    bridge.reply(job, f"Merge main into your branch and commit. {bridge.script(say('Done.'))}")
    assert bridge.wait(job, "done")["report"] == "Added a.txt.\n\nDone."

    bridge.reply(job, f"How many files is that? {bridge.script(say('One.'))}")
    assert bridge.wait(job, "done")["report"] == "One."
