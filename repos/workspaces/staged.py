"""In staged mode, a job has a folder with copies of its inputs, a manifest and `out/`, but no repository."""

import hashlib
import json
import os
import shutil
import stat
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.nofollow import open_regular
from ccbridge.core.text import listing
from repos.inputs.patterns import MISSING, find_inputs
from repos.inputs.search import Search
from repos.launcher import Launcher
from repos.policy import Rules
from repos.sandbox import SandboxLauncher
from repos.sandbox.grants import SandboxGrants
from repos.settings import RepoSettings
from repos.workspaces.base import Prepared, Save, Workspace
from repos.workspaces.nested import name_of, repositories_in
from repos.workspaces.provisioning import delete_folder, files_in
from repos.workspaces.state import StagedState

RESULT = Path("out/result.json")
_MAX_RESULT_BYTES = 2 * 1024 * 1024
_CHUNK_BYTES = 1024 * 1024

_INSTRUCTIONS = """\
You work in {path}, which holds copies of the files chosen for this job. There is no repository, so \
there is nothing to commit and nothing to look for elsewhere.
- manifest.json lists every input (id, path, size, sha256). Read it first, and choose only from it.
- in/ holds the inputs and is read-only.
- out/ is for your work. Every file you leave there reaches the owner as an artifact.
You may also write out/result.json: {{"status": "done" | "partial" | "blocked", "fail_type": "...", \
"reason": "..."}}. If the inputs do not let you do the work, do not invent any: say "blocked", with a \
fail_type such as missing_inputs or blocked_by_input, and the reason."""


class StagedWorkspace(Workspace):
    @classmethod
    def choose_base(cls, settings: RepoSettings, wanted: str) -> str:
        return ""

    @property
    def path(self) -> Path:
        return self.context.folder / "work"

    @property
    def state(self) -> StagedState:
        return StagedState.load(self.context.state)

    @property
    def writable(self) -> tuple[Path, ...]:
        return (self.path / "out", *self._apart_from_checkout(self.context.writable))

    @property
    def read_only(self) -> tuple[Path, ...]:
        return (self.path, *self._apart_from_checkout(self.context.read_only))

    def prepare(self, save: Save) -> None:
        try:
            if not (self.path / "in").is_dir():
                self._stage(self._find_inputs())
            for folder in (self.path / "out", self.context.scratch):
                folder.mkdir(exist_ok=True)
        except OSError as error:
            detail = _("The inputs could not be copied (%(error)s); fix that, then reply to try again.")
            raise Refusal("setup", detail % {"error": error}) from None
        # From the end of the last Run, not from now: a Run that crashed may have written its result.
        self._store(save, Prepared(self._dump(replace(self.state, earlier_result=self.state.last_result))))
        if self.context.sandboxed:
            self._sandbox_launcher().require_start()

    def release(self) -> dict[str, Any]:
        if not super().release():
            return {}
        return self._dump(replace(self.state, last_result=self._result_version()))

    def instructions(self) -> str:
        return _INSTRUCTIONS.format(path=self.path)

    def launcher(self) -> Launcher:
        if self.context.sandboxed:
            return self._sandbox_launcher()
        return Launcher(self.context, self.path, self._git_variables)

    def _sandbox_launcher(self) -> SandboxLauncher:
        checkout = self.context.settings.path
        requested = SandboxGrants(writable=self.writable, read_only=self.read_only, hidden=(checkout,))
        return SandboxLauncher(self.context, self.path, self._git_variables, requested)

    @property
    def _git_variables(self) -> dict[str, str]:
        return {"GIT_CEILING_DIRECTORIES": str(self.context.folder)}

    def rules(self, *, reported: Collection[Path] = ()) -> Rules:
        return replace(super().rules(reported=reported), writable=self.writable, read_only=self.read_only)

    def outputs(self) -> list[str]:
        out = self.path / "out"
        if out.is_symlink():
            return []
        files = (Path(folder, name) for folder, _folders, names in os.walk(out) for name in names)
        kept = (file for file in files if _is_regular(file))
        return sorted({str(file.relative_to(self.path)) for file in kept} - {str(RESULT)})

    def result_file(self) -> bytes | None:
        if self._result_version() == self.state.earlier_result:
            return None
        try:
            with open_regular(self.path, RESULT) as file:
                return file.read(_MAX_RESULT_BYTES)
        except OSError:
            return None

    def removable(self) -> Path | None:
        return self.path / "in" if (self.path / "in").is_dir() else None

    def reasons_to_keep(self) -> list[str]:
        staged_at = (self.path / "manifest.json").stat().st_mtime_ns
        copies = sorted(files_in(self.path / "in"))
        changed = [name for name in copies if (self.path / "in" / name).lstat().st_mtime_ns > staged_at]
        try:
            originals = _staged_names(self._find_inputs())
        except Refusal:
            originals = {}
        lists = {
            _("files that the job wrote among its inputs"): changed,
            _("inputs that cannot be copied again"): sorted(set(copies).difference(originals, changed)),
            _("repositories"): sorted(name_of(each, self.path) for each in repositories_in(self.path / "in")),
        }
        return [f"{what}: {listing(names, 5)}" for what, names in lists.items() if names]

    def set_aside(self) -> list[Path]:
        known = {self.path / name for name in ("in", "out", "manifest.json", ".DS_Store")}
        return sorted(set(self.path.glob("*")) - known)

    def remove(self) -> None:
        delete_folder(self.path / "in")

    def _result_version(self) -> str | None:
        try:
            found = (self.path / RESULT).lstat()
        except OSError:
            return None
        return f"{found.st_ino}:{found.st_size}:{found.st_mtime_ns}"

    def _apart_from_checkout(self, granted: tuple[Path, ...]) -> list[Path]:
        """Returns `granted` without the listed folders that would show the job its checkout."""
        settings = self.context.settings
        checkout = settings.path.resolve()
        listed = {path: path.resolve() for path in (*settings.extra_paths, *settings.read_only_paths)}
        overlapping = {
            path for path, real in listed.items() if real.is_relative_to(checkout) or real in checkout.parents
        }
        return [path for path in granted if path not in overlapping]

    def _find_inputs(self) -> Search:
        search = find_inputs(self.context.settings, self.context.inputs, self.context.settings.path)
        if not search.files:
            raise Refusal(
                MISSING,
                _("A staged job sees only its inputs, and this one has none; submit it again with `inputs`."),
            )
        return search

    def _stage(self, search: Search) -> None:
        """Copies the inputs. `in/` appears last and whole, so that an interrupted copy is made again."""
        staging = self.context.folder / "staging"
        shutil.rmtree(staging, ignore_errors=True)
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            names = _staged_names(search)
            entries = [_copy(names[name], staging, name) for name in sorted(names)]
            self._write_manifest(entries, search)
            staging.rename(self.path / "in")
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def _write_manifest(self, entries: list[dict[str, Any]], search: Search) -> None:
        manifest: dict[str, Any] = {"inputs": entries}
        if search.left_out:
            left_out = sorted(search.left_out.items())
            manifest["left_out"] = [{"name": search.shown(path), "reason": why} for path, why in left_out]
        file = self.path / "manifest.json"
        file.unlink(missing_ok=True)
        text = json.dumps(manifest, ensure_ascii=False, indent=1) + "\n"
        file.write_text(text, encoding="utf-8", errors="backslashreplace")
        file.chmod(0o444)


