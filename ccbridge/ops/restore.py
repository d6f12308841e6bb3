"""Restores a backup, after copying aside everything that it replaces."""

import shutil
import tempfile
from pathlib import Path

from ccbridge.core import machines, paths
from ccbridge.core.actors import CONFIGURE, Actor
from ccbridge.core.atomic_files import replacing
from ccbridge.core.env_file import read_value_file
from ccbridge.core.errors import invalid
from ccbridge.core.models import Machine
from ccbridge.core.text import listing
from ccbridge.ops import archive, identity
from ccbridge.ops.backup import errors_as_refusal, is_from_later_version, timestamp
from ccbridge.ops.databases import Database, current_database
from ccbridge.ops.moving import copy_from_earlier_folders
from ccbridge.ops.repo_files import BackedUpFile, repo_files
from ccbridge.ops.stopping import service_stopped
from jobs.models import ACTIVE, Job


def restore(*, file: Path, by: Actor) -> list[str]:
    """Restores `file` and returns lines for the owner.

    Jobs that were running are left to the sweep, as after a crash.
    """
    by.require(CONFIGURE)
    database = current_database()
    with (
        service_stopped(then="restore"),
        errors_as_refusal("The restore did not finish"),
        tempfile.TemporaryDirectory(dir=paths.folder("backups"), prefix=".draft-") as name,
    ):
        unpacked = Path(name)
        _require_usable(archive.unpack(file, unpacked), database, file)
        identity.require_others_stopped()
        keys_before = set(identity.names_by_key() if machines.is_shared() else ())  # SQLite may be damaged.
        kept = Path(tempfile.mkdtemp(dir=paths.folder("backups"), prefix=f"replaced-{timestamp()}-"))
        database.save_current(kept)
        database.load(unpacked / database.file_name)
        paths.run_file("first-migration").unlink(missing_ok=True)
        _replace(paths.data_folder() / "secret_key", unpacked / "secret_key", kept / "secret_key")
        notes = [_restore_identity(unpacked, kept, keys_before)]
        notes += [_restore_file(entry, unpacked, kept) for entry in repo_files()]
        notes += [_unfinished_jobs(), *copy_from_earlier_folders(), _other_machines()]
    return [*filter(None, notes), f"Restored {file}. What it replaced is in {kept}."]


def _restore_identity(unpacked: Path, kept: Path, keys_before: set[str]) -> str | None:
    """Makes this the machine that wrote the backup, unless it is another. Returns a note in that case."""
    if not (unpacked / identity.NAME_FILE).exists():
        return None
    Machine.objects.update(is_up=False)
    name = read_value_file(unpacked / identity.NAME_FILE)
    if identity.is_from_another_machine(unpacked, keys_before):
        return f"The backup is from {name}, whose files were left in it. This is still {identity.own_name()}."
    for file in filter(Path.exists, (unpacked / identity.NAME_FILE, unpacked / identity.KEY_FILE)):
        _replace(paths.data_folder() / file.name, file, kept / file.name)
    identity.take_place_of(name)
    return None


def _other_machines() -> str | None:
    if others := identity.other_names():
        return f"The other machines' rows are as in the backup, and their files untouched: {listing(others)}."
    return None


def _require_usable(manifest: archive.Manifest, database: Database, file: Path) -> None:
    if database.file_name not in manifest.digests:
        raise invalid(
            f"{file} holds a {manifest.database} database, but cc-bridge is set to {database.title}; "
            "change CCBRIDGE_DATABASE_URL to match."
        )
    if is_from_later_version(manifest.migrations):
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
    unfinished = Job.objects.filter(identity.own_rows(Job), status__in=ACTIVE).order_by("pk")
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
