"""Keeps the service and its runners away while a command replaces or moves the database."""

from collections.abc import Iterator
from contextlib import contextmanager

from ccbridge.core import locks, paths, version
from ccbridge.core.errors import Refusal

RUNNER_EXIT_SECONDS = 15


@contextmanager
def service_stopped(then: str) -> Iterator[None]:
    """Holds the service's lock, so that it cannot start halfway through. `then` ends a refusal's advice."""
    if not (lock := locks.try_lock(locks.SERVE, patience=0.5)):
        raise Refusal("running", f"cc-bridge is running; stop it, then {then}.")
    with lock, locks.locked_once("migrate"):
        version.forget_served()
        for runner in paths.folder("run").glob("job-*.lock"):
            _await_runner(runner.stem, then)
        yield


def _await_runner(name: str, then: str) -> None:
    """Waits for a runner to exit. One that only awaits a reply exits soon after the service stops."""
    if not (lock := locks.try_lock(name, patience=RUNNER_EXIT_SECONDS)):
        fix = f"wait for it to end, or start cc-bridge and cancel it, then {then}"
        raise Refusal("running", f"Job {name.removeprefix('job-')} is still running; {fix}.")
    lock.close()
