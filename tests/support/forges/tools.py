import fcntl
import os
import subprocess
from functools import cache
from pathlib import Path

_SCRIPT = Path(__file__).resolve().parents[3] / "scripts/forge-tools"
_ENVIRONMENT = dict(os.environ)  # Each test has a HOME of its own, and the cache is in the real one.


@cache
def tools_folder():
    with _SCRIPT.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        done = subprocess.run([_SCRIPT], env=_ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, f"scripts/forge-tools needs micromamba and npm:\n{done.stderr}"
    return Path(done.stdout.strip())
