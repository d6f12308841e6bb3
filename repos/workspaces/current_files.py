"""Shows a tick the present queue and memory files in its worktree, out of git's sight, for one Run."""

import os
from contextlib import suppress
from pathlib import Path

from ccbridge.core.nofollow import open_regular
from repos.git.command import Git
from repos.git.trees import entry_at
from repos.settings import RepoSettings
from repos.workspaces.memory import replace_file

_IGNORE_HEADING = b"# cc-bridge put this here for one Run.\n/.gitignore\n"


class CurrentFiles:
    """Each queue file becomes a link to the real one, and the memory file a copy of it."""

    def __init__(self, settings: RepoSettings, worktree: Path, git: Git) -> None:
        self.worktree, self.git, self.memory = worktree, git, settings.memory_file
        inside = (file for file in settings.bridge_files if file.is_relative_to(settings.path))
        names = {str(file.relative_to(settings.path)): file for file in inside}
        # The job may have put a link in the place of a folder.
        self.files = {name: file for name, file in names.items() if self._has_no_link_above(Path(name))}

    def put_in(self, memory: bytes | None, base: str) -> list[Path]:
        """Returns the memory file's copy, if there is one now."""
        tracked, copies = self._flags(), []
        for name, real in self.files.items():
            place = self.worktree / name
            # Git refuses to merge a change to a file that differs from its index.
            if entry_at(self.git, "HEAD", name) != entry_at(self.git, base, name):
                continue
            if real == self.memory and memory is None:
                continue
            if name in tracked:
                self.git.run("update-index", "--skip-worktree", "--", name)
            elif not self._ignore(name):
                continue
            place.parent.mkdir(parents=True, exist_ok=True)
            if real == self.memory:
                replace_file(place, memory or b"")
                copies.append(place)
            elif os.path.lexists(place) or real.exists():
                place.unlink(missing_ok=True)
                place.symlink_to(real)
        return copies

    def take_out(self, copies: list[Path]) -> None:
        """Leaves the worktree as its commit has it. `copies` are those that `put_in` has returned."""
        flags = self._flags()
        for name, real in self.files.items():
            place = self.worktree / name
            if flags.get(name) == "S":
                self.git.run("update-index", "--no-skip-worktree", "--", name)
                self.git.run("checkout-index", "--force", "--index", "--", name)
            elif name not in flags and (place in copies or (place.is_symlink() and place.readlink() == real)):
                place.unlink(missing_ok=True)
            if self._own_ignores(name):
                place.with_name(".gitignore").unlink()

    def _flags(self) -> dict[str, str]:
        """Returns the tracked files, each with the letter that `ls-files` gives its state."""
        listed = self.git.run("ls-files", "-z", "-t", "--", *self.files).fields if self.files else []
        return {line[2:]: line[0] for line in listed if line}

    def _ignore(self, name: str) -> bool:
        """Keeps an untracked file out of the job's commits, and returns whether that could be done."""
        if self.git.attempt("--no-literal-pathspecs", "check-ignore", "-q", "--", name).ok:
            return True
        file, own = (self.worktree / name).with_name(".gitignore"), self._own_ignores(name)
        # The job may want to write the one at the top.
        if file.parent == self.worktree or (os.path.lexists(file) and not own):
            return False
        file.parent.mkdir(parents=True, exist_ok=True)
        replace_file(file, (own or _IGNORE_HEADING) + os.fsencode(f"/{Path(name).name}\n"))
        return True

    def _own_ignores(self, name: str) -> bytes:
        """Returns the `.gitignore` beside a file if it is ours, or else nothing."""
        with suppress(OSError), open_regular(self.worktree, Path(name).with_name(".gitignore")) as file:
            if (content := file.read(4096)).startswith(_IGNORE_HEADING):
                return content
        return b""

    def _has_no_link_above(self, name: Path) -> bool:
        return not any((self.worktree / folder).is_symlink() for folder in name.parents)