def _is_regular(path: Path) -> bool:
    try:
        return stat.S_ISREG(path.lstat().st_mode)
    except OSError:
        return False


def _staged_names(search: Search) -> dict[str, Path]:
    """Names the copies. A checkout file keeps its path, and a listed folder's go under its name."""
    inside = {path: real for path, real in search.files.items() if path.is_relative_to(search.root)}
    names = {str(path.relative_to(search.root)): real for path, real in inside.items()}
    taken = {name.partition("/")[0].casefold() for name in names}
    outside = search.files.keys() - inside.keys()
    for folder in sorted(set(search.listed.values())):
        if files := {path for path in outside if path.is_relative_to(folder)}:
            label = folder.name
            while label.casefold() in taken:
                label += "_"
            taken.add(label.casefold())
            names |= {str(label / path.relative_to(folder)): search.files[path] for path in files}
            outside -= files
    return names


def _copy(source: Path, staging: Path, name: str) -> dict[str, Any]:
    target, digest = staging / name, hashlib.sha256()
    target.parent.mkdir(parents=True, exist_ok=True)
    # Another job may have put a link in the file's place since it was found.
    with open_regular(Path(source.anchor), source.relative_to(source.anchor)) as original:
        with target.open("xb") as copy:
            while chunk := original.read(_CHUNK_BYTES):
                digest.update(chunk)
                copy.write(chunk)
        target.chmod(0o444 | os.fstat(original.fileno()).st_mode & 0o111)
    return {"id": name, "path": f"in/{name}", "size": target.stat().st_size, "sha256": digest.hexdigest()}
