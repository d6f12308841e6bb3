"""This module names and copies what a staged job is given: its own inputs and its dependencies' files."""

import hashlib
import os
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Any, BinaryIO

from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.nofollow import open_regular
from repos.context import WorkspaceContext
from repos.inputs.patterns import BLOCKED, MISSING, find_inputs, too_many
from repos.inputs.search import MAX_FILES, Search

_JOBS = "jobs"


class StagedInputs:
    def __init__(self, context: WorkspaceContext) -> None:
        """Finds the files, and refuses with a `fail_type` if there are none or too many."""
        self.search = find_inputs(context.settings, context.inputs, context.settings.path)
        self.handed = {f"{_JOBS}/{file.job_id}/{file.name}": file for file in context.dependency_files()}
        self.own = _own_names(self.search, {f"{_JOBS}/{file.job_id}" for file in self.handed.values()})
        self.names = sorted([*self.own, *self.handed])
        if not self.names:
            raise Refusal(MISSING, no_inputs())
        if len(self.names) > MAX_FILES:
            raise Refusal(BLOCKED, too_many())

    def has_original(self, name: str) -> bool:
        """Tells whether the file behind a copy is still there, be it among these inputs or not."""
        roots = (self.search.root, *(folder.parent for folder in self.search.listed.values()))
        return name in self.handed or any(os.path.isfile(root / name) for root in roots)  # noqa: PTH113

    def copy_to(self, folder: Path) -> dict[str, Any]:
        """Makes the read-only copies, and returns their manifest."""
        manifest: dict[str, Any] = {"inputs": [self._copy(name, folder / name) for name in self.names]}
        if left_out := sorted(self.search.left_out.items()):
            manifest["left_out"] = [
                {"name": self.search.shown(path), "reason": why} for path, why in left_out
            ]
        return manifest

    def _copy(self, name: str, target: Path) -> dict[str, Any]:
        target.parent.mkdir(parents=True, exist_ok=True)
        if handed := self.handed.get(name):
            handed.copy_to(target)
        else:
            _copy_file(self.own[name], target)
        copied = target.stat()
        target.chmod(0o444 | copied.st_mode & 0o111)
        with target.open("rb") as copy:
            digest = hashlib.file_digest(copy, "sha256").hexdigest()
        entry = {"id": name, "path": f"in/{name}", "size": copied.st_size, "sha256": digest}
        return {**entry, "job": handed.job_id} if handed else entry


def no_inputs() -> str:
    return _(
        "A staged job sees only its inputs and the out/ files of the jobs it depends on, and this one has"
        " neither; reply with `inputs`."
    )


def _own_names(search: Search, reserved: Collection[str]) -> dict[str, Path]:
    """Names the copies. A checkout file keeps its path, and a listed folder's go under its name.

    The `reserved` folders are the dependencies'. A checkout's `jobs` that is in their way is renamed.
    """
    inside = {path: real for path, real in search.files.items() if path.is_relative_to(search.root)}
    names = {path.relative_to(search.root): real for path, real in inside.items()}
    taken = {name.parts[0].casefold() for name in names} | ({_JOBS} if reserved else set())
    if reserved and any("/".join(name.parts[:2]).casefold() in {_JOBS, *reserved} for name in names):
        label = _free_name(_JOBS, taken)
        for name in [name for name in names if name.parts[0].casefold() == _JOBS]:
            names[Path(label, *name.parts[1:])] = names.pop(name)
    outside = search.files.keys() - inside.keys()
    for folder in sorted(set(search.listed.values())):
        if files := {path for path in outside if path.is_relative_to(folder)}:
            label = _free_name(folder.name, taken)
            names |= {label / path.relative_to(folder): search.files[path] for path in files}
            outside -= files
    return {str(name): real for name, real in names.items()}


def _free_name(name: str, taken: set[str]) -> str:
    """Returns a name like this one that is not in `taken`, and adds it there."""
    while name.casefold() in taken:
        name += "_"
    taken.add(name.casefold())
    return name


def _copy_file(source: Path, target: Path) -> None:
    # Another job may have put a link in the file's place since it was found.
    with open_regular(Path(source.anchor), source.relative_to(source.anchor)) as original:
        write_copy(original, target)


def write_copy(original: BinaryIO, target: Path) -> None:
    """Copies an open file to a new one, which is executable if that is."""
    with target.open("xb") as copy:
        shutil.copyfileobj(original, copy)
    target.chmod(0o644 | os.fstat(original.fileno()).st_mode & 0o111)
