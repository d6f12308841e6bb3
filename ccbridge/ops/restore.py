"""Restores a backup, after copying aside everything that it replaces."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.db.migrations.loader import MigrationLoader

from ccbridge.core import locks, paths, version
from ccbridge.core.actors import CONFIGURE, Actor
from ccbridge.core.errors import Refusal, invalid
from ccbridge.core.text import listing
from ccbridge.ops import archive
from ccbridge.ops.backup import errors_as_refusal, timestamp
from ccbridge.ops.databases import Database, current_database
from ccbridge.ops.files import replacing
from ccbridge.ops.moving import copy_from_earlier_folders
from ccbridge.ops.repo_files import BackedUpFile, repo_files
from jobs.models import Job, Status

RUNNER_EXIT_SECONDS = 15
_OUR_APPS = ("web", "jobs", "artifacts", "repos", "core")


def restore(*, file: Path, by: Actor) -> list[str]:
    """Restores `file` and returns lines for the owner.

    Jobs that were running are left to the sweep, as after a crash.
    """
    by.require(CONFIGURE)
    database = current_database()
    with (
        _service_stopped(),
        errors_as_refusal("The restore did not finish"),
        tempfile.TemporaryDirectory(dir=paths.folder("backups"), prefix=".draft-") as name,
    ):
        unpacked = Path(name)
        _require_usable(archive.unpack(file, unpacked), database, file)
        kept = Path(tempfile.mkdtemp(dir=paths.folder("backups"), prefix=f"replaced-{timestamp()}-"))
        database.save_current(kept)
        database.load(unpacked / database.file_name)
        paths.run_file("first-migration").unlink(missing_ok=True)
        _replace(paths.data_folder() / "secret_key", unpacked / "secret_key", kept / "secret_key")
        notes = [*(_restore_file(entry, unpacked, kept) for entry in repo_files()), _unfinished_jobs()]
        notes += copy_from_earlier_folders()
    return [*filter(None, notes), f"Restored {file}. What it replaced is in {kept}."]


@contextmanager
def _service_stopped() -> Iterator[None]:
    """Holds the service's lock, so that it cannot start halfway through."""
    if not (lock := locks.try_lock(locks.SERVE, patience=0.5)):
        raise Refusal("running", "cc-bridge is running; stop it, then restore.")
    with lock, locks.locked_once("migrate"):
        version.forget_served()
        for runner in paths.folder("run").glob("job-*.lock"):
            _await_runner(runner.stem)
        yield


def _await_runner(name: str) -> None:
    """Waits for a runner to exit. One that only awaits a reply exits soon after the service stops."""
    if not (lock := locks.try_lock(name, patience=RUNNER_EXIT_SECONDS)):
        fix = "wait for it to end, or start cc-bridge and cancel it, then restore"
        raise Refusal("running", f"Job {name.removeprefix('job-')} is still running; {fix}.")
    lock.close()


def _require_usable(manifest: archive.Manifest, database: Database, file: Path) -> None:
    if database.file_name not in manifest.digests:
        raise invalid(
            f"{file} holds a {manifest.database} database, but cc-bridge is set to {database.title}; "
            "change CCBRIDGE_DATABASE_URL to match."
        )
    known = {f"{app}.{name}" for app, name in MigrationLoader(None).disk_migrations}
    if any(name.partition(".")[0] in _OUR_APPS for name in set(manifest.migrations) - known):
        raise archive.too_new(file)


def _restore_file(file: BackedUpFile, unpacked: Path, kept: Path) -> str | None:
    """Returns a note if the file could not go back to its place."""
    if not (source := unpacked / file.member).exists():
        return None
    try:
        if file.is_in_place:
            file.path.parent.mkdir(parents=True, exist_ok=True)
            _replace(file.path.resolve(), source, kept / file.member)
            return None
        cause = f"{file.root} is missing, or a link leads out of it"
    except OSError as error:
        cause = str(error.strerror)
    _copy(source, waiting := kept / "not-restored" / file.member)
    return f"{file.path} was not restored ({cause}); copy it from {waiting}."


def _unfinished_jobs() -> str | None:
    unfinished = Job.objects.filter(status__in=(Status.QUEUED, Status.RUNNING)).order_by("pk")
    if ids := [str(pk) for pk in unfinished.values_list("pk", flat=True)]:
        return f"Jobs that were queued or running at the backup go on when cc-bridge starts: {listing(ids)}."
    return None


def _replace(target: Path, source: Path, aside: Path) -> None:
    if existed := target.exists():
        _copy(target, aside)
    with replacing(target) as output:
        output.write(source.read_bytes())
    if existed:
        shutil.copymode(aside, target)


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(source, target)
