"""This module builds a commit that adds one file under docs/notes, without touching any index."""

import itertools
import os
import unicodedata
from dataclasses import dataclass
from datetime import date

from ccbridge.core.errors import invalid
from ccbridge.core.language import gettext as _
from ccbridge.core.text import checked_text, storable
from repos.git.command import Git
from repos.git.files import list_tree
from repos.git.landing import Landing, checkout_of, make_commit
from repos.git.trees import with_entry

FOLDER = "docs/notes"
MAX_TITLE = 1000
_SLUG_BYTES = 150


@dataclass(frozen=True)
class Note:
    title: str
    text: str
    day: date
    by: str

    @classmethod
    def checked(cls, title: str, text: str, day: date, by: str) -> "Note":
        if len(title) > MAX_TITLE:
            raise invalid(_("A title may have 1,000 characters at most; put the rest in the text."))
        if not (title := " ".join(storable(title).removeprefix("\ufeff").split())):
            raise invalid(_("The note has no title; give it one, which also names its file."))
        text = checked_text(text.removeprefix("\ufeff"), "note")
        return cls(title, text.replace("\r\n", "\n"), day, by)

    @property
    def stem(self) -> str:
        """Returns a file name of letters and digits in any script, so no title can name a folder."""
        letters = unicodedata.normalize("NFKC", self.title).lower()
        words = "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in letters).split()
        slug = "-".join(words).encode()[:_SLUG_BYTES].decode(errors="ignore").strip("-")
        return f"{self.day.isoformat()}-{slug if any(char.isalnum() for char in slug) else 'note'}"

    @property
    def content(self) -> bytes:
        heading = "" if self.text.lstrip().startswith(("# ", "---\n")) else f"# {self.title}\n\n"
        return (heading + self.text.removesuffix("\n") + "\n").encode()


def plan_note(git: Git, branch: str, tip: str, note: Note) -> tuple[str, Landing]:
    """Returns the note's path, and the commit that adds it."""
    path = _free_path(git, branch, tip, note.stem)
    blob = git.run("hash-object", "-w", "--stdin", stdin=note.content).text
    tree = with_entry(git, tip, path, f"100644 blob {blob}")
    commit = make_commit(git, tree, [tip], f"Add a note: {note.title}\n\nSaved-by: {note.by}")
    return path, Landing(branch, tip, commit)


def _free_path(git: Git, branch: str, tip: str, stem: str) -> str:
    # Whatever the case, since on a Mac two such names are one file.
    tracked = {entry.path.casefold() for entry in list_tree(git, tip, f"{FOLDER}/")}
    checkout = checkout_of(git, branch)
    endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    return next(
        path
        for path in (f"{FOLDER}/{stem}{ending}.md" for ending in endings)
        if path.casefold() not in tracked and not (checkout and os.path.lexists(checkout.path / path))
    )
