"""What the scripts say on a machine that lacks something."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.bridge import PROJECT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="These name Debian's packages")

PROGRAMS = """bash dirname cat git git-crypt chromium chromium-browser ffmpeg msgfmt zsh initdb bwrap unshare
WebKitWebDriver Xvfb micromamba"""


@pytest.fixture
def run(tmp_path):
    """Runs a copy of a script, with some programs left off PATH."""
    shutil.copytree(PROJECT / "scripts", tmp_path / "scripts")
    shutil.copy(PROJECT / "requirements.txt", tmp_path)
    (folder := tmp_path / "bin").mkdir()
    (folder / "python3").symlink_to(os.path.realpath(sys.executable))

    def run(script, without, **variables):
        for name in PROGRAMS.split():
            if name not in without and not (folder / name).exists() and (found := shutil.which(name)):
                (folder / name).symlink_to(found)
        env = {"PATH": str(folder), "HOME": str(tmp_path), **variables}
        done = subprocess.run([tmp_path / "scripts" / script], env=env, capture_output=True, text=True)
        assert done.returncode == 1, done.stderr
        return done.stderr.splitlines()[-1].strip()

    return run


@pytest.mark.parametrize(
    ("without", "command"),
    [
        (["WebKitWebDriver", "msgfmt", "bwrap"], "sudo apt-get install gettext bubblewrap webkit2gtk-driver"),
        (["micromamba"], "bash <(curl -fsSL https://micro.mamba.pm/install.sh)"),
        (
            ["micromamba", "zsh"],
            "sudo apt-get install zsh && bash <(curl -fsSL https://micro.mamba.pm/install.sh)",
        ),
    ],
)
def test_the_tests_stop_at_once_and_name_one_command_for_all_that_is_missing(run, tmp_path, without, command):
    assert run("test", without) == command
    assert not (tmp_path / ".venv").exists()


def test_a_python_without_ensurepip_is_told_its_package_each_time(run, tmp_path):
    (tmp_path / "ensurepip.py").write_text("raise ModuleNotFoundError('ensurepip')")
    for _attempt in range(2):
        said = run("serve", [], PYTHONPATH=str(tmp_path))
        assert said == f"sudo apt-get install python3.{sys.version_info.minor}-venv"
