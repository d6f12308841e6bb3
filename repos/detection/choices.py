"""Puts the toolchains' commands together, and fills in the settings that are still empty."""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings as service
from django.utils.translation import gettext as _

from repos.detection import node, preview, python
from repos.detection.home_toolchains import hidden_toolchains
from repos.detection.project import Commands, Project, chained
from repos.models import Mode, Repo, Unlisted
from repos.policy import toolchains_for
from repos.settings import RepoSettings, column, load_defaults, settings_of

OWN_SETUP = ("CLAUDE.md", "skills", "commands", "agents")
# Without these, `setup` would not reach the package mirror that the owner's shell uses.
MIRROR_VARIABLES = re.compile(
    r"PIP_((EXTRA_)?INDEX_URL|FIND_LINKS|NO_INDEX|TRUSTED_HOST|CERT)|UV_(DEFAULT_INDEX|INDEX_URL)"
    r"|(?i:npm_config_(registry|cafile))|GOPROXY"
)


def _single_command(file: str, command: str, project: Project) -> dict[str, Commands]:
    return dict.fromkeys(project.folders_with(file), Commands("", command, command))


def _make(project: Project) -> dict[str, Commands]:
    targets = re.findall(r"^(test|check)\s*:(?!=)", project.text("Makefile"), re.M)
    return _single_command("Makefile", f"make {max(targets)}", project) if targets else {}


# For each preset: the programs of which one must be installed, and what finds its commands in each folder.
TOOLCHAINS: dict[str, tuple[tuple[str, ...], Callable[[Project], dict[str, Commands]]]] = {
    "python": (("python3", "python", "uv"), python.detect),
    "node": (("node", "bun"), node.detect),
    "go": (("go",), partial(_single_command, "go.mod", "go test ./...")),
    "rust": (("cargo",), partial(_single_command, "Cargo.toml", "cargo test")),
    "make": (("make", "just", "cmake"), _make),
}


def apply_detected(repo: Repo) -> list[str]:
    """Fills in what neither the repo nor the defaults set, without saving. Returns notes for the owner."""
    settings, defaults = settings_of(repo), load_defaults()
    project, notes, found = Project(settings), [], {}
    for preset in toolchains_for(settings.path):
        programs, detect = TOOLCHAINS.get(preset.name, ((), lambda project: {}))
        if programs and not any(map(project.has_program, programs)):
            notes.append(
                _("%(program)s is not installed, so its preset is left out.") % {"program": programs[0]}
            )
        else:
            repo.allow = [*repo.allow, *(shape for shape in preset.shapes if shape not in settings.allow)]
            found[preset.name] = detect(project)
    for key, value in _choices(settings, project, found):
        if value and all(getattr(row, column(key)) in (None, "", []) for row in (repo, defaults)):
            setattr(repo, column(key), value)
    if hidden := hidden_toolchains(settings_of(repo)):
        repo.sandbox_read = [*repo.sandbox_read, *hidden.grants]
    if settings.mode != Mode.STAGED and not settings_of(repo).check:
        notes.append(_("No tests were found to run, so there is no check command."))
    return notes


def _choices(
    settings: RepoSettings, project: Project, found: dict[str, dict[str, Commands]]
) -> Iterator[tuple[str, Any]]:
    own_folder = Path(project.environment.get("HOME") or Path.home(), ".claude")
    yield "use_my_setup", any(os.path.exists(own_folder / name) for name in OWN_SETUP)  # noqa: PTH110 (never raises)
    if settings.mode == Mode.STAGED:
        return
    setup = _joined(found, "setup") if settings.mode == Mode.WORKTREE else ""
    kind = "check" if setup and settings.setup in ("", setup) else "check_as_is"
    # A Makefile's test target mostly runs the same tests again.
    yield "check", _joined({**found, "make": {}}, kind) or _joined(found, kind)
    yield "preview", preview.detect(project)
    if settings.mode == Mode.WORKTREE:
        yield "setup", setup
        yield "unlisted", Unlisted.AUTO.value
    if setup and not settings.setup:
        mirrors = [name for name in service.SERVICE_ENVIRONMENT if MIRROR_VARIABLES.fullmatch(name)]
        yield "env_pass", [name for name in mirrors if "@" not in service.SERVICE_ENVIRONMENT[name]]


def _joined(found: dict[str, dict[str, Commands]], kind: str) -> str:
    lines = [(folder, getattr(each, kind)) for folders in found.values() for folder, each in folders.items()]
    return chained(
        *(f"(cd {shlex.quote(folder)} && {line})" if folder else line for folder, line in lines if line)
    )
