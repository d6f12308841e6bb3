"""This module reads branches through GitPython's objects, which starts no process.

It answers only the plain case. For any other (a missing branch, a symbolic one, a reftable, an id that
GitPython cannot parse) it returns None, and the caller asks git.
"""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from git import Repo


@cache
def load_gitpython() -> ModuleType:
    """Imports GitPython late, as it is slow, and quietly, so that a missing git is an ordinary error."""
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
    import git

    return git


def read_tip(checkout: Path, branch: str) -> str | None:
    with suppress(Exception):  # GitPython has no one class for what it cannot read.
        return _commit_id(_open(checkout), f"refs/heads/{branch}")
    return None


def read_current_branch(checkout: Path) -> str | None:
    with suppress(Exception):
        repo = _open(checkout)
        ref = repo.head.reference
        # GitPython cuts a name at a full-width space.
        is_whole = Path(repo.head.abspath).read_bytes() == f"ref: {ref.path}\n".encode()
        if is_whole and _commit_id(repo, str(ref.path)):
            return str(ref.path).removeprefix("refs/heads/")
    return None


def _open(checkout: Path) -> "Repo":
    """Opens the repository. It needs no closing, since only reading an object starts `cat-file`."""
    if "GIT_COMMON_DIR" in os.environ or not (checkout / ".git").exists():
        raise LookupError("GitPython would read another repository than git does.")
    return load_gitpython().Repo(checkout, expand_vars=False)


def _commit_id(repo: "Repo", path: str) -> str | None:
    ref = load_gitpython().SymbolicReference(repo, path)
    # A ref that names another one could lead in a circle.
    return ref.dereference_recursive(repo, path) if ref.is_detached else None
