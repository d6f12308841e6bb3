"""This module copies commits out of a sandbox as plain data, which the owner's git checks first."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from ccbridge.core.language import gettext as _
from ccbridge.core.nofollow import open_regular
from repos.git.command import Git, GitError

_SECONDS = 1800
_OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_LFS_OBJECT = re.compile(r"([0-9a-f]{2})/([0-9a-f]{2})/(?P<sha256>\1\2[0-9a-f]{60})")


def tip_of(sandboxed: Git, branch: str) -> str | None:
    """Returns the branch's tip if it is an object id. The job controls this output."""
    tip = sandboxed.tip(branch)
    return tip if tip and _OBJECT_ID.fullmatch(tip) else None


def copy_commits(sandboxed: Git, main: Git, tip: str, *, known: Iterable[str | None], folder: Path) -> None:
    """Copies objects and moves no ref. `main` has the `known` commits; the job cannot write `folder`."""
    if _is_complete(main, tip):
        return
    wanted = "".join([f"{tip}\n", *(f"^{commit}\n" for commit in known if commit)]).encode()
    with tempfile.NamedTemporaryFile(dir=folder) as pack:
        writer, reader = _redirected(sandboxed, ">", pack.name), _redirected(main, "<", pack.name)
        writer.run("pack-objects", "--quiet", "--revs", "--stdout", stdin=wanted, seconds=_SECONDS)
        # --strict refuses a malformed object, such as a tree that holds `.git` or `..`.
        taken = reader.attempt("index-pack", "--stdin", "--strict", seconds=_SECONDS)
    if not (taken.ok and _is_complete(main, tip)):
        detail = _("Git refused the job's commits (%(error)s); submit the work again as a new job.")
        raise GitError(detail % {"error": taken.error or tip})


def copy_lfs_objects(root: Path, inner: Path, store: Path) -> None:
    """Copies the Git LFS files in `root / inner` to `store`, since a commit holds only pointers."""
    for folder, _folders, names in os.walk(root / inner):
        for relative in (Path(folder, name).relative_to(root / inner) for name in names):
            if (named := _LFS_OBJECT.fullmatch(str(relative))) and not (store / relative).exists():
                _copy_verified(root, inner / relative, store / relative, named["sha256"])


def _copy_verified(root: Path, source: Path, target: Path, sha256: str) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with open_regular(root, source) as original, tempfile.TemporaryDirectory(dir=target.parent) as folder:
            with Path(folder, "copy").open("w+b") as copy:
                shutil.copyfileobj(original, copy)
                copy.seek(0)
                is_true = hashlib.file_digest(copy, "sha256").hexdigest() == sha256
            if is_true:
                Path(folder, "copy").replace(target)
    except OSError as error:
        detail = _("A Git LFS file of the job's could not be copied (%(error)s); fix that and try again.")
        raise GitError(detail % {"error": error}) from None


def _is_complete(main: Git, tip: str) -> bool:
    walk = ("rev-list", "--quiet", "--objects", tip, "--not", "--all")
    return main.answer("cat-file", "-t", tip) == "commit" and main.attempt(*walk).ok


def _redirected(git: Git, operator: str, file: str) -> Git:
    """Returns a git that reads or writes `file`, since a pack can be larger than memory."""
    shell = ["/bin/sh", "-c", f'exec "$@" {operator} "$0"', file]
    return Git(git.path, wrap=lambda command: [*shell, *git.wrap(command)], environment=git.environment)
