"""A service for many tests, whose set-up commands all run in one process instead of a new one each."""

import json
import subprocess
import sys
from threading import Lock

from tests.support.bridge import Bridge

RUN_COMMANDS = """
import io, json, os, sys, traceback
os.environ["DJANGO_SETTINGS_MODULE"] = "ccbridge.settings"
import django
from django.core.management import call_command
from django.db import connections
django.setup()
for line in sys.stdin:
    try:
        call_command(*json.loads(line), stdout=(output := io.StringIO()))
        answer = {"output": output.getvalue()}
    except Exception:
        answer = {"error": traceback.format_exc()}
    connections.close_all()
    print(json.dumps(answer), flush=True)
"""


class SharedBridge(Bridge):
    """`command` still starts a process of its own, for the tests that are about a command."""

    def __enter__(self):
        self._turn = Lock()
        self._commands = subprocess.Popen(
            [sys.executable, "-c", RUN_COMMANDS],
            cwd=self.root,
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        return super().__enter__()

    def __exit__(self, *exc_info):
        super().__exit__(*exc_info)
        self._commands.communicate()

    def set_up(self, *arguments):
        with self._turn:
            print(json.dumps([*map(str, arguments)]), file=self._commands.stdin, flush=True)
            answer = json.loads(self._commands.stdout.readline())
        assert "error" not in answer, answer["error"]
        return answer["output"]
