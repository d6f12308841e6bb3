"""Prepares a job's artifacts for the players on its page."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from django.db.models import F
from django.urls import reverse
from django.utils.translation import gettext as _

from artifacts.models import Artifact, ArtifactKind
from ccbridge.core.unicode_paths import nfc
from jobs.models import Job
from jobs.services.files import reason_not_to_restore

PAGE_PLAYERS = 20
_PRELOADED = 6
_EARLIER_TAKES = 10


@dataclass
class Player:
    artifact: Artifact
    name: str
    """Is the file's name, or its path if another of the job's files has the same name."""
    has_later_take: bool = False
    preload: bool = False
    alternatives: list["Player"] = field(default_factory=list)
    """Lists the audio that this take can be compared with. The first is the default."""

    @property
    def take(self) -> str:
        return _("turn %(number)s") % {"number": vars(self.artifact)["turn"]}

    @cached_property
    def is_outdated(self) -> bool:
        return self.artifact.is_outdated(has_later_take=self.has_later_take)

    @cached_property
    def problem(self) -> str | None:
        return self.artifact.current_problem()

    @property
    def can_restore(self) -> bool:
        artifact = self.artifact
        return artifact.job.at_rest and artifact.is_replaced() and not reason_not_to_restore(artifact)

    @cached_property
    def original(self) -> str:
        return reverse("admin:artifact_file", args=[self.artifact.pk])

    @cached_property
    def source(self) -> str:
        return f"{self.original}?variant=preview" if self.artifact.has_preview else self.original

    @cached_property
    def waveform(self) -> str:
        return f"{self.original}?variant=waveform" if self.artifact.has_waveform else ""


class Playlist:
    """Loads every file that a job has listed, with one query."""

    def __init__(self, job: Job) -> None:
        self._all = list(job.artifacts.annotate(turn=F("run__number")))
        self._latest = {_location(artifact): artifact for artifact in self._all}
        self._names = Counter(map(_folded_name, self._latest.values()))

    def latest(self) -> list[Artifact]:
        """Returns the latest take of each file, newest turn first and in the order of its report."""
        return sorted(self._latest.values(), key=lambda artifact: (-artifact.run_id, artifact.pk))

    def of_turn(self, number: int) -> Sequence[Artifact]:
        return [artifact for artifact in self._all if artifact.turn == number]

    def players(self, artifacts: Sequence[Artifact]) -> list[Player]:
        players = [self._player(each, preload=n < _PRELOADED) for n, each in enumerate(artifacts)]
        audio = [
            player for player in players if player.artifact.kind == ArtifactKind.AUDIO and not player.problem
        ]
        for player in audio:
            others = (other for other in audio if other is not player)
            player.alternatives = [*map(self._player, self._earlier_takes(player.artifact)), *others]
        return players

    def _player(self, artifact: Artifact, preload: bool = False) -> Player:
        name = artifact.path if self._names[_folded_name(artifact)] > 1 else artifact.name
        return Player(artifact, name, self._latest[_location(artifact)].take != artifact.take, preload)

    def _earlier_takes(self, artifact: Artifact) -> Sequence[Artifact]:
        same_file = (
            each for each in self._all if _location(each) == _location(artifact) and each.pk < artifact.pk
        )
        takes = {each.take: each for each in same_file if each.take != artifact.take and each.is_kept}
        return sorted(takes.values(), key=lambda take: -take.pk)[:_EARLIER_TAKES]


def _location(artifact: Artifact) -> str:
    return artifact.location or artifact.path


def _folded_name(artifact: Artifact) -> str:
    return nfc(artifact.name).casefold()
