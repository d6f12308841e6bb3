"""This module puts versions of files back. It first keeps all that it replaces, and follows no link."""

import os
import secrets
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ccbridge.core.copying import clone_or_copy
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from repos.checkpoints.authorship import Claim, Claims
from repos.checkpoints.history import RESTORE, History, Record, Version, is_at
from repos.checkpoints.scan import (
    MODE,
    MTIME,
    SIZE,
    Signature,
    name_of,
    open_file,
    printable,
    read_link,
    scan,
    signature_of,
)
from repos.checkpoints.store import Store, link_key

_FOLDER_FLAGS = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW

Targets = Mapping[str, Version | None]
"""It maps names to the versions to put there. None stands for no file."""


class Restorer:
    """Restores the files of one job. Use it under the store's lock."""

    def __init__(self, job: str, base: Path, store: Store, history: History) -> None:
        self.job, self.base, self.store, self.history = job, base, store, history
        self.restored: list[str] = []
        self._kept: dict[str, Signature | None] = {}

    def pending(self, targets: Targets) -> Targets:
        """Returns the targets that are not in place."""
        return {name: version for name, version in targets.items() if not self._is_in_place(name, version)}

    def keep(self, targets: Targets) -> None:
        """Stores and records every file that restoring `targets` would replace or remove."""
        claims, records = Claims(self.store), []
        for name, version in targets.items():
            obstacles = self._in_the_way(name, version)
            for other, signature in obstacles.items():
                if self._kept.get(other) != signature:
                    claim = claims.get(other, signature)
                    stays = other == name and bool(version)
                    records.append(self._replaced(other, self._store(other, signature), stays, claim))
                    self._kept[other] = signature
            if name not in obstacles and name not in self._kept:
                self._kept[name] = None
                records.append(Record(name=name, before=None, exists_after=True, source=RESTORE))
        self.store.sync()
        if records:
            self.history.add(records)

    def _replaced(self, name: str, version: Version, exists_after: bool, claim: Claim | None) -> Record:
        return Record(
            name=name,
            before=version,
            exists_after=exists_after,
            source=RESTORE,
            is_owners=not (claim and claim.is_certain),
            is_jobs_own=bool(claim and claim.is_work_of(self.job)),
        )

    def keep_version(self, name: str) -> Version | None:
        """Stores the file as it is, and returns that version."""
        signature = signature_of(self.base / name)
        return self._store(name, signature) if signature else None

    def replace_take(self, name: str, version: Version) -> None:
        """Restores a version that a job made. The file stays that job's, if it was."""
        claims = Claims(self.store)
        claim = claims.get(name, signature_of(self.base / name))
        if self.restore({name: version}) and claim:
            claims.update({name: claim._replace(signature=signature_of(self.base / name))}, self.base)

    def restore(self, targets: Targets) -> list[str]:
        """Puts the versions in place, and returns the names that it had to change."""
        targets = self.pending(targets)
        self.keep(targets)
        for name in sorted(targets, key=lambda name: targets[name] is not None):  # Removals come first.
            self._put(name, targets[name])
            self.restored.append(name)
        return sorted(targets)

    def _is_in_place(self, name: str, version: Version | None) -> bool:
        return not version if self._blocked_at(name) else is_at(version, self.base / name)

    def _blocked_at(self, name: str) -> Path | None:
        """Returns the file or link that stands where one of the name's folders should be."""
        return next((path for path in reversed((self.base / name).parents) if signature_of(path)), None)

    def _in_the_way(self, name: str, version: Version | None) -> dict[str, Signature]:
        if blocker := self._blocked_at(name):
            name = name_of(str(blocker), self.base)
            # The owner may have moved a folder and left a link, which is not ours to take away.
            if blocker.is_symlink() and name not in self.history.folders:
                detail = _(
                    "%(path)s has become a link, which a restore never follows; make it a folder again."
                )
                raise Refusal("link_in_the_way", detail % {"path": printable(name)})
        elif not version and not signature_of(self.base / name):
            return {}
        found = scan(self.base, [name], [], with_caches=True)
        if found.unreadable:
            raise PermissionError(13, "Permission denied", found.unreadable[0])
        return found.files

    def _store(self, name: str, signature: Signature) -> Version:
        facts = signature[MODE], signature[SIZE], signature[MTIME]
        if stat.S_ISLNK(signature[MODE]):
            target = read_link(self.base / name)
            return Version(link_key(target), *facts, target)
        with open_file(self.base / name) as file:
            return Version(self.store.add(file)[0], *facts)

    def _put(self, name: str, version: Version | None) -> None:
        path = self.base / name
        for other in self._in_the_way(name, version):
            if other != name or not version:
                self._remove(other)
        if not version:
            self._remove_new_folders(path)
            return
        if not self._blocked_at(name) and not path.is_symlink():
            for folder, _folders, _files in os.walk(path, topdown=False):
                Path(folder).rmdir()
        self._write(name, version)

    def _remove(self, name: str) -> None:
        with self._open_folder((self.base / name).parent) as folder:
            self._require_kept(name)
            os.unlink(Path(name).name, dir_fd=folder)

    def _require_kept(self, name: str) -> None:
        """Keeps a file once more if it has changed since it was kept."""
        now = signature_of(self.base / name)
        if now and now != self._kept.get(name):
            self.keep({name: None})

    def _remove_new_folders(self, path: Path) -> None:
        with suppress(OSError):  # It is not empty.
            for folder in path.parents:
                if self.history.folders.get(name_of(str(folder), self.base), 0) is not None:
                    return
                folder.rmdir()

    def _write(self, name: str, version: Version) -> None:
        draft = Path(f".ccbridge-{secrets.token_hex(8)}")
        with self._open_folder((self.base / name).parent) as folder:
            try:
                self._write_draft(version, draft, folder)
                self._require_kept(name)
                os.replace(draft, Path(name).name, src_dir_fd=folder, dst_dir_fd=folder)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=folder)

    def _write_draft(self, version: Version, draft: Path, folder: int) -> None:
        if version.link:
            os.symlink(version.link, draft, dir_fd=folder)
            return
        with self.store.path(version.key).open("rb") as kept:
            clone_or_copy(kept, draft, dir_fd=folder)
        # The mtime is left new, so that build tools and git notice the change.
        with os.fdopen(os.open(draft, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=folder), "rb") as written:
            os.fchmod(written.fileno(), stat.S_IMODE(version.mode))
            os.fsync(written.fileno())

    @contextmanager
    def _open_folder(self, path: Path) -> Iterator[int]:
        """Opens a folder step by step, and makes those that are missing with the permissions they had."""
        folder = os.open("/", _FOLDER_FLAGS)
        try:
            for step in [*reversed(path.parents), path][1:]:
                if not os.path.lexists(step):
                    permissions = self.history.folders.get(name_of(str(step), self.base)) or 0o777
                    os.mkdir(step.name, permissions | 0o700, dir_fd=folder)
                folder, above = os.open(step.name, _FOLDER_FLAGS, dir_fd=folder), folder
                os.close(above)
            yield folder
        finally:
            os.close(folder)
