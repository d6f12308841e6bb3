from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ccbridge.core.actors import Actor
from ccbridge.core.language import translated
from ccbridge.core.tokens import digest
from jobs.models.job import Job, Status
from jobs.models.rights import Right, rights_in
from jobs.models.run import Run
from repos.models import Repo

ALLOW, DECLINE = "Allow", "Decline"
"""These are the options of every permission."""


class DecisionKind(models.TextChoices):
    QUESTION = "question", _("question")
    PERMISSION = "permission", _("permission")
    REQUEST = "request", _("request")


class DecisionStatus(models.TextChoices):
    OPEN = "open", _("open")
    ANSWERED = "answered", _("answered")
    DECLINED = "declined", _("declined")
    CLOSED = "closed", _("closed")
    REJECTED = "rejected", _("rejected")


# A question with a key is a routine's, and is kept for later ticks.
IN_QUEUE = models.Q(kind="request") | ~models.Q(key="")
# What the human queue's files have yet to show.
UNWRITTEN = (
    (IN_QUEUE | models.Q(status="rejected"))
    & ~models.Q(status="closed")
    & ~models.Q(in_file=models.F("status"))
)


class DecisionQuerySet(models.QuerySet["Decision"]):
    def holding(self) -> "DecisionQuerySet":
        """Returns the decisions that keep their job in `waiting_decision`."""
        return self.filter(status=DecisionStatus.OPEN).exclude(kind=DecisionKind.REQUEST)

    def requests(self) -> "DecisionQuerySet":
        """Returns the requests of the human queue: the open, done and declined ones."""
        return self.filter(kind=DecisionKind.REQUEST).exclude(status=DecisionStatus.REJECTED)

    def queued(self) -> "DecisionQuerySet":
        """Returns the requests, and the routines' questions that are open, answered or declined."""
        return self.filter(IN_QUEUE).exclude(status__in=[DecisionStatus.REJECTED, DecisionStatus.CLOSED])

    def over_limit(self) -> "DecisionQuerySet":
        """Returns the questions that the daily limit has set aside, and that have not been asked since."""
        return self.filter(kind=DecisionKind.QUESTION, status=DecisionStatus.REJECTED, passed_on=False)

    def set_aside(self) -> "DecisionQuerySet":
        """Returns the routines' questions for which no job waits: over the limit, or reopened in the file."""
        shown_with_job = [Status.WAITING_DECISION, Status.FAILED, Status.QUEUED, Status.RUNNING]
        return self.over_limit() | self.holding().exclude(key="").exclude(job__status__in=shown_with_job)

    def settle(self, status: str, *, answer: str = "", passed_on: bool = False, by: Actor) -> int:
        """Gives the open decisions an outcome, and returns how many there were."""
        return self.filter(status=DecisionStatus.OPEN).update(
            status=status, answer=answer, answered_by=by.name, answered_at=timezone.now(), passed_on=passed_on
        )

    def close(self, *, by: Actor, answer: str = "") -> None:
        """Ends the open questions and permissions without resuming their job."""
        if answer:
            questions = self.filter(kind=DecisionKind.QUESTION)
            questions.settle(DecisionStatus.ANSWERED, answer=answer, passed_on=True, by=by)
        self.holding().settle(DecisionStatus.CLOSED, by=by)
        # An approval that was never used must not let its call run after some later reply.
        unused = self.filter(kind=DecisionKind.PERMISSION, status=DecisionStatus.ANSWERED, passed_on=False)
        unused.update(status=DecisionStatus.CLOSED)


class Decision(models.Model):
    """Records something put to the owner: a report's question, a tool call to permit, or a request."""

    repo = models.ForeignKey(Repo, models.CASCADE, related_name="decisions", verbose_name=_("repo"))
    # SET_NULL: a request outlives its job.
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, related_name="decisions")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="decisions")
    kind = models.CharField(_("kind"), max_length=12, choices=DecisionKind)
    key = models.CharField(max_length=200, blank=True)
    title = models.TextField(_("title"))
    body = models.TextField(blank=True)
    options = models.JSONField(default=list, blank=True)
    recommended = models.TextField(blank=True)
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    call = models.JSONField(
        null=True, blank=True, help_text="A permission's tool call: id, name, input, cwd, shape, folder."
    )
    translations = models.JSONField(
        null=True, blank=True, help_text="Of a permission's body, or of why it was rejected, by language."
    )
    uses_allowance = models.BooleanField(default=False, help_text="Counts toward `daily_request_limit`.")

    status = models.CharField(
        _("status"), max_length=10, choices=DecisionStatus, default=DecisionStatus.OPEN, db_index=True
    )
    answer = models.TextField(_("answer"), blank=True)
    answered_by = models.CharField(max_length=200, blank=True)
    answered_at = models.DateTimeField(null=True, blank=True)
    remembered = models.BooleanField(null=True, help_text="An approval also widened the repo's rights.")
    passed_on = models.BooleanField(default=False, help_text="The answer has gone to the job.")
    in_file = models.CharField(
        max_length=10, blank=True, help_text="The status that the human queue's files last showed for it."
    )
    file_body = models.TextField(
        blank=True, default="", db_default="", help_text="A question's entry in the human queue, as written."
    )

    objects = DecisionQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        verbose_name = _("decision")
        verbose_name_plural = _("decisions")
        indexes = [models.Index(fields=["repo"], condition=UNWRITTEN, name="decision_unwritten")]

    def __str__(self) -> str:
        return self.title

    @property
    def translated_body(self) -> str:
        return translated(self.body, None if self.status == DecisionStatus.REJECTED else self.translations)

    @property
    def translated_answer(self) -> str:
        return translated(self.answer, self.translations if self.status == DecisionStatus.REJECTED else None)

    @property
    def text(self) -> str:
        return "\n".join([self.title, self.body, *self.options])

    @property
    def is_owners_own(self) -> bool:
        """Says whether the owner wrote this entry of the human queue."""
        return self.kind == DecisionKind.REQUEST and not self.uses_allowance

    @property
    def is_over_limit(self) -> bool:
        is_rejected = self.status == DecisionStatus.REJECTED
        return is_rejected and self.kind == DecisionKind.QUESTION and not self.passed_on

    @property
    def awaits_answer(self) -> bool:
        return self.status == DecisionStatus.OPEN or self.is_over_limit

    @property
    def rights(self) -> list[Right]:
        return rights_in(self.call or {})

    @property
    def approval(self) -> str | None:
        """Returns whether a permission was given `once` or `always`, if that is known."""
        if self.status != DecisionStatus.ANSWERED or self.remembered is None:
            return None
        return "always" if self.remembered else "once"

    @property
    def outcome(self) -> str:
        labels = {"once": _("allowed once"), "always": _("allowed for good")}
        return str(labels.get(self.approval or "") or self.get_status_display())

    @property
    def version(self) -> str:
        """Returns a digest of what is asked, which a later Run may change by asking the same title again."""
        return digest(repr((self.title, self.body, self.options, self.recommended)))[:8]
