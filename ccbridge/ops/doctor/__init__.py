"""`doctor` says whether a job submitted now would run, and if not, what to do."""

import shlex
from collections.abc import Iterator

from django.utils import timezone

from ccbridge.core import locks, paths, schema
from ccbridge.ops.disks import disks_in_use
from ccbridge.ops.doctor.checkpoints import check_checkpoints
from ccbridge.ops.doctor.findings import Finding, fail, ok, warn
from ccbridge.ops.doctor.inside import check_here, check_in_service
from ccbridge.ops.doctor.location import check_location
from ccbridge.ops.doctor.machines import check_joining, check_machines
from ccbridge.ops.doctor.programs import login_fix
from ccbridge.ops.doctor.variables import check_variables
from jobs.models import Wait
from jobs.queue.holds import local_holds
from repos.config import changed_files


def examine() -> list[Finding]:
    is_up = locks.is_held(locks.SERVE)
    if refusals := list(check_joining()):  # Then the repos under this machine's name may not be its own.
        return [*refusals, *([] if schema.is_behind() else check_machines(is_up)), *check_variables(is_up)]
    return [
        *_check_service(is_up),
        *check_machines(is_up),
        *_check_holds(is_up),
        *check_location(),
        *_check_disks(),
        *check_checkpoints(),
        *_check_config_files(),
        *check_variables(is_up),
    ]


def _check_service(is_up: bool) -> list[Finding]:
    if not is_up:
        text = "Not running, so these checks ran in this shell; start `ccbridge serve` and ask again."
        return [warn("service", text), *check_here()]
    if findings := check_in_service():
        return [ok("service", "Running; PATH, login and folders were checked inside it."), *findings]
    text = (
        "It is running but did not answer, so these checks ran in this shell; "
        f"restart it, and read {paths.log_file('tasks')} if that does not help."
    )
    return [fail("service", text), *check_here()]


def _check_holds(is_up: bool) -> Iterator[Finding]:
    for hold in sorted(local_holds(), key=lambda hold: hold.since):
        since = f"{timezone.localtime(hold.since):%Y-%m-%d %H:%M}"
        if hold.reason == Wait.LOGIN:
            text = f"The queue is held since {since}: a job was refused, whatever credentials are stored."
            fix = hold.detail or f"{login_fix()} If credit is low, add some."
            yield fail("login", f"{text} {fix} It retries by itself.")
        elif hold.reason == Wait.RESTART:
            if is_up and not schema.newer_version_advice():
                fix = "Restart the service, with `ccbridge restart_service` if it is installed."
                yield fail("queue", f"cc-bridge has changed on disk: restart needed. {fix}")
        elif hold.reason == Wait.PAUSED:
            yield warn("queue", f"It is paused since {since}; resume it in the admin.")
        else:
            until = f" at {timezone.localtime(hold.until):%Y-%m-%d %H:%M}" if hold.until else ""
            name = hold.model_family.title() or "usage"
            yield warn("queue", f"The {name} limit is reached; it tries again by itself{until}.")


def _check_disks() -> Iterator[Finding]:
    for disk in disks_in_use():
        text = f"{disk.free_text} free for {disk.folder}"
        fix = "free some space, or run `ccbridge cleanup`"
        yield fail("disk", f"Only {text}; {fix}.") if disk.is_low else ok("disk", text)


def _check_config_files() -> Iterator[Finding]:
    for file in changed_files():
        command = shlex.join(["ccbridge", "import_config", str(file)])
        yield warn("config", f"{file} has changed since it was imported; run `{command}`.")
