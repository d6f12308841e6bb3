"""A named pipe lets one process wake another at once, instead of waiting for its next poll."""

import os
import select
from contextlib import suppress

from ccbridge.core.paths import run_file


def notify(name: str) -> bool:
    """Wakes the process that listens on the pipe `name`, and returns whether there was one."""
    try:
        pipe = os.open(run_file(f"{name}.pipe"), os.O_WRONLY | os.O_NONBLOCK)
        try:
            os.write(pipe, b"!")
        finally:
            os.close(pipe)
    except OSError:
        return False
    return True


class WakeupPipe:
    """This is the listening end. Only one process at a time may listen under a name."""

    def __init__(self, name: str) -> None:
        self._path = run_file(f"{name}.pipe")
        with suppress(FileExistsError):
            os.mkfifo(self._path)
        self._pipe = os.open(self._path, os.O_RDWR | os.O_NONBLOCK)

    def wait(self, seconds: float) -> None:
        if select.select([self._pipe], [], [], seconds)[0]:
            with suppress(BlockingIOError):
                os.read(self._pipe, 65536)

    def notify(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._pipe, b"!")

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        os.close(self._pipe)
