"""Remembers what the owner wrote. It looks only at the disk and at git, and imports none of the product."""

import hashlib
import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


def try_git(folder, *arguments):
    """Runs git as the owner. It may fail, since a job may have left the checkout in any state."""
    identity = ["-c", "user.name=Owner", "-c", "user.email=owner@example.com", "-c", "maintenance.auto=false"]
    command = ["git", "--literal-pathspecs", *identity, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True).stdout


def read(path):
    """Returns a file's bytes or a link's target, or None. It follows no link."""
    if os.path.realpath(path.parent) != str(path.parent):
        return None
    if path.is_symlink():
        return os.fsencode(path.readlink())
    return path.read_bytes() if path.is_file() else None


@dataclass(eq=False)
class Content:
    path: Path
    data: bytes
    staged: bool = False
    """The owner staged it, so git's index is one of its places."""
    may_be_in_git: bool = False
    """Git's history is one of its places, as when the owner committed it or put it among a job's work."""

    @property
    def blob(self):
        return hashlib.sha1(b"blob %d\0%b" % (len(self.data), self.data)).hexdigest().encode()

    @property
    def is_on_disk(self):
        return read(self.path) == self.data

    def __repr__(self):
        return f"{self.data[:20]!r} at {str(self.path)!r}"


class Oracle:
    def __init__(self, checkout):
        self.checkout = checkout
        self.contents = []

    def remember(self, path, **facts):
        self.contents.append(Content(path, read(path), **facts))
        return self.contents[-1]

    def forget(self, contents):
        self.contents = [each for each in self.contents if each not in contents]

    def displaced(self):
        """Returns the contents that are not where the owner put them."""
        return self._displaced(self.contents)

    def _displaced(self, contents):
        gone = [each for each in contents if not each.is_on_disk]
        if any(each.staged for each in gone):
            index = try_git(self.checkout, "ls-files", "--stage")
            gone = [each for each in gone if not (each.staged and each.blob in index)]
        if any(each.may_be_in_git for each in gone):
            history = try_git(self.checkout, "rev-list", "--objects", "--branches")
            gone = [each for each in gone if not (each.may_be_in_git and each.blob in history)]
        return gone

    @contextmanager
    def excusing(self, is_excused=lambda content: True):
        """Forgets each excused content that the block displaces."""
        excused = [each for each in self.contents if is_excused(each) and (each.staged or each.is_on_disk)]
        before = self._displaced(excused)
        yield
        self.forget([each for each in self._displaced(excused) if each not in before])

    def leave_to_git(self):
        """Takes git's history as a place of each content that the checkout's HEAD holds."""
        head = try_git(self.checkout, "ls-tree", "-r", "HEAD")
        for content in self.contents:
            content.may_be_in_git |= content.blob in head

    def follow_into(self, folder):
        """Takes a copy in `folder` as the new place of each displaced content."""
        paths = (Path(parent, name) for parent, _folders, names in os.walk(folder) for name in names)
        copies = {read(path): path for path in paths}
        for content in self.displaced():
            content.path = copies.get(content.data, content.path)
