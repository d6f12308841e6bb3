"""Each way to install, for an ordinary user with an empty HOME and no compiler.

`scripts/fresh-machine` runs these. The suite leaves them out, since each downloads every dependency.
"""

import os
import pwd
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from ccbridge.demo.model import say
from tests.support.bridge import PROJECT, Bridge, log_in
from tests.support.demo import follow_demo
from tests.support.helpers import git, init_checkout
from tests.support.steps import bash

pytestmark = pytest.mark.timeout(1800)

# Root hands the work to another user.
USER = pwd.getpwnam(os.environ.get("FRESH_USER", "nobody")) if os.geteuid() == 0 else None
AS_USER = ["setpriv", f"--reuid={USER.pw_uid}", f"--regid={USER.pw_gid}", "--clear-groups"] if USER else []
LEFT_OFF_PATH = re.compile(r"(.*-)?(gcc|g\+\+|cc|c\+\+|c89|c99|clang|rustc|cargo|python|pip|uv)([-+\d].*)?")
WAY_TO_THE_INDEX = re.compile(r"PIP_(CERT|INDEX_URL|DEFAULT_TIMEOUT)|SSL_CERT_.*|https_proxy", re.I)
ENVIRONMENT = dict(os.environ)  # Each test has a HOME of its own, and micromamba's cache is in the real one.


def hand_over(*paths):
    if USER:
        subprocess.run(["chown", "-hR", f"{USER.pw_uid}:{USER.pw_gid}", *paths], check=True)


class Machine:
    """A folder with a clone, a HOME, and a PATH that has the system's programs and one Python."""

    def __init__(self, folder, version):
        self.folder, self.clone = folder, folder / "clone"
        git(folder, "clone", "--no-local", PROJECT, self.clone)
        (folder / "bin").mkdir()
        for program in Path("/usr/bin").iterdir():
            if not LEFT_OFF_PATH.fullmatch(program.name):
                (folder / "bin" / program.name).symlink_to(program)
        (folder / "bin/python3").symlink_to(self._python(version))
        self.env = {name: value for name, value in ENVIRONMENT.items() if WAY_TO_THE_INDEX.fullmatch(name)}
        self.env |= {"PATH": str(folder / "bin"), "LANG": "C.UTF-8"}
        hand_over(folder)
        assert self.run("id", "-u") != "0\n"

    def _python(self, version):
        if version == "debian":
            return "/usr/bin/python3"
        prefix = self.folder / "python"
        # Copies, since handing over a hard link would hand over micromamba's cache.
        create = ["micromamba", "create", "--yes", "--quiet", "--always-copy", "--channel=conda-forge"]
        subprocess.run([*create, f"--prefix={prefix}", f"python={version}"], env=ENVIRONMENT, check=True)
        return prefix / "bin/python3"

    def run(self, *command):
        env = {**self.env, "HOME": str(self.folder)}
        done = subprocess.run([*AS_USER, *command], cwd=self.folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


class Installed(Bridge):
    """A bridge whose commands are the installed ones, run by the ordinary user."""

    def __init__(self, machine, name, program):
        self.program = program
        (root := machine.folder / name).mkdir()
        super().__init__(root, None, env={**machine.env, "PYTHONPATH": ""})

    def _command(self, *arguments):
        hand_over(self.root)
        is_script = arguments[0] == "serve" and self.program.parent.name == "scripts"
        start = [self.program.with_name("serve")] if is_script else [self.program, arguments[0]]
        return [*AS_USER, *map(str, [*start, *arguments[1:]])]


@pytest.fixture
def machine(python):
    # In /tmp, which the other user can reach.
    with tempfile.TemporaryDirectory(prefix="ccbridge-fresh-", dir="/tmp") as folder:
        yield Machine(Path(folder), python)


@pytest.mark.parametrize("python", ["debian", "3.15"])
def test_a_clone_runs_the_demo_and_a_first_job(machine):
    program = machine.clone / "scripts/ccbridge"
    follow_demo(Installed(machine, "demo", program))

    with Installed(machine, "service", program) as bridge:
        checkout = init_checkout(bridge.root / "app")
        bridge.command("add_repo", checkout, "--detect")
        brief = bridge.script(bash("echo 1 > VERSION && git add VERSION && git commit -m Add"), say("Added."))
        assert "Added." in bridge.command("submit", "app", brief, "--follow").stdout
        phone = log_in(re.search(r"\S+/login/\S+", (bridge.root / "serve.log").read_text())[0])
        assert "VERSION" in phone.get(f"{bridge.url}/admin/jobs/job/1/change/").text
        assert bridge.act({"id": 1}, "merge")["status"] == "merged"
        assert (checkout / "VERSION").read_text() == "1\n"
        bridge.command("backup", "backup.tar.gz")
        assert bridge.stop() == 0
        bridge.command("restore", "backup.tar.gz")


@pytest.mark.parametrize(("python", "source"), [("debian", "git"), ("3.15", "wheel")])
def test_pip_installs_a_demo_that_needs_no_checkout(machine, source):
    machine.run("python3", "-m", "venv", "venv")
    package = f"git+file://{machine.clone}"
    if source == "wheel":
        machine.run("venv/bin/pip", "wheel", "--no-deps", machine.clone)
        [package] = machine.folder.glob("*.whl")
    machine.run("venv/bin/pip", "install", package)
    machine.run("rm", "-rf", machine.clone)
    follow_demo(Installed(machine, "demo", machine.folder / "venv/bin/ccbridge"))
