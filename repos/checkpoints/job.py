"""This module takes a job's checkpoints, and answers what the job has changed outside git."""

import os
import shutil
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from ccbridge.core import paths
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from repos.checkpoints.authorship import Claim, Claims
from repos.checkpoints.calls import Author, CallLog, CallTimes, file_clock
from repos.checkpoints.checkpoint import Checkpoint, Start
from repos.checkpoints.differences import Differences
from repos.checkpoints.history import History, Record, Version
from repos.checkpoints.manifest import Manifest, Scope, update_manifest
from repos.checkpoints.neighbours import CALLS, NEIGHBOURS, START, exchange_logs, read_neighbours
from repos.checkpoints.restoring import Restorer
from repos.checkpoints.scan import name_of, signature_of
from repos.checkpoints.store import Store, StoreError, read_json, write_json
from repos.checkpoints.tracked import Tracked
from repos.context import WorkspaceContext
from repos.git.command import Git

MANIFEST, HISTORY = "manifest.jsonl", "history.json"
LATEST_OF_CHECKOUT, LATEST_OF_EXTRA_PATHS = f"checkout-{MANIFEST}", f"extra-paths-{MANIFEST}"
_GB = 10**9


class JobCheckpoints:
    """Covers the job's `extra_paths`, and the workspace too if `checkout` gives the git that tracks it."""

    def __init__(
        self,
        context: WorkspaceContext,
        workspace: Path,
        checkout: Git | None = None,
        dirty: Callable[[], Collection[str]] = tuple,
    ) -> None:
        self.context, self._workspace, self._dirty = context, workspace, dirty
        self.tracked = Tracked(checkout)
        self.store = Store(context.settings.id)
        self.folder = self.store.folder / "jobs" / context.folder.name
        self._open: Checkpoint | None = None

    @property
    def base(self) -> Path:
        """Returns the folder that names are relative to. It follows no link in place of our own."""
        workspace = self._workspace
        return workspace.resolve() if self.tracked.git else workspace.parent.resolve() / workspace.name

    def history(self) -> History:
        return History(self.folder / HISTORY)

    def stamp(self) -> object:
        """Returns a value that changes with the history and the open checkpoint, at the cost of two stats."""
        return [signature_of(self.folder / name) for name in (HISTORY, START)]

    # The start and end of a Run

    def start(self, run: int | None = None) -> None:
        """Takes a checkpoint. If a crash left one open, what has changed since that one is recorded first."""
        self.finish()
        if scope := self._scope():
            with _failing_as(_not_taken), self.store.lock():
                self._take(scope, run)

    def _take(self, scope: Scope, run: int | None) -> None:
        latest = self.store.folder / (LATEST_OF_CHECKOUT if self.tracked.git else LATEST_OF_EXTRA_PATHS)
        head = self.tracked.head()
        update_manifest(latest, self.base, scope, self.store, self.tracked, head)
        self._clear()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.link(latest, self.folder / MANIFEST)
        unprotected = Manifest(latest).summary.unprotected
        claims = self._standing_claims(unprotected)
        own = {name for name, claim in claims.items() if claim.is_made_by(self.context.folder.name)}
        unprotected = {name: why for name, why in unprotected.items() if name not in own}
        roots = [str(self.base / name) for name in scope.roots]
        start = Start(file_clock(), time.time_ns(), run, head, self.tracked.staged(head), unprotected, roots)
        write_json(self.folder / START, asdict(start))

    def _scope(self) -> Scope | None:
        settings = self.context.settings
        writable = [*([self._workspace] if self.tracked.git else []), *settings.extra_paths]
        if not settings.checkpoint_gb or not writable:
            return None
        closed = [
            *settings.read_only_paths,
            *settings.bridge_files,
            paths.data_folder(),
            settings.path / ".git",
        ]
        base = self.base
        skipped = {name_of(os.path.realpath(path), base) for path in closed}
        roots = {name_of(os.path.realpath(path), base) for path in writable} - skipped
        return Scope(sorted(roots), sorted(skipped), round(settings.checkpoint_gb * _GB))

    def record_calls(self) -> CallLog:
        """Returns the log in which the runner says when the job's calls run."""
        if not self.is_open:
            return CallLog()
        with _failing_as(_not_taken):
            log = CallLog(self.folder / CALLS)
            exchange_logs(self.folder)
        return log

    def finish(self, *, only_if: Callable[[], bool] = lambda: True) -> None:
        """Records what has changed since the checkpoint, and closes it. If that fails, it stays open."""
        if not self.is_open:
            return
        with _failing_as(_not_compared), self.store.lock():
            if not only_if():
                return
            checkpoint, history = self.checkpoint(), self.history()
            if checkpoint and history.last_checkpoint != checkpoint.start.id:
                self._record(checkpoint, history)
            self._clear()

    def _record(self, checkpoint: Checkpoint, history: History) -> None:
        found = Differences(checkpoint, self.store, self._dirty, self.context.committer[1])
        records = [self._with_content(record) for record in found.records]
        self.store.sync()
        history.folders = {**found.folders, **history.folders}
        history.last_checkpoint, history.unprotected = checkpoint.start.id, checkpoint.start.unprotected
        if records or found.folders or history.unprotected or history.path.exists():
            history.add(records)
        checkpoint.claims.update(found.claims, self.base)

    def _with_content(self, record: Record) -> Record:
        return replace(record, before=record.before and self.fetched(record.before))

    def fetched(self, version: Version) -> Version:
        """Returns the version, once any content that only git held is in the store."""
        if version.key and not version.link:
            self.tracked.copy_to(self.store, version.key)
            if self.store.has(version.key):
                return replace(version, size=self.store.path(version.key).stat().st_size)
        return version

    def _clear(self) -> None:
        for name in (START, MANIFEST, CALLS):
            (self.folder / name).unlink(missing_ok=True)
        shutil.rmtree(self.folder / NEIGHBOURS, ignore_errors=True)

    # During a Run

    @property
    def is_open(self) -> bool:
        return (self.folder / START).exists()

    def checkpoint(self) -> Checkpoint | None:
        """Returns the open checkpoint, with the calls made so far."""
        if not (stored := read_json(self.folder / START, None)):
            return None
        start, last = Start(**stored), self._open
        manifest = last.manifest if last and last.start.id == start.id else Manifest(self.folder / MANIFEST)
        calls = CallTimes(self.folder / CALLS, start.at)
        job, claims, neighbours = self.context.folder.name, Claims(self.store), read_neighbours(self.folder)
        self._open = Checkpoint(job, self.base, start, manifest, calls, claims, self.tracked, neighbours)
        return self._open

    def made(self, path: Path) -> bool:
        """Tells whether the job created all that is at `path`, so that it may remove it."""
        checkpoint = self.checkpoint()
        return bool(checkpoint and checkpoint.made(name_of(str(path), self.base)))

    def unprotected(self) -> dict[str, str]:
        """Returns the reason for each name that the latest checkpoint could not keep."""
        start = read_json(self.folder / START, None)
        if start:
            return start["unprotected"]
        return self.history().unprotected if self.context.settings.checkpoint_gb else {}

    def authors_between_runs(self, names: Collection[str]) -> dict[str, Author]:
        """Returns the authors of those files that are still as a job left them."""
        claims = self._standing_claims(names)
        return {name: claim.author_for(self.context.folder.name) for name, claim in claims.items()}

    def _standing_claims(self, names: Collection[str]) -> dict[str, Claim]:
        if not names:
            return {}
        claims, base = Claims(self.store), self.base
        found = {name: claims.get(name, signature_of(base / name)) for name in names}
        return {name: claim for name, claim in found.items() if claim}

    # After a Run

    def can_restore(self, record: Record) -> bool:
        return not record.before or bool(record.before.link) or self.store.has(record.before.key)

    @contextmanager
    def restorer(self) -> Iterator[Restorer]:
        """Holds the store's lock, for which the next Run's checkpoint waits."""
        with _failing_as(_not_restored), self.store.lock():
            yield Restorer(self.folder.name, self.base, self.store, self.history())

    def delete(self) -> None:
        """Removes the job's records. `cleanup` then frees the copies that only they needed."""
        if self.folder.exists():
            with self.store.lock():
                shutil.rmtree(self.folder)


@contextmanager
def _failing_as(refusal: Callable[[Exception], Refusal]) -> Iterator[None]:
    try:
        yield
    except (OSError, StoreError) as error:
        raise refusal(error) from error


def _not_taken(error: Exception) -> Refusal:
    detail = _(
        "No checkpoint could be taken (%(error)s), so the job did not start; free some disk space or lower"
        " checkpoint_gb, then reply."
    )
    return Refusal("setup", detail % {"error": error})


def _not_compared(error: Exception) -> Refusal:
    detail = _("The changes outside git could not be recorded (%(error)s); free some disk space, then reply.")
    return Refusal("setup", detail % {"error": error})


def _not_restored(error: Exception) -> Refusal:
    detail = _("The restore did not finish (%(error)s); nothing is lost, so fix that and try again.")
    return Refusal("storage", detail % {"error": error})
