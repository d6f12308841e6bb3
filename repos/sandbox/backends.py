"""This module picks the machine's backend and checks that it works."""

import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.text import tail
from repos.launcher import inherited_environment
from repos.sandbox.backend import Backend
from repos.sandbox.bubblewrap import Bubblewrap
from repos.sandbox.grants import Access, Grants, real
from repos.sandbox.safehouse import Safehouse

BACKENDS: dict[str, type[Backend]] = {Bubblewrap.name: Bubblewrap, Safehouse.name: Safehouse}
PROBE_COMMAND = ("/bin/sh", "-c", "echo started")
_PROBE_SECONDS = 60


def native_backend() -> type[Backend]:
    return Safehouse if sys.platform == "darwin" else Bubblewrap


def probe() -> str:
    """Starts an empty sandbox, and returns the backend's name. Being installed is not enough."""
    with tempfile.TemporaryDirectory() as name:
        folder = real(Path(name))
        backend = native_backend()(folder)
        command = [*backend.prefix(Grants(access={folder: Access.READ}), folder), *PROBE_COMMAND]
        require_start(backend, command, folder, inherited_environment())
    return backend.name


def require_start(backend: Backend, command: Sequence[str], cwd: Path, env: Mapping[str, str]) -> None:
    """Refuses unless `command`, which ends in PROBE_COMMAND, runs."""
    try:
        done = subprocess.run(
            command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS
        )
        if done.returncode == 0 and done.stdout.strip() == b"started":
            return
        cause = tail(done.stderr.decode(errors="replace").strip(), 500) or f"exit code {done.returncode}"
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = tail(str(error), 500)
    detail = _("The sandbox (%(backend)s) did not start: %(cause)s. To fix it, %(fix)s.")
    raise Refusal(
        "sandbox", detail % {"backend": backend.name, "cause": cause, "fix": backend.fix_for(cause)}
    )
