"""The plan says which queued jobs may start now, and why each of the others waits."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from ccbridge.core import schema
from ccbridge.core.language import gettext as _
from ccbridge.core.language import gettext_lazy
from ccbridge.core.phrases import joined
from jobs import alerts, lifecycle
from jobs.models import ACTIVE, AnyHold, EventKind, Job, Status, Wait
from jobs.queue import absence, holds
from jobs.queue.terminals import claude_processes_in, has_session, session_is_open
from repos.models import Mode, Repo, RepoDefaults
from repos.settings import load_defaults, settings_of

_FIELDS = (
    "status",
    *("repo_id", "mode", "model", "run_anyway", "session_id", "merge_intent"),
    *("waiting_on", "waiting_detail"),
)
_NOTICES = {
    Wait.PAUSED: gettext_lazy("Waiting for the queue to be resumed."),
    Wait.RESTART: gettext_lazy("Waiting for cc-bridge to be restarted."),
    Wait.LOGIN: gettext_lazy("Waiting for the Claude login."),
    Wait.USAGE_LIMIT: gettext_lazy("Waiting for the usage limit to lift."),
    Wait.BUDGET: gettext_lazy("Waiting for the budget."),
    Wait.DEPENDENCY: gettext_lazy("Waiting for another job."),
    Wait.REPO_LOCK: gettext_lazy("Waiting for the checkout to be free."),
    Wait.TERMINAL: gettext_lazy("Waiting for Claude Code to be closed in a terminal."),
    Wait.SLOT: gettext_lazy("Waiting for a free slot."),
    Wait.MACHINE: gettext_lazy("Waiting for a machine that is away."),
}


@dataclass(frozen=True)
class Waiting:
    reason: str
    detail: str = ""


@dataclass(frozen=True)
class Conditions:
    """Holds the rows that a plan and the claim after it both need."""

    holds: list[AnyHold]
    defaults: RepoDefaults

    @classmethod
    def read(cls) -> "Conditions":
        return cls(holds.local_holds(), load_defaults())


def find_terminals() -> dict[str, str]:
    """Finds Claude Code in the checkouts that jobs want. It is slow, so call it outside a transaction."""
    wanting = Job.objects.here().filter(status=Status.QUEUED, mode=Mode.DIRECT, run_anyway=False)
    return claude_processes_in(set(wanting.values_list("repo__path", flat=True)))


def plan(terminals: Mapping[str, str], conditions: Conditions | None = None) -> dict[Job, Waiting | None]:
    """Maps this machine's queued jobs, oldest first, to why they wait. One with None takes a slot."""
    active = list(Job.objects.here().filter(status__in=ACTIVE).only(*_FIELDS).order_by("pk"))
    if not (queued := [job for job in active if job.status == Status.QUEUED]):
        return {}
    capacity = _Capacity(terminals, active, conditions or Conditions.read())
    return {job: capacity.admit(job) for job in queued}


def record_wait(job: Job, waiting: Waiting) -> None:
    if (job.waiting_on, job.waiting_detail) == (waiting.reason, waiting.detail):
        return
    with transaction.atomic():
        row = Job.objects.filter(pk=job.pk, status=Status.QUEUED, run_anyway=job.run_anyway)
        changed = row.exclude(waiting_on=waiting.reason, waiting_detail=waiting.detail)
        if changed.update(waiting_on=waiting.reason, waiting_detail=waiting.detail) and waiting.reason:
            sentences = filter(None, [str(_NOTICES[Wait(waiting.reason)]), waiting.detail])
            lifecycle.log(job.pk, EventKind.NOTICE, joined(" ", sentences))
            if waiting.reason == Wait.TERMINAL:
                alerts.alert_terminal_wait(lifecycle.get_job(job.pk), waiting.detail)


