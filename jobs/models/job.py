import secrets
import uuid
from functools import partial
from typing import TYPE_CHECKING

from django.apps import apps
from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ccbridge.core import machines, paths
from ccbridge.core.machines import registry
from jobs.models.checklist import Progress
from jobs.models.outputs import dependency_files
from repos.context import WorkspaceContext
from repos.models import Effort, Mode, Repo
from repos.settings import settings_of
from repos.workspaces import Prepared, Workspace, open_workspace

if TYPE_CHECKING:
    from jobs.models.pull_request import PullRequest


class Status(models.TextChoices):
    QUEUED = "queued", _("queued")
    RUNNING = "running", _("running")
    WAITING_DECISION = "waiting_decision", _("needs a decision")
    DONE = "done", _("done")
    FAILED = "failed", _("failed")
    CANCELLED = "cancelled", _("cancelled")
    MERGED = "merged", _("merged")


ACTIVE = (Status.QUEUED, Status.RUNNING)
AT_REST = tuple(status for status in Status if status not in ACTIVE)


class Wait(models.TextChoices):
    SLOT = "slot", _("waiting for a free slot")
    REPO_LOCK = "repo_lock", _("another job is working in this checkout")
    TERMINAL = "terminal", _("Claude Code is open in this checkout")
    DEPENDENCY = "dependency", _("waiting for another job")
    LOGIN = "login", _("the Claude login needs attention")
    USAGE_LIMIT = "usage_limit", _("the usage limit is reached")
    BUDGET = "budget", _("today's budget is spent")
    PAUSED = "paused", _("the queue is paused")
    RESTART = "restart", _("restart needed")
    MACHINE = "machine", _("a machine is away")


class FailType(models.TextChoices):
    SETUP = "setup", _("setup failed")
    MISSING_INPUTS = "missing_inputs", _("inputs are missing")
    BLOCKED_BY_INPUT = "blocked_by_input", _("blocked by its input")
    TIMEOUT = "timeout", _("ran out of time")
    NO_REPORT = "no_report", _("ended without a report")
    AGENT_ERROR = "agent_error", _("Claude Code failed")
    INTERRUPTED = "interrupted", _("interrupted")
    SANDBOX = "sandbox", _("the sandbox could not start")
    DEPENDENCY = "dependency", _("a job it depends on was cancelled")


UNSEARCHED = models.Q(searched_seq__lt=models.F("last_seq"))


def new_key() -> str:
    return secrets.token_hex(16)


class JobQuerySet(models.QuerySet["Job"]):
    def here(self) -> "JobQuerySet":
        return self.filter(machines.here())

    def for_cards(self) -> "JobQuerySet":
        """Leaves out the long texts, which a list never shows."""
        row = ("title", "status", "status_at", "waiting_on", "waiting_detail", "fail_type", "unread")
        return self.select_related("repo").only(
            *row, "reverted", "checklist", "model_used", "planning", "merge_blocker", "repo__name"
        )

    def asking(self) -> "JobQuerySet":
        """Returns the jobs that wait for a decision, and the failed ones that left a question open."""
        decisions = apps.get_model("jobs", "Decision").objects.holding()
        failed = decisions.filter(job__status=Status.FAILED).values("job")
        return self.filter(models.Q(status=Status.WAITING_DECISION) | models.Q(pk__in=failed))

    def behind_failure(self) -> "JobQuerySet":
        """Returns the queued jobs that cannot start, because a job that they depend on has failed."""
        # Not a join, for which SQLite would pair every queued job with every failed one.
        failed = Job.objects.filter(pk=models.OuterRef("to_job"), status=Status.FAILED)
        links = Job.depends_on.through.objects.filter(models.Exists(failed), from_job=models.OuterRef("pk"))
        return self.filter(models.Exists(links), status=Status.QUEUED, runs=None)

    def unread_reports(self) -> "JobQuerySet":
        """Returns the finished jobs that need nothing but reading."""
        return self.filter(unread=True, has_unmerged_commits=False, status__in=[Status.DONE, Status.MERGED])


