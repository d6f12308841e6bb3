"""Reads and writes a file that the owner may be editing at the same time."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from ccbridge.core import paths
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.nofollow import open_regular
from repos.bridge_files import make_folder, split_at_trusted_root
from repos.settings import RepoSettings

MAX_BYTES = 8 * 1024 * 1024


@dataclass(frozen=True)
class FileSnapshot:
    text: str = ""
    identity: tuple[int, int] | None = None
    """Holds the device and inode, or None if the file does not exist."""
    changed_at: float = 0

    @property
    def age(self) -> float:
        return abs(time.time() - self.changed_at)


def fingerprint(path: Path) -> tuple[int, ...]:
    try:
        stat = path.stat()
    except OSError:
        return ()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def read(settings: RepoSettings, path: Path) -> FileSnapshot:
    try:
        with open_regular(*split_at_trusted_root(settings, path)) as file:
            content, stat = file.read(MAX_BYTES + 1), os.fstat(file.fileno())
    except FileNotFoundError:
        return FileSnapshot()
    except OSError as error:
        raise _unusable(path, error) from None
    if len(content) > MAX_BYTES:
        raise _problem(_("%(path)s is over 8 MB; move its old entries to another file."), path)
    try:
        text = content.decode()
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise _problem(_("%(path)s is not UTF-8 text; save it as UTF-8."), path)
    return FileSnapshot(text, (stat.st_dev, stat.st_ino), stat.st_mtime)


def write(settings: RepoSettings, path: Path, seen: FileSnapshot, text: str) -> bool:
    """Writes the file unless it has changed since `seen`, and returns whether it did.

    It is changed in place. A rename would drop what an editor then writes to the old file, and would
    undo the read-only mount that guards the file from a sandboxed job.
    """
    flags = os.O_RDWR | os.O_NOFOLLOW | (0 if seen.identity else os.O_CREAT | os.O_EXCL)
    try:
        make_folder(settings, path)
        with os.fdopen(os.open(path, flags, 0o644), "r+b", buffering=0) as file:
            stat = os.fstat(file.fileno())
            if seen.identity not in (None, (stat.st_dev, stat.st_ino)):
                return False
            return _overwrite(file.fileno(), path, seen.text.encode(), text.encode(), settings)
    except FileExistsError:
        return False
    except OSError as error:
        raise _unusable(path, error) from None


def _overwrite(descriptor: int, path: Path, old: bytes, new: bytes, settings: RepoSettings) -> bool:
    def holds(content: bytes) -> bool:
        return os.pread(descriptor, len(content) + 1, 0) == content

    if not new.startswith(old):  # Should the power fail half way, the owner's text is in this copy.
        (paths.folder("repos", settings.name) / f"{path.name}.before").write_bytes(old)
    if not holds(old):
        return False
    # Room is made first, with blank lines: neither a full disk nor someone else's append can then cost text.
    room = b"\n" * (len(new) - len(old))
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW), "ab") as end:
        end.write(room)
    start = len(os.path.commonprefix([old, new]))  # noqa: RUF071 (bytes, not paths)
    if not holds(old + room):
        return False
    os.pwrite(descriptor, new[start:].ljust(len(old) - start, b"\n"), start)
    os.fsync(descriptor)
    return True


def _unusable(path: Path, error: OSError) -> Refusal:
    sentence = _("%(path)s cannot be used (%(cause)s); make it a plain, writable file, not a link.")
    return _problem(sentence, path, cause=error.strerror or "")


def _problem(sentence: str, path: Path, **names: str) -> Refusal:
    return Refusal("queue_file", sentence % {"path": path, **names})
