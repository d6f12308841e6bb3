"""Steps for the scripted model."""

import threading

from ccbridge.demo.model import call


def bash(command, **more):
    return call("Bash", command=command, **more)


def commit_file(name, text="text"):
    return bash(f"echo {text} >> {name} && git add {name} && git commit -q -m 'Add {name}'")


def wait_for_file(path):
    """A long command that ends when the test makes `path`. Its repo must allow WAITING."""
    return bash(f"sh wait.sh {path}")


WAITING = {
    "files": {"wait.sh": 'echo started >> "$1.log"\nuntil [ -e "$1" ]; do sleep 0.1; done\necho waited\n'},
    "allow": ["sh wait.sh"],
}


class Held:
    """A step that the model plays only once the test lets it."""

    def __init__(self, step):
        self.step, self.asked, self.released = step, threading.Event(), threading.Event()

    def __call__(self, request):
        self.asked.set()
        self.released.wait(150)
        return self.step
