"""Sorts a job's refused commands into those of the turn that its page shows, and earlier ones."""

from dataclasses import dataclass

from jobs.models import Denial, Job
from jobs.services import denials

_IN_SIGHT = 3


@dataclass(frozen=True)
class RefusalList:
    denials: list[Denial]

    def __len__(self) -> int:
        return len(self.denials)

    @property
    def first(self) -> list[Denial]:
        return self.denials[:_IN_SIGHT]

    @property
    def rest(self) -> list[Denial]:
        return self.denials[_IN_SIGHT:]

    @property
    def allowable(self) -> list[Denial]:
        return [denial for denial in self.denials if denial.rights]


class Refusals:
    def __init__(self, job: Job, turn: int | None) -> None:
        outstanding = denials.outstanding(job)
        # One from before turns were recorded counts as the first turn's.
        self.present = RefusalList([each for each in outstanding if (each.turn or 1) == turn])
        self.earlier = RefusalList([each for each in outstanding if (each.turn or 1) != turn])