def unmet_dependencies() -> list[tuple[int, int, str]]:
    """Returns (job, awaited job, its status) triples. Dependencies bind until a job's first Run."""
    met = Q(to_job__status=Status.MERGED) | Q(to_job__status=Status.DONE, to_job__has_unmerged_commits=False)
    links = Job.depends_on.through.objects.filter(from_job__status=Status.QUEUED, from_job__runs=None)
    return list(links.exclude(met).order_by("pk").values_list("from_job_id", "to_job_id", "to_job__status"))


class _Capacity:
    """Tracks the slots, checkouts and budgets that are free, as queued jobs are admitted in turn."""

    def __init__(self, terminals: Mapping[str, str], active: list[Job], conditions: Conditions) -> None:
        running = [job for job in active if job.status == Status.RUNNING]
        self.slots = settings.MAX_RUNNING - len(running)
        self.checkout_users = {job.repo_id: job.pk for job in running if job.mode == Mode.DIRECT}
        self.holds, defaults = conditions.holds, conditions.defaults
        self.due_for_probe = {hold for hold in self.holds if hold.until and hold.until <= timezone.now()}
        self.outdated = schema.newer_version_advice()  # The sweep sets its hold only seconds later.
        self.awaited_machines = absence.awaited_machines()
        self.awaited = defaultdict(list)
        for job_id, awaited_id, _status in unmet_dependencies():
            self.awaited[job_id].append(str(awaited_id))
        repos = Repo.objects.filter(pk__in={job.repo_id for job in active if job.status == Status.QUEUED})
        self.repo_models = {repo.pk: settings_of(repo, defaults).model for repo in repos if self.holds}
        self.terminals = {repo.pk: terminals[repo.path] for repo in repos if repo.path in terminals}
        self.spent_budgets = {
            repo.pk: budget
            for repo in repos
            if (budget := settings_of(repo, defaults).daily_budget_usd) is not None
            and repo.usage.cost_today() >= budget
        }

    def admit(self, job: Job) -> Waiting | None:
        if waiting := self._obstacle(job):
            return waiting
        self.slots -= 1
        self.due_for_probe.difference_update(self._holds_on(job))
        if job.mode == Mode.DIRECT:
            self.checkout_users[job.repo_id] = job.pk
        return None

    def _holds_on(self, job: Job) -> list[AnyHold]:
        return [hold for hold in self.holds if hold.covers(job.model or self.repo_models[job.repo_id])]

    def _obstacle(self, job: Job) -> Waiting | None:
        if job.merge_intent is not None:
            return Waiting("", _("A merge is under way."))
        if not self.due_for_probe.issuperset(held := self._holds_on(job)):
            return Waiting(held[0].reason, held[0].detail)
        if self.outdated:
            return Waiting(Wait.RESTART, self.outdated)
        if job.repo_id in self.spent_budgets:
            detail = _("Today's $%(budget)g is spent; raise daily_budget_usd, or wait a day.")
            return Waiting(Wait.BUDGET, detail % {"budget": self.spent_budgets[job.repo_id]})
        if job.pk in self.awaited:
            detail = _("It starts after job %(ids)s.") % {"ids": ", ".join(self.awaited[job.pk])}
            return Waiting(Wait.DEPENDENCY, detail)
        if job.pk in self.awaited_machines:
            detail = _("It needs files from %(name)s.") % {"name": self.awaited_machines[job.pk]}
            return Waiting(Wait.MACHINE, detail)
        if job.mode == Mode.DIRECT and job.repo_id in self.checkout_users:
            detail = _("Job %(id)s has the checkout.") % {"id": self.checkout_users[job.repo_id]}
            return Waiting(Wait.REPO_LOCK, detail)
        if not job.run_anyway and has_session(job):
            return Waiting(Wait.TERMINAL, session_is_open())
        if job.mode == Mode.DIRECT and job.repo_id in self.terminals and not job.run_anyway:
            return Waiting(Wait.TERMINAL, self.terminals[job.repo_id])
        return Waiting(Wait.SLOT) if self.slots <= 0 else None
