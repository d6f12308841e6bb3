"""Makes the owner's checkout, and edits files as the owner. Each content that it writes is unique."""

import os
import shutil
from pathlib import Path

from tests.properties.oracle import read, try_git
from tests.support.helpers import commit, git, init_checkout

TRACKED = ["a.txt", "src/b.txt"]
IGNORED = [".env", "takes/1.wav"]
IN_OTHER_REPOS = ["nested/n.txt", "sub/s.txt"]
ODD = ["-rf", "曲 *.txt", "line\nbreak", os.fsdecode(b"caf\xe9")]
SWAPS = ["takes", "src", "notes.md/inner", "a.txt/inner", "nested"]
NAMES = [*TRACKED, *IGNORED, "notes.md", *IN_OTHER_REPOS, *ODD, *SWAPS]
INPUT = "input.txt"
LARGE_BYTES = 3000


def make_checkout(folder, *, with_submodule):
    files = {".gitignore": ".env\n*.wav\nnested/\n", INPUT: "input\n", **{name: name for name in TRACKED}}
    init_checkout(folder, files)
    init_checkout(folder / "nested", {"n.txt": "nested\n"})
    if with_submodule:
        library = init_checkout(folder.with_name(f"{folder.name}-library"), {"s.txt": "library\n"})
        git(folder, "-c", "protocol.file.allow=always", "submodule", "add", library, "sub")
        commit(folder, {".gitmodules": (folder / ".gitmodules").read_text()})
        git(folder, "commit", "-qm", "Add the library")
    for hooks in list(folder.glob("**/hooks")):
        shutil.rmtree(hooks)
    return folder


class Owner:
    def __init__(self, world):
        self.world, self.random, self.oracle = world, world.random, world.oracle
        self._count = 0

    def edit(self):
        edits = {self.write: 8, self.write_in_disguise: 2, self.link: 1, self.stage: 2, self.commit: 1}
        edit = self.world.pick({**edits, self.delete: 1, self.commit_in_nested_repo: 0.5})
        with self.oracle.excusing():
            edit()

    def write(self, path=None):
        path = self._cleared(path or self._some_path(), keep_file=self.random.random() < 0.5)
        path.write_bytes(self._unique().ljust(self.world.pick({20 + self._count: 5, LARGE_BYTES: 1})))
        return self._wrote("writes", path)

    def write_in_disguise(self):
        path = self._some_path()
        if len(read(path) or b"") < 12 or path.is_symlink():
            self.write(path)
            return
        before = path.stat()
        path.write_bytes(self._unique().ljust(before.st_size))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        self._wrote("keeps the size and mtime of", path)

    def link(self):
        path = self._cleared(self._some_path())
        path.symlink_to(self._unique().decode())
        self._wrote("links", path)

    def delete(self):
        self.world.note("the owner deletes", self._cleared(self._some_path()))

    def stage(self):
        content = self.write(self.world.checkout / self.world.some_name())
        try_git(self.world.checkout, "add", "-f", "--", content.path)
        content.staged = True
        self.world.note("  and stages it")
        if self.random.random() < 0.5:
            with self.oracle.excusing():  # Git stages nothing that lies in another repo.
                self.write(content.path)

    def commit(self):
        content = self.write(self.world.checkout / self.world.some_name())
        try_git(self.world.checkout, "add", "--", content.path)
        try_git(self.world.checkout, "commit", "-qm", "Mine", "--", content.path)
        content.may_be_in_git = content.blob in try_git(self.world.checkout, "ls-tree", "-r", "HEAD")
        self.world.note("  and commits it")

    def commit_in_nested_repo(self):
        """Leaves a content in nothing but an object of the nested repo."""
        nested = self.world.checkout / "nested"
        if read(nested / ".git/HEAD"):
            content = self.write(nested / "n.txt")
            try_git(nested, "--git-dir=.git", "commit", "-qm", "Mine", "n.txt")
            key = content.blob.decode()
            if read(stored := nested / ".git/objects" / key[:2] / key[2:]):
                self._wrote("commits it as", stored)

    def _some_path(self):
        folder = self.world.pick({self.world.checkout: 5, self.world.extra: 2, None: 2})
        folder = folder or self.random.choice(self.world.job_folders() or [self.world.checkout])
        return folder / self.world.some_name()

    def _unique(self):
        self._count += 1
        return b"owner-%d." % self._count

    def _wrote(self, verb, path):
        content = self.oracle.remember(path, may_be_in_git=path.is_relative_to(self.world.data))
        self.world.note(f"the owner {verb}", path, content.data[:10].decode("ascii", "replace").strip())
        return content

    def _cleared(self, path, keep_file=False):
        """Removes whatever is in the way of a file at `path`."""
        for folder in reversed(path.parents):
            if folder.is_symlink() or folder.is_file():
                folder.unlink()
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink() or (path.is_file() and not keep_file):
            path.unlink()
        elif path.is_dir():
            shutil.rmtree(path)
        return Path(path)
