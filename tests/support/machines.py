"""Real services on one PostgreSQL. To each, in its mount namespace, the others' folders are empty."""

import os
import secrets
import shlex
import signal
from contextlib import ExitStack, contextmanager, suppress

import psutil

from tests.support.bridge import PATIENCE_SECONDS, Bridge
from tests.support.helpers import eventually


class Machine(Bridge):
    def __init__(self, root, code, *, database, secret_key, hidden, env=None):
        self.name, self.hidden = root.name, hidden
        (root / "data").mkdir()
        (root / "data/secret_key").write_text(secret_key)
        joining = {"CCBRIDGE_DATABASE_URL": database, "CCBRIDGE_MACHINE": self.name}
        super().__init__(root, code, env={**joining, **(env or {})})

    def _command(self, *arguments):
        mounts = (f"mount -t tmpfs none {shlex.quote(str(folder))}" for folder in self.hidden)
        as_root, command = [], super()._command(*arguments)
        if os.geteuid() != 0:
            # Root only to mount. Claude Code names its folder in /tmp after the user's id.
            as_root = ["--map-root-user"]
            command = ["unshare", f"--map-user={os.geteuid()}", f"--map-group={os.getegid()}", *command]
        script = " && ".join([*mounts, 'exec "$@"'])
        return ["unshare", "--mount", *as_root, "sh", "-c", script, "sh", *command]

    def freeze(self):
        """Stops every process where it is, as sleep does. Its connections stay open."""
        while running := [each for each in self.processes() if _is_awake(each)]:
            _signal(running, signal.SIGSTOP)

    def thaw(self):
        _signal(self.processes(), signal.SIGCONT)

    def wait_until_seen(self, other, *, online):
        def is_so():
            return {each["name"]: each["online"] for each in self.get("/machines")["items"]}[
                other.name
            ] == online

        eventually(is_so, PATIENCE_SECONDS, other.logs)


def _is_awake(process):
    with suppress(psutil.Error):
        # A parent in vfork shows as waiting for the disk until its stopped child goes on.
        return process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_SLEEPING)


def _signal(processes, number):
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


@contextmanager
def machines(root, code, database, names, env=None):
    """Yields a running machine for each name. `env` maps a name to further variables."""
    roots, key = [root.resolve() / name for name in names], secrets.token_urlsafe(50)
    for folder in roots:
        folder.mkdir()
    with ExitStack() as stack:
        yield [
            stack.enter_context(
                Machine(
                    own,
                    code,
                    database=database,
                    secret_key=key,
                    hidden=[folder for folder in roots if folder != own],
                    env=(env or {}).get(own.name),
                )
            )
            for own in roots
        ]
