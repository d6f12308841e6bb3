"""This package sandboxes all that a job runs, with bubblewrap on Linux and Safehouse on macOS."""

from repos.sandbox.backends import BACKENDS, probe
from repos.sandbox.launcher import SandboxLauncher, require_key

__all__ = ["BACKENDS", "SandboxLauncher", "probe", "require_key"]
