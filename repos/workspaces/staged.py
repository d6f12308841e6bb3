"""In staged mode, a job has a folder with copies of its inputs, a manifest and `out/`, but no repository."""

import json
import os
import shutil
import stat
import time
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import Any

from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.nofollow import open_regular
from ccbridge.core.text import listing
from repos.inputs.staging import StagedInputs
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
_EARLIER = "earlier-inputs-"

_INSTRUCTIONS = """\
You work in {path}, which holds copies of the files chosen for this job. There is no repository, so \
there is nothing to commit and nothing to look for elsewhere.
- manifest.json lists every input (id, path, size, sha256). Read it first, and choose only from it.
- in/ holds the inputs and is read-only. What an earlier job has handed on is under in/jobs/<its id>/.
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

    def lacks_inputs(self) -> bool:
        return self.context.inputs_changed or not (self.path / "in").is_dir()

    def prepare(self, save: Save) -> None:
        try:
            if self.lacks_inputs():
                self._stage()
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
        version = self._result_version()
        return self._dump(replace(self.state, last_result=version, earlier_result=version))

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
        return [f"out/{name}" for name in out_files(self.path) if name != RESULT.name]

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
        try:
            originals = set(StagedInputs(self.context).names)
        except Refusal:
            originals = set()
        lists = self._only_among_copies(originals.__contains__)
        return [f"{what}: {listing(names, 5)}" for what, names in lists.items() if names]

    def _only_among_copies(self, has_original: Callable[[str], bool]) -> dict[str, list[str]]:
        staged_at = (self.path / "manifest.json").stat().st_mtime_ns
        copies = set(files_in(self.path / "in"))
        changed = {name for name in copies if (self.path / "in" / name).lstat().st_mtime_ns > staged_at}
        return {
            _("files that the job wrote among its inputs"): sorted(changed),
            _("inputs that cannot be copied again"): sorted(filterfalse(has_original, copies - changed)),
            _("repositories"): sorted(name_of(each, self.path) for each in repositories_in(self.path / "in")),
        }

    def set_aside(self) -> list[Path]:
        known = {self.path / name for name in ("in", "out", "manifest.json", ".DS_Store")}
        return sorted({*self.path.glob("*"), *self.context.folder.glob(f"{_EARLIER}*")} - known)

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

    def _stage(self) -> None:
        """Copies the inputs. `in/` appears last and whole, so that an interrupted copy is made again."""
        inputs, staging = StagedInputs(self.context), self.context.folder / "staging"
        shutil.rmtree(staging, ignore_errors=True)
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            manifest = inputs.copy_to(staging)
            if self.removable():
                self._retire_copies(inputs)
            self._write_manifest(manifest)
            staging.rename(self.path / "in")
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def _retire_copies(self, inputs: StagedInputs) -> None:
        """Makes way for corrected inputs. The old copies are set aside if one may be the last of its kind."""
        if any(self._only_among_copies(inputs.has_original).values()):
            (self.path / "in").rename(self.context.folder / f"{_EARLIER}{time.time_ns()}")
        else:
            self.remove()

    def _write_manifest(self, manifest: dict[str, Any]) -> None:
        file = self.path / "manifest.json"
        file.unlink(missing_ok=True)
        text = json.dumps(manifest, ensure_ascii=False, indent=1) + "\n"
        file.write_text(text, encoding="utf-8", errors="backslashreplace")
        file.chmod(0o444)


def out_files(workspace: Path) -> list[str]:
    """Returns the names of the regular files within a staged job's `out/`."""
    out = workspace / "out"
    if out.is_symlink():
        return []
    files = (Path(folder, name) for folder, _folders, names in os.walk(out) for name in names)
    return sorted(str(file.relative_to(out)) for file in files if _is_regular(file))


def _is_regular(path: Path) -> bool:
    try:
        return stat.S_ISREG(path.lstat().st_mode)
    except OSError:
        return False
