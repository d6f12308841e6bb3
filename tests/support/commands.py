"""Running a `ccbridge` command, in this process or in one of its own."""

import io
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

PROJECT = Path(__file__).resolve().parents[2]


def run(*arguments):
    call_command(*map(str, arguments), stdout=(output := io.StringIO()))
    return output.getvalue()


@contextmanager
def refused(*words):
    """The block ends in one line that has all of `words`."""
    with pytest.raises(CommandError) as caught:
        yield
    sentence = str(caught.value)
    assert "\n" not in sentence
    assert all(str(word) in sentence for word in words), sentence


class Installation:
    """A data folder and a HOME, used through real processes."""

    def __init__(self, root, **variables):
        self.data, self.home = root / "data", root / "home"
        self.home.mkdir(parents=True)
        self.env = {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "HOME": str(self.home),
            "PYTHONPATH": str(PROJECT),
            "CCBRIDGE_HOME": str(self.data),
            **variables,
        }

    def python(self, *arguments):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=self.home, env=self.env, capture_output=True, text=True)

    def run(self, *arguments):
        done = self.python("-m", "ccbridge", *arguments)
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return done.stdout

    def refusal(self, *arguments):
        done = self.python("-m", "ccbridge", *arguments)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), done.stderr
        return done.stderr
