"""This module remembers, across a repo's jobs, which files outside git hold nothing but jobs' work."""

from pathlib import Path
from typing import NamedTuple

from repos.checkpoints.calls import Author
from repos.checkpoints.scan import Signature, signature_of
from repos.checkpoints.store import Store, read_json, write_json


class Claim(NamedTuple):
    signature: Signature | None
    """The claim holds only while the file has this signature. None stands for a deleted file."""
    jobs: list[str]
    is_certain: bool
    is_new: bool
    """It is true if a job created the file."""

    def is_made_by(self, job: str) -> bool:
        return self.is_new and self.is_work_of(job)

    def is_work_of(self, job: str) -> bool:
        return self.is_certain and self.jobs == [job]

    def author_for(self, job: str) -> Author:
        if job not in self.jobs:
            return Author.OTHER_JOB
        return Author.JOB if self.is_certain else Author.UNCERTAIN


class Claims:
    def __init__(self, store: Store) -> None:
        self._path = store.folder / "claims.json"
        rows = read_json(self._path, {}).items()
        self._claims = {name: Claim(row[0] and tuple(row[0]), *row[1:]) for name, row in rows}

    def get(self, name: str, signature: Signature | None) -> Claim | None:
        claim = self._claims.get(name)
        return claim if claim and claim.signature == signature else None

    def update(self, changes: dict[str, Claim | None], base: Path) -> None:
        """Stores new claims, removes those given as None, and forgets those on files that came or went."""
        if changes:
            claims = {**self._claims, **changes}.items()
            self._claims = {
                name: claim
                for name, claim in claims
                if claim and bool(claim.signature) == bool(signature_of(base / name))
            }
            write_json(self._path, self._claims)
