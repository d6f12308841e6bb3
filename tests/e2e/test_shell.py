"""A job's commands, in the shell and with the profile that a Mac's owner has."""

import shutil

import psutil
import pytest

from ccbridge.core import processes
from ccbridge.demo.model import say
from tests.support.helpers import eventually, write
from tests.support.shared_bridge import SharedBridge
from tests.support.steps import bash

PROFILE = """\
alias cp='cp -i'
mv() { command mv -i "$@"; }
greet() { echo hello; }
set -o noclobber
"""
# Apple's own programs show no environment, and neither does this one.
HIDE = 'env -i /bin/sleep 300 >/dev/null 2>&1 &\necho $! > "$1.new"; mv "$1.new" "$1"\n'


@pytest.fixture(scope="module")
def mac(bridge_template, tmp_path_factory):
    root, shell = tmp_path_factory.mktemp("mac"), {"SHELL": shutil.which("zsh")}
    with SharedBridge(root, bridge_template.code, template=bridge_template, env=shell) as bridge:
        write(bridge.home, {".zshrc": PROFILE, ".bashrc": PROFILE, "own env": "export FROM_OWNER=yes"})
        yield bridge


@pytest.mark.parametrize("shell", ["zsh", "bash"])
def test_the_owners_aliases_and_noclobber_do_not_reach_a_command(mac, shell):
    variables = {"CLAUDE_CODE_SHELL": shutil.which(shell), "CLAUDE_ENV_FILE": str(mac.home / "own env")}
    files = {"a": "new\n", "b": "old\n", "c": "old\n", "d": "old\n", "show.sh": "echo $FROM_OWNER"}
    mac.add_repo(shell, files, allow=["greet", "sh show.sh"], env=variables)
    steps = ("cp a b", "echo new > c", "mv a d", "cat b c d", "greet", "sh show.sh", "git commit -qam Copy")
    script = mac.script(*map(bash, steps), say("Done."))
    mac.wait(mac.submit(shell, script), "done")
    said = [result.text.strip() for result in mac.results_of(script)]
    assert said[3:6] == ["new\nnew\nnew", "hello", "yes"], said


def test_orphans_that_show_no_mark_end_with_the_run_even_if_its_runner_was_killed(mac):
    mac.add_repo("app", {"hide.sh": HIDE, "stay.sh": f"{HIDE}exec env -i /bin/sleep 300"}, allow=["sh"])
    left, cut_off = mac.root / "left", mac.root / "cut-off"
    orphans = []

    def after_a_look(request):
        orphans.append(psutil.Process(int(left.read_text())))
        return say("Done.")

    job = mac.wait(mac.submit("app", mac.script(bash(f"sh hide.sh {left}"), after_a_look)), "done")
    assert len(orphans) == 1
    assert processes.wait_for_exit(orphans, 0) == []

    def only_once(request):
        return say("Resumed.") if cut_off.exists() else bash(f"sh stay.sh {cut_off}")

    mac.reply(job, mac.script(*[only_once] * 3))
    eventually(cut_off.exists, 150, lambda: mac.story(job))
    orphan = psutil.Process(int(cut_off.read_text()))
    orphans = [orphan, orphan.parent()]
    runner = mac.runner_of(job)
    for process in [runner, *runner.children()]:
        process.kill()
    assert mac.wait(job, "done")["report"] == "Resumed."
    assert processes.wait_for_exit(orphans, 0) == []
