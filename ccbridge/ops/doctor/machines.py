"""Checks that this machine fits the others that share its database, and lists them."""

import ipaddress
from collections.abc import Iterator
from urllib.parse import urlsplit

from django.conf import settings
from django.utils import timezone

import ccbridge
from ccbridge.core import machines, schema, version
from ccbridge.core.errors import Refusal
from ccbridge.core.machines import registry
from ccbridge.core.models import Machine
from ccbridge.ops.doctor.findings import Finding, fail, ok, warn


def check_joining() -> Iterator[Finding]:
    """Yields the reasons for which the other commands are refused."""
    for subject, require in (("joining", registry.require_welcome), ("version", schema.require_current)):
        try:
            require()
        except Refusal as refusal:
            yield fail(subject, refusal.detail)


def check_machines(is_up: bool) -> Iterator[Finding]:
    if not machines.is_shared():
        return
    if advice := schema.newer_version_advice():
        yield fail("version", f"{advice} Until then it starts no job.")
    rows = list(Machine.objects.with_state())
    own = next((row for row in rows if row.key == registry.stored_key()), None)
    others = [row for row in rows if row is not own and not row.retired_at]
    if own is None:
        yield warn("machines", "This one has not joined yet; `ccbridge serve` adds it.")
    yield from (_describe(row, is_own=row is own) for row in rows)
    yield from _check_versions(others)
    url = own.url if own and is_up else settings.CONFIGURED_MACHINE_URL or settings.BASE_URL
    yield from _check_addresses(Machine(name=machines.local(), url=url, place=registry.place()), others)


def _describe(row: Machine, *, is_own: bool) -> Finding:
    subject, facts = f"machine {row.name}", f"cc-bridge {row.release} at {row.url}"
    if is_own:
        return ok(subject, f"This one; {facts}")
    if row.retired_at:
        return ok(subject, "Retired.")
    if row.online:
        return ok(subject, f"Online; {facts}. Run `ccbridge doctor` there to check its repos and login.")
    since = f" since {timezone.localtime(row.seen_at):%Y-%m-%d %H:%M}" if row.seen_at else ""
    return warn(subject, f"Away{since}, so its jobs wait; {facts}")


def _check_versions(others: list[Machine]) -> Iterator[Finding]:
    fix = "install the same version on every machine, and restart each"
    for other in others:
        if other.release != ccbridge.__version__:
            text = f"{other.name} runs cc-bridge {other.release}, and this machine has {ccbridge.__version__}"
            yield warn("version", f"{text}; {fix}.")
        elif other.code_digest != version.on_disk():
            yield warn("version", f"{other.name} runs other code than this machine has; {fix}.")


def _check_addresses(own: Machine, others: list[Machine]) -> Iterator[Finding]:
    for machine in (everyone := [own, *others]):
        rest = [other for other in everyone if other is not machine]
        if _is_loopback(machine.url) and (far := [each for each in rest if _host(each) != _host(machine)]):
            cause = f"{far[0].name} is on another host, and cannot reach {machine.name} at {machine.url}"
        elif not _is_loopback(machine.url) and (twins := [each for each in rest if each.url == machine.url]):
            cause = f"{machine.name} and {twins[0].name} have the same address, {machine.url}"
        else:
            continue
        fix = f"set CCBRIDGE_MACHINE_URL on {machine.name} to an address at which the others reach it"
        yield (fail if machine is own else warn)("address", f"{cause}; for artifacts, {fix}, and restart it.")


def _host(machine: Machine) -> str:
    return machine.place.partition(":")[0]


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified
