"""Packs and unpacks a backup: a .tar.gz whose first member, the manifest, lists the others' digests."""

import hashlib
import io
import json
import re
import shutil
import tarfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO

from ccbridge.core.errors import Refusal, invalid

FORMAT = 1
_MANIFEST = "ccbridge-backup.json"
_MAX_MANIFEST_BYTES = 8 * 1024 * 1024
_MEMBER = re.compile(r"db\.\w+|secret_key|machine|machine_key|repos/[^./\0][^/\0]*/[\w-]+\.md")


@dataclass(frozen=True)
class Manifest:
    database: str
    migrations: list[str]
    """Each migration is written as `app.name`."""
    digests: dict[str, str]
    format: int = FORMAT


def pack(folder: Path, output: IO[bytes], *, database: str, migrations: list[str]) -> None:
    files = {str(file.relative_to(folder)): file for file in sorted(folder.rglob("*")) if file.is_file()}
    manifest = Manifest(database, migrations, {name: _digest(file) for name, file in files.items()})
    content = json.dumps(asdict(manifest), indent=1).encode()
    with tarfile.open(fileobj=output, mode="w:gz", compresslevel=3) as archive:
        header = tarfile.TarInfo(_MANIFEST)
        header.size, header.mtime = len(content), int(time.time())
        archive.addfile(header, io.BytesIO(content))
        for name, file in files.items():
            file.chmod(0o600)
            archive.add(file, name)


def is_backup(file: Path) -> bool:
    try:
        with _opened(file) as archive:
            _read_manifest(archive, file)
    except Refusal:
        return False
    return True


def unpack(file: Path, folder: Path) -> Manifest:
    """Extracts the archive into `folder`, and refuses one that is damaged or incomplete."""
    with _opened(file) as archive:
        manifest = _read_manifest(archive, file)
        found = {}
        while member := archive.next():
            if member.isfile() and member.name in manifest.digests:
                found[member.name] = _extract(archive, member, folder / member.name)
    if found != manifest.digests or "secret_key" not in found:
        raise _damaged(file)
    return manifest


@contextmanager
def _opened(file: Path) -> Iterator[tarfile.TarFile]:
    try:
        stream = file.open("rb")
    except OSError as error:
        raise invalid(f"{file} cannot be read ({error.strerror}); check the path.") from None
    try:
        with stream, tarfile.open(fileobj=stream, mode="r|*") as archive:
            yield archive
    except (tarfile.TarError, EOFError, zlib.error):
        raise _damaged(file) from None


def _read_manifest(archive: tarfile.TarFile, file: Path) -> Manifest:
    first = archive.next()
    if not (first and first.isfile() and first.name == _MANIFEST and first.size <= _MAX_MANIFEST_BYTES):
        raise _damaged(file)
    try:
        content = json.load(archive.extractfile(first) or io.BytesIO())
        if content["format"] > FORMAT:
            raise too_new(file)
        manifest = Manifest(**content)
        if all(map(_MEMBER.fullmatch, manifest.digests.keys())) and all(
            "." in m for m in manifest.migrations
        ):
            return manifest
    except (ValueError, TypeError, KeyError, AttributeError):
        pass
    raise _damaged(file)


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, target: Path) -> str:
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as output:
        shutil.copyfileobj(archive.extractfile(member) or io.BytesIO(), output)
    return _digest(target)


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _damaged(file: Path) -> Refusal:
    return invalid(
        f"{file} is damaged or is not a cc-bridge backup; choose one that `ccbridge backup` wrote."
    )


def too_new(file: Path) -> Refusal:
    return invalid(f"{file} is from a later version of cc-bridge; upgrade first, then restore it.")
