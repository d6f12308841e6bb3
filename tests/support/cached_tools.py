import fcntl
import os
import subprocess
from functools import cache
from pathlib import Path

_SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"
_ENVIRONMENT = dict(os.environ)  # Each test has a HOME of its own, and the cache is in the real one.


@cache
def installed_by(script):
    """Returns the folder that a script fills with tools from registries."""
    with (_SCRIPTS / script).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        done = subprocess.run([_SCRIPTS / script], env=_ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, f"scripts/{script} needs micromamba and npm:\n{done.stderr}"
    return Path(done.stdout.strip())
