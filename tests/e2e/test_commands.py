"""`serve`, `demo` and `submit`, as a newcomer meets them."""

import socket
import subprocess
import sys
import zipfile

import pytest

from ccbridge.demo.model import fail, say
from tests.support.bridge import PROJECT, Bridge
from tests.support.demo import follow_demo
from tests.support.helpers import git
from tests.support.steps import bash


def test_submit_follows_a_job_to_its_end(shared_bridge, name, tmp_path):
    bridge = shared_bridge
    bridge.add_repo(name)
    (note := tmp_path / "note.txt").write_text("A note")
    script = bridge.script(bash("printf 'plain\\033[2J'"), say("Followed.\n\n## Decisions needed\n1. Again?"))
    flags = ["--follow", "--title=🎵", "--label=side=A", f"--attach={note}"]

    printed = bridge.command("submit", name, "-", *flags, input=f"\ufeff- 一曲目\r\n{script}").stdout

    assert all(line in printed for line in ("[tool_result] plain", "[agent] Followed.", ": Again?"))
    assert "\033" not in printed
    [job] = bridge.get("/jobs", repo=name)["items"]
    assert (job["title"], job["labels"]) == ("🎵", {"side": "A"})
    assert bridge.job(job)["brief"].startswith("- 一曲目")

    failing = bridge.script(fail(400, "invalid_request_error", "Bad"))
    failed = bridge.command("submit", name, failing, "--follow", check=False)
    assert (failed.returncode, len(failed.stderr.splitlines())) == (1, 1)


def test_refusals_are_one_sentence(bridge_template, tmp_path):
    bridge = Bridge(tmp_path, bridge_template.code, template=bridge_template)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refusals = {
            "--port": bridge.command("serve", "--port", taken.getsockname()[1], check=False),
            "add_repo": bridge.command("submit", "nowhere", "Do it", check=False),
            "1 MB": bridge.command("submit", "nowhere", "-", input="あ" * 400_000, check=False),
        }
    for fix, done in refusals.items():
        assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
        assert fix in done.stderr


@pytest.mark.long
def test_the_wheel_runs_the_demo_outside_the_checkout(bridge_template, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={tmp_path}"]
    subprocess.run(build, cwd=PROJECT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        packaged = {name.replace("ccbridge/templates/", "templates/") for name in wheel.namelist()}
    tracked = git(PROJECT, "ls-files", "ccbridge", "jobs", "repos", "artifacts", "templates").splitlines()
    assert set(tracked) - packaged == set()
    demo = Bridge(tmp_path, tmp_path / "site", template=bridge_template)
    untouched = (demo.data / "db.sqlite3").read_bytes()

    follow_demo(demo)

    assert (demo.data / "db.sqlite3").read_bytes() == untouched
