"""Checks each repo: its settings, its checkout, its folders and the programs it names."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from django.conf import settings as service

from ccbridge.core.errors import Refusal
from ccbridge.ops.doctor.findings import Finding, fail, ok, warn
from ccbridge.ops.doctor.programs import search_path
from repos import sandbox
from repos.config import checkout_problem, problems_of, warnings_of
from repos.detection import hidden_toolchains
from repos.models import Repo
from repos.settings import PATH_LISTS, RepoSettings, settings_of
from repos.workspaces import workspace_class

_PROGRAM = re.compile(r"\w[\w.+-]*(?=\s|$)")
_SHELL_WORDS = ("cd", "set", "export", "source", "exec", "exit", "if", "for", "while", "case", "unset")


def check_repos() -> Iterator[Finding]:
    if not (repos := list(Repo.objects.here())):
        yield warn("repos", "None yet; register one with `ccbridge add_repo PATH`.")
    for repo in repos:
        subject, settings = f"repo {repo.name}", settings_of(repo)
        problems = list(_failures(repo, settings))
        failures = [fail(subject, problem) for problem in problems]
        yield from failures or [ok(subject, f"{settings.mode}, {settings.path}")]
        yield from (warn(subject, warning) for warning in _warnings(settings) if warning not in problems)


def check_sandbox() -> Iterator[Finding]:
    if not any(settings_of(repo).sandbox for repo in Repo.objects.here()):
        yield ok("sandbox", "No repo uses it.")
        return
    try:
        yield ok("sandbox", f"{sandbox.probe()} starts")
    except Refusal as refusal:
        yield fail("sandbox", refusal.detail)
    try:
        sandbox.require_key()
    except Refusal as refusal:
        yield fail("sandbox", refusal.detail)


def _failures(repo: Repo, settings: RepoSettings) -> Iterator[str]:
    yield from (f"{field}: {sentence}" for field, sentence in problems_of(repo).items())
    if problem := checkout_problem(settings) or _access_problem(settings.path) or _base_problem(settings):
        yield problem
    for key in ("extra_paths", "read_only_paths"):
        for folder in getattr(settings, key):
            if problem := _access_problem(folder, to_write=key == "extra_paths"):
                yield f"{key}: {problem}"


def _base_problem(settings: RepoSettings) -> str | None:
    try:
        workspace_class(settings.mode).choose_base(settings, "")
    except Refusal as refusal:
        return refusal.detail
    return None


def _access_problem(path: Path, *, to_write: bool = False) -> str | None:
    # By listing it: macOS refuses a background service Documents, Desktop and disks whatever their mode.
    try:
        with suppress(NotADirectoryError), os.scandir(path) as entries:
            next(entries, None)
    except FileNotFoundError:
        return f"There is no {path}; make it, or remove it from the repo's settings."
    except OSError as error:
        fix = "give this user access to it"
        if sys.platform == "darwin":
            fix += f", and {Path(sys.executable).resolve()} Full Disk Access in System Settings"
        return f"{path} cannot be read ({error.strerror}); {fix}."
    if to_write and not os.access(path, os.W_OK):
        return f"{path} cannot be written; give this user access, or list it under read_only_paths."
    return None


def _warnings(settings: RepoSettings) -> Iterator[str]:
    yield from warnings_of(settings)
    path = settings.env.get("PATH") or search_path()
    lines = (settings.setup, settings.check, *settings.allow)
    programs = dict.fromkeys(found[0] for line in lines if (found := _PROGRAM.match(line)))
    if absent := [
        name for name in programs if name not in _SHELL_WORDS and not shutil.which(name, path=path)
    ]:
        yield (
            f"Not on PATH: {', '.join(absent)}. Install what its jobs need, or run "
            "`ccbridge install_service` again from a shell that has it."
        )
    if hidden := hidden_toolchains(settings):
        command = shlex.join(
            ["ccbridge", "add_repo", str(settings.path), "--name", settings.name, "--detect"]
        )
        yield (
            f"The sandbox hides your {', '.join(hidden.programs)}, so jobs get the system's, or none. "
            f"Add {', '.join(hidden.grants)} to sandbox_read, on the repo's page or with `{command}`."
        )
    if unset := [name for name in settings.env_pass if name not in service.SERVICE_ENVIRONMENT]:
        yield f"env_pass: {', '.join(unset)} is not set; add it to the data folder's .env and restart."
    for key in (key for key in PATH_LISTS if settings.sandbox and key.startswith("sandbox_")):
        yield from (
            f"{key}: {problem}" for problem in map(_access_problem, getattr(settings, key)) if problem
        )
