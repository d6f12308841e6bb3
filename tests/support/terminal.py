"""A program on a pseudo-terminal, typed to as the owner would."""

import json
import os
import pty
import subprocess
import termios
import threading
from contextlib import suppress

from tests.support.bridge import PATIENCE_SECONDS
from tests.support.helpers import eventually


def skip_first_run_questions(config_file, folder, key):
    answers = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [key[-20:]], "rejected": []},
        "projects": {str(path): {"hasTrustDialogAccepted": True} for path in (folder, *folder.parents)},
    }
    config_file.write_text(json.dumps(answers))


class Terminal:
    def __init__(self, command, **options):
        self._keyboard, screen = pty.openpty()
        termios.tcsetwinsize(screen, (40, 120))
        self.process = subprocess.Popen(
            command, stdin=screen, stdout=screen, stderr=screen, start_new_session=True, **options
        )
        os.close(screen)
        self.shown = ""
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, 9)
        self.process.wait()
        self._reader.join(5)
        os.close(self._keyboard)

    def _read(self):
        with suppress(OSError):
            while data := os.read(self._keyboard, 65536):
                self.shown += data.decode(errors="replace")

    def wait_for(self, word):
        eventually(lambda: word in self.shown, PATIENCE_SECONDS, lambda: self.shown[-3000:])

    def enter(self, word):
        """Types one word, and Enter once it is shown: sent together they would count as pasted."""
        self.shown = ""
        os.write(self._keyboard, word.encode())
        self.wait_for(word)
        os.write(self._keyboard, b"\r")

    def quit(self):
        self.enter("/exit")
        return self.process.wait(PATIENCE_SECONDS)
