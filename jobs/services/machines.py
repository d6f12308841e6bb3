"""Lists the machines, and retires one that will not be back."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.db import transaction
from django.utils import timezone

import ccbridge
from ccbridge.core import machines
from ccbridge.core.actors import CONFIGURE, Actor
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.machines import registry
from ccbridge.core.models import Machine
from jobs import lifecycle
from jobs.merging import queue
from jobs.models import (
    ACTIVE,
    AnyHold,
    EventKind,
    FailType,
    Job,
    MachineHold,
    PlanUsage,
    Push,
    QueuedMerge,
    Routine,
    RunStatus,
    Status,
    Wait,
)
from jobs.queue.holds import all_holds
from jobs.services import plan_usage
from jobs.services.routines import disable_routine


@dataclass(frozen=True)
class MachineState:
    name: str
    online: bool
    retired: bool
    seen_at: datetime | None
    release: str
    slots: int
    running: int
    queued: int
    holds: list[AnyHold]
    plan_usage: list[PlanUsage]

    @property
    def login(self) -> str:
        return "needed" if any(hold.reason == Wait.LOGIN for hold in self.holds) else "ok"


def list_machines(*, by: Actor) -> list[MachineState]:
    by.require("read")
    active = Job.objects.filter(status__in=ACTIVE).values_list("machine", "status")
    counts = Counter((_owner(name), status) for name, status in active)
    holds = [hold for hold in all_holds() if hold.reason != Wait.PAUSED]
    windows = plan_usage.current()
    return [
        MachineState(
            name=row.name,
            online=row.online,
            retired=row.retired_at is not None,
            seen_at=row.seen_at,
            release=row.release,
            slots=row.slots,
            running=counts[row.name, Status.RUNNING],
            queued=counts[row.name, Status.QUEUED],
            holds=[hold for hold in holds if not hold.machine or _owner(hold.machine) == row.name],
            plan_usage=[window for window in windows if window.machine == row.name],
        )
        for row in _rows()
    ]


def _owner(name: str) -> str:
    return machines.local() if machines.is_local(name) else name


def _rows() -> list[Machine]:
    """Returns this machine first. It is online since it answers, and on SQLite it keeps no heartbeat."""
    own = Machine(name=machines.local(), release=ccbridge.__version__, slots=settings.MAX_RUNNING)
    own.online, own.seen_at = True, timezone.now()
    return [own, *(Machine.objects.with_state().exclude(name=own.name) if machines.is_shared() else ())]


@transaction.atomic
def retire_machine(*, name: str, by: Actor) -> Machine:
    """Ends all that waits for the machine, and keeps its history. Starting it again brings it back."""
    by.require(CONFIGURE)
    machine = registry.machine_named(name)
    if machine.online or not machines.is_shared():
        detail = _("Only a machine that is away can be retired; stop cc-bridge on %(name)s first.")
        raise Refusal("online", detail % {"name": machine.name})
    Machine.objects.in_service().filter(pk=machine.pk).update(retired_at=timezone.now())
    reason = _("The machine %(name)s was retired.") % {"name": machine.name}
    for job_id in (
        Job.objects.filter(machine=name, status__in=ACTIVE).order_by("pk").values_list("pk", flat=True)
    ):
        _fail(job_id, reason, by)
    Job.objects.filter(machine=name, merge_intent__isnull=False).update(merge_intent=None)
    for entry in QueuedMerge.objects.open().filter(job__machine=name):
        queue.conclude(entry, Refusal(registry.AWAY, reason))
    pushes = Push.objects.filter(repo__machine=name, state=Push.State.DUE)
    pushes.update(state=Push.State.FAILED, error=reason, at=timezone.now())
    for routine in Routine.objects.filter(repo__machine=name, enabled=True):
        disable_routine(routine)
    MachineHold.objects.filter(machine=name).delete()
    return machine


def _fail(job_id: int, reason: str, by: Actor) -> None:
    job, cause = lifecycle.locked_job(job_id), FailType.INTERRUPTED
    open_runs = job.runs.filter(status=RunStatus.RUNNING)
    open_runs.update(status=RunStatus.FAILED, fail_type=cause, reason=reason, ended_at=timezone.now())
    lifecycle.log(job_id, EventKind.ERROR, reason, by=by)
    lifecycle.move(job_id, leaving=ACTIVE, to=Status.FAILED, by=by, fail_type=cause, error=reason)
