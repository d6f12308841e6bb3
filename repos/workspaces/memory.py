"""A tick may work on copies of the memory file, and what it writes there is saved when its Run ends.

A worktree has one in the place of the committed file. A sandbox on Linux has one in a folder that is mounted
over the real one, since a file that is a mount of its own cannot be replaced by a rename.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from ccbridge.core import locks
from ccbridge.core.atomic_files import replacing
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.nofollow import open_regular
from repos import bridge_files
from repos.context import WorkspaceContext
from repos.git.command import Git


class MemoryCopies:
    def __init__(self, context: WorkspaceContext) -> None:
        self.context, self.file = context, context.settings.memory_file

    def hand_out(self) -> bytes | None:
        """Records the memory as the Run finds it and returns that, or None if it cannot be read."""
        try:
            content = self._read()
        except OSError:
            return None
        self.context.folder.mkdir(parents=True, exist_ok=True)
        if self.context.sandboxed:
            self.context.memory_mount.mkdir(exist_ok=True)
            replace_file(self.context.memory_mount / self.file.name, content)
        replace_file(self.context.memory_at_start, content)
        return content

    def take_back(self, others: Iterable[Path]) -> list[str]:
        """Saves the changes in the sandbox's copy and in `others`, and returns warnings for the owner."""
        if not self.context.memory_at_start.exists():
            return []
        start, folder, warnings = self.context.memory_at_start.read_bytes(), self.context.folder, []
        for copy in (
            *([self.context.memory_mount / self.file.name] if self.context.sandboxed else []),
            *others,
        ):
            content = start
            with suppress(OSError), open_regular(folder, copy.relative_to(folder)) as file:
                content = file.read()
            if content != start:
                warnings += self._save(content, start)
        self.context.memory_at_start.unlink()
        return warnings

    def move_new_neighbours(self, is_writable: Callable[[str], bool]) -> None:
        """Moves what the job has made beside the sandbox's copy to the real folder, if it may write there."""
        for made in sorted(self.context.memory_mount.glob("*")):
            target = self.file.with_name(made.name)
            if made.is_symlink():  # It stands for one of the owner's, and is made again.
                made.unlink()
            elif os.path.lexists(target) or made.name == self.file.name:
                continue
            elif _is_empty(made):  # It was the mount point of something that has gone.
                made.rmdir() if made.is_dir() else made.unlink()
            elif is_writable(str(target.resolve())):
                shutil.move(made, target)

    def _read(self) -> bytes:
        try:
            with open_regular(*bridge_files.split_at_trusted_root(self.context.settings, self.file)) as file:
                return file.read()
        except FileNotFoundError:
            return b""

    def _save(self, content: bytes, start: bytes) -> list[str]:
        try:
            with locks.locked(f"memory-{self.context.settings.id}"):
                now = self._read()
                bridge_files.make_folder(self.context.settings, self.file)
                replace_file(self.file, content if now == start else self._merged(now, start, content))
        except (OSError, Refusal) as error:
            replace_file(kept := self.context.unsaved_memory, content)
            warning = _("The memory file could not be saved (%(error)s); the tick's version is in %(file)s.")
            return [warning % {"error": error, "file": kept}]
        return []

    def _merged(self, *versions: bytes) -> bytes:
        """Joins the tick's changes with those made meanwhile. Where they clash, both are kept."""
        with tempfile.TemporaryDirectory() as folder:
            for number, content in enumerate(versions):
                Path(folder, str(number)).write_bytes(content)
            git = Git(Path(folder))
            output = git.execute(git.command("merge-file", "--union", "--stdout", "0", "1", "2"))
        if not output.ok:
            raise git.failure(output)
        return output.data


def replace_file(path: Path, content: bytes) -> None:
    """Puts a whole file in the place of whatever file or link is there, with that file's permissions."""
    with replacing(path, path.lstat().st_mode & 0o666 if _is_plain(path) else 0o644) as new:
        new.write(content)


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _is_empty(path: Path) -> bool:
    return not any(path.iterdir()) if path.is_dir() else not path.stat().st_size
