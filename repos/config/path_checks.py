"""Checks whether the folders and files that a repo's settings name may be used."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from django.utils.translation import gettext as _

from ccbridge.core import paths
from repos.launcher import inherited_environment
from repos.models import Mode
from repos.settings import PATH_LISTS, RepoSettings

_KEYS = (".ssh", ".aws", ".gnupg", ".claude/.credentials.json")


def real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def identity(path: Path | str) -> object:
    """Returns a value that is equal for two paths to one file, even on a disk that ignores case."""
    try:
        status = Path(path).stat()
    except OSError:
        return real(path)
    return status.st_dev, status.st_ino


def holds(folder: Path, path: Path) -> bool:
    path = real(path)
    return identity(folder) in map(identity, (path, *path.parents))


def checkout_problem(settings: RepoSettings) -> str | None:
    """Returns why the checkout is unusable, or None. It runs no git, as callers may be in a transaction."""
    path, names = settings.path, {"path": settings.path}
    try:
        if not path.is_dir():
            return _("There is no folder %(path)s; check the path.") % names
        if settings.mode != Mode.STAGED and _is_bare(path):
            return _("%(path)s is a bare repository, with no files; register one of its worktrees.") % names
        if settings.mode == Mode.STAGED or _is_repo_root(path):
            return None
        if top := next(filter(_is_repo_root, path.parents), None):
            sentence = _("%(path)s is not the top of its git repository; register %(top)s.")
            return sentence % {**names, "top": top}
    except OSError as error:
        sentence = _("%(path)s cannot be read (%(cause)s); check the path and its permissions.")
        return sentence % {**names, "cause": error.strerror}
    return _("%(path)s is not a git repository; run `git init` there, or use the staged mode.") % names


def _is_bare(folder: Path) -> bool:
    """Tells whether the folder is a bare repository, or has a `.git` that is one or points at one."""
    own = folder / ".git"
    if own.is_file():
        own = folder / os.fsdecode(own.read_bytes()).removeprefix("gitdir: ").strip().replace("\0", "")
    config = (own if own.is_dir() else folder) / "config"
    is_repository = config.with_name("HEAD").is_file() and config.is_file()
    return is_repository and bool(re.search(rb"(?mi)^\s*bare\s*=\s*true", config.read_bytes()))


def _is_repo_root(folder: Path) -> bool:
    return (folder / ".git").is_file() or (folder / ".git" / "HEAD").is_file()


def place_problems(settings: RepoSettings) -> Iterator[tuple[str, str]]:
    folders = [("path", settings.path), *((key, p) for key in PATH_LISTS for p in getattr(settings, key))]
    for key, folder in folders:
        for_sandbox = settings.sandbox or key.startswith("sandbox_")
        if problem := _data_problem(folder, settings) or (for_sandbox and _home_problem(folder)):
            yield key, problem
    for key in ("human_queue", "memory_file"):
        if problem := _file_problem(getattr(settings, key), settings):
            yield key, problem


def _data_problem(path: Path, settings: RepoSettings) -> str | None:
    data = paths.data_folder()
    names = {"path": path, "data": data}
    if holds(path, data):
        return _("%(path)s holds the data folder %(data)s; name a narrower folder.") % names
    # Below the repo's own folder there is nothing of another repo's, and no secret.
    if holds(data, path) and real(data / "repos" / settings.name) not in real(path).parents:
        return _("%(path)s lies in the data folder %(data)s; choose a place outside it.") % names
    return None


def _home_problem(folder: Path) -> str | None:
    home = Path(inherited_environment().get("HOME") or Path.home())
    if holds(folder, home):
        sentence = _("%(path)s would open the whole home folder to the sandbox; name a narrower folder.")
        return sentence % {"path": folder}
    for keys in (home / name for name in _KEYS):
        if holds(folder, keys) or holds(keys, folder):
            sentence = _("%(path)s would open %(keys)s to the sandbox; name another folder.")
            return sentence % {"path": folder, "keys": keys}
    return None


def _file_problem(path: Path, settings: RepoSettings) -> str | None:
    names = {"path": path}
    if os.path.isdir(path):  # noqa: PTH112 (never raises)
        return _("%(path)s is a folder; name a file.") % names
    if ".git" in (part.lower() for part in real(path).parts):
        return _("%(path)s lies in .git; choose a place outside it.") % names
    if settings.bridge_files.count(path) > 1:
        return _("%(path)s already has another use; give each file a name of its own.") % names
    return _data_problem(path, settings)
