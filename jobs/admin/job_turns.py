"""Groups a job's conversation into turns, each with the owner's messages and the Run that answered."""

from bisect import bisect_left
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from django.db.models.functions import Left

from artifacts.models import Artifact
from ccbridge.core.text import shorten
from jobs.models import Attachment, Decision, DecisionKind, DecisionStatus, Job, Run
from jobs.reports import without_shown

CUT = 600


@dataclass(frozen=True)
class MessageExcerpt:
    pk: int
    by: str
    start: str
    files: list[Attachment]

    @property
    def text(self) -> str:
        return shorten(self.start, CUT)

    @property
    def is_cut(self) -> bool:
        return len(self.start) > CUT


@dataclass(frozen=True)
class Turn:
    run: Run
    messages: list[MessageExcerpt] = field(default_factory=list)


@dataclass(frozen=True)
class TurnReport:
    """Holds a turn's report without the sections that stand beside it as cards and players."""

    text: str
    settled: list[Decision]

    @classmethod
    def of(cls, run: Run, *, artifacts: Iterable[Artifact], cards: Collection[Decision] = ()) -> "TurnReport":
        if not run.report:
            return cls("", [])
        questions = list(Decision.objects.filter(job=run.job_id, kind=DecisionKind.QUESTION).defer("body"))
        paths = {artifact.path for artifact in artifacts if artifact.note is not None}
        text = without_shown(run.report, titles={each.title for each in questions}, paths=paths)
        own = (each for each in questions if each.run_id == run.pk and each not in cards)
        return cls(text, [each for each in own if each.status != DecisionStatus.OPEN])


class Conversation:
    def __init__(self, job: Job) -> None:
        self.turns = [Turn(run) for run in job.runs.defer("report", "reason", "drafts")]
        self.brief: MessageExcerpt | None = None
        self.undelivered: list[MessageExcerpt] = []
        ends = [turn.run.ended_at for turn in self.turns if turn.run.ended_at]
        messages = job.messages.defer("text").annotate(start=Left("text", CUT + 1))
        for message in messages.prefetch_related("attachments"):
            excerpt = MessageExcerpt(message.pk, message.by, message.start, list(message.attachments.all()))
            if self.brief is None and job.brief.startswith(message.start):
                self.brief = excerpt
            elif self.turns and (message.delivered_at or message.seen):
                index = bisect_left(ends, message.delivered_at or message.sent_at or message.created_at)
                self.turns[min(index, len(self.turns) - 1)].messages.append(excerpt)
            else:
                self.undelivered.append(excerpt)