class Job(models.Model):
    """Holds a brief and all that came of it. Only `jobs.lifecycle` changes `status`."""

    repo = models.ForeignKey(Repo, models.CASCADE, related_name="jobs", verbose_name=_("repo"))
    machine = machines.MachineField(
        _("machine"), help_text="Its repo's at the time. It never runs elsewhere."
    )
    title = models.TextField(_("title"))
    brief = models.TextField(_("brief"))
    mode = models.CharField(_("mode"), max_length=10, choices=Mode)
    sandboxed = models.BooleanField(default=False)
    model = models.CharField(_("model"), max_length=200, blank=True)
    effort = models.CharField(
        _("effort"), max_length=10, choices=Effort, blank=True, db_default="", default=""
    )
    base_branch = models.CharField(_("base branch"), max_length=250, blank=True)
    inputs = models.JSONField(_("inputs"), default=list, blank=True)
    inputs_changed = models.BooleanField(
        default=False, db_default=False, help_text="A reply gave inputs that no Run has found yet."
    )
    labels = models.JSONField(_("labels"), default=dict, blank=True)
    depends_on = models.ManyToManyField("self", symmetrical=False, related_name="dependents", blank=True)
    routine = models.ForeignKey("Routine", models.SET_NULL, null=True, blank=True, related_name="jobs")
    created_by = models.CharField(max_length=200)
    created_at = models.DateTimeField(_("created"), default=timezone.now)

    status = models.CharField(_("status"), max_length=20, choices=Status, default=Status.QUEUED)
    status_at = models.DateTimeField(_("updated"), default=timezone.now)
    waiting_on = models.CharField(max_length=20, choices=Wait, blank=True)
    waiting_detail = models.TextField(blank=True)
    # Not limited to FailType: a staged job's result.json may name its own.
    fail_type = models.CharField(max_length=100, blank=True)
    error = models.TextField(blank=True)
    planning = models.BooleanField(default=False, help_text="Until the plan is accepted, nothing may change.")
    run_anyway = models.BooleanField(default=False)
    cancel_requested_by = models.CharField(max_length=200, blank=True)
    cancel_requested_at = models.DateTimeField(null=True, blank=True)
    unread = models.BooleanField(default=False, help_text="It came to rest, and the owner has not looked.")
    closed = models.BooleanField(default=False, help_text="The owner accepted the latest result as it is.")
    reverted = models.BooleanField(default=False, db_default=False, help_text="A revert left it cancelled.")

    key = models.CharField(max_length=32, default=new_key, editable=False)
    session_id = models.UUIDField(default=uuid.uuid4)
    from_session = models.UUIDField(null=True, blank=True, help_text="The terminal session it carries on.")
    branch = models.CharField(max_length=250, blank=True)
    workspace_state = models.JSONField(default=dict, blank=True)
    has_unmerged_commits = models.BooleanField(default=False, help_text="As of the last Run, for lists.")
    merge_blocker = models.JSONField(null=True, blank=True, help_text="The first one's code and files.")
    git_watch = models.JSONField(null=True, blank=True, help_text="File times as of the last snapshot.")
    passed_head = models.CharField(max_length=64, blank=True, help_text="The commit that passed `check`.")
    check_output = models.TextField(blank=True)
    merge_intent = models.JSONField(null=True, blank=True, help_text="While set, no Run is claimed.")
    result = models.JSONField(null=True, blank=True)
    checklist = models.JSONField(null=True, blank=True, help_text="The model's own plan, as ChecklistItems.")
    model_used = models.CharField(max_length=200, blank=True, db_default="", default="")
    cost_usd = models.FloatField(_("cost"), default=0)
    last_seq = models.PositiveIntegerField(default=0)
    searched_seq = models.IntegerField(default=-1, db_default=-1, help_text="`last_seq` as of its JobWords.")

    objects = JobQuerySet.as_manager()

    merge_pending = False
    """It is not stored. A service sets it on the job that it returns, if a `QueuedMerge` is pending."""

    class Meta:
        verbose_name = _("job")
        verbose_name_plural = _("jobs")
        constraints = [
            models.UniqueConstraint(
                fields=["repo"],
                condition=models.Q(mode="direct", status="running"),
                name="one_running_direct_job_per_repo",
            )
        ]
        indexes = [
            models.Index(fields=["status", "id"], name="job_by_status"),
            models.Index(fields=["status_at"], name="job_by_status_time"),
            models.Index(fields=["id"], condition=models.Q(unread=True), name="job_unread"),
            models.Index(fields=["id"], condition=models.Q(has_unmerged_commits=True), name="job_unmerged"),
            models.Index(fields=["id"], condition=models.Q(merge_intent__isnull=False), name="job_merging"),
            models.Index(fields=["id"], condition=UNSEARCHED, name="job_unsearched"),
            # These serve the inbox. They come last, since among equals SQLite takes the newest index.
            models.Index(
                fields=["status", "id"], condition=models.Q(has_unmerged_commits=True), name="job_to_merge"
            ),
            models.Index(
                fields=["status", "fail_type", "id", "unread"],
                condition=models.Q(unread=True),
                name="job_unread_by_cause",
            ),
            models.Index(
                fields=["status", "id"], condition=models.Q(unread=True), name="job_unread_by_status"
            ),
            models.Index(
                fields=["status", "id"],
                condition=models.Q(unread=True, has_unmerged_commits=False),
                name="job_unread_report",
            ),
            models.Index(
                fields=["status", "id"],
                condition=models.Q(has_unmerged_commits=True, merge_blocker__isnull=True),
                name="job_ready_to_merge",
            ),
            models.Index(
                fields=["status", "id"],
                condition=models.Q(has_unmerged_commits=True, merge_blocker__isnull=False),
                name="job_blocked_from_merge",
            ),
        ]

    def __str__(self) -> str:
        return f"#{self.pk} {self.title}"

    @property
    def page(self) -> str:
        # Not reverse(): runners and background tasks never load the URLs.
        return f"/admin/jobs/job/{self.pk}/change/"

    @property
    def url(self) -> str:
        return settings.BASE_URL + self.page

    @property
    def is_reverted(self) -> bool:
        return self.reverted and self.status == Status.CANCELLED

    @property
    def status_label(self) -> str:
        return str(_("reverted")) if self.is_reverted else self.get_status_display()

    @property
    def at_rest(self) -> bool:
        return self.status in AT_REST

    @property
    def chosen_model(self) -> str:
        """Returns the model that Claude Code is asked for, or nothing if that is left to it."""
        return self.model or settings_of(self.repo).model

    @property
    def progress(self) -> Progress | None:
        return Progress.of(self.checklist) if self.checklist else None

    @property
    def is_here(self) -> bool:
        return machines.is_local(self.machine)

    @property
    def failed_on_inputs(self) -> bool:
        return self.fail_type in (FailType.MISSING_INPUTS, FailType.BLOCKED_BY_INPUT)

    def require_here(self) -> None:
        if not self.is_here:
            raise registry.away(self.machine)

    def workspace(self) -> Workspace:
        """Returns the job's workspace, built from this row and `repo` as they were loaded.

        On another machine than the job's it refuses, since a missing folder would read as an empty one.
        """
        self.require_here()
        return self.workspace_layout()

    def workspace_path(self) -> str:
        """Returns where the job works, as its own machine would write it."""
        path, ours = self.workspace_layout().path, paths.data_folder()
        if self.is_here or not path.is_relative_to(ours):
            return str(path)
        return str(registry.machine_named(self.machine).data_folder / path.relative_to(ours))

    def workspace_layout(self) -> Workspace:
        """Returns the workspace on any machine, only to ask what its mode and settings allow."""
        context = WorkspaceContext(
            job_id=self.pk,
            key=self.key,
            mode=self.mode,
            sandboxed=self.sandboxed,
            settings=settings_of(self.repo),
            base_branch=self.base_branch,
            inputs=tuple(self.inputs),
            inputs_changed=self.inputs_changed,
            dependency_files=partial(dependency_files, self),
            keeps_memory=self.routine_id is not None,
            state=self.workspace_state,
        )
        return open_workspace(context)

    def latest_pull_request(self) -> "PullRequest | None":
        # The state tells the jobs that cannot have one, which spares them the query.
        return self.pull_requests.last() if self.workspace_state.get("upstream") else None

    def remember(self, prepared: Prepared) -> None:
        self.workspace_state = prepared.state
        self.branch = prepared.branch or self.branch
        self.base_branch = prepared.base_branch or self.base_branch
        self.save(update_fields=["workspace_state", "branch", "base_branch"])
