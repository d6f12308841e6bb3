"""Imports and exports the config file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomli_w
from django.db import transaction

from ccbridge.core import machines
from ccbridge.core.actors import CONFIGURE, Actor
from ccbridge.core.errors import Refusal, invalid
from ccbridge.core.text import storable
from repos.config.changes import describe_changes, table_of
from repos.config.document import ConfigDocument, read_document
from repos.config.placement import chosen_machine
from repos.config.problems import Problems, RepoValidator, normalize
from repos.config.saving import checkout_path, repo_or_new
from repos.config.values import BadValue, path_text
from repos.config.warnings import named_warnings
from repos.models import ImportedFile, Repo, RepoDefaults, RepoOptions
from repos.settings import absolute, column, folders_of, load_defaults, with_home


def import_config(*, file: Path, by: Actor) -> list[str]:
    """Imports the whole file or nothing, and returns lines that describe what changed."""
    by.require(CONFIGURE)
    file = absolute(file, Path.cwd())
    document = read_document(file)
    with transaction.atomic():
        changes, repos = _import(document, file.parent)
        if file.is_file() and not file.is_relative_to("/dev"):
            ImportedFile.objects.filter(machines.here(), path=storable(str(file))).delete()
            ImportedFile.objects.create(path=storable(str(file)), digest=document.digest)
    if document.defaults:
        warnings = named_warnings(Repo.objects.all(), load_defaults())
    else:
        warnings = named_warnings(repos)
    return (changes or ["Nothing changed."]) + [f"Warning: {text}" for text in warnings]


def _import(document: ConfigDocument, folder: Path) -> tuple[list[str], list[Repo]]:
    defaults = load_defaults()
    changes = _apply_table(defaults, document.defaults)
    repos = []
    for name, table in document.repos.items():
        repos.append(repo := repo_or_new(name))
        changes += _apply_table(repo, _with_full_place(repo, table, folder))
    _require_valid_together(repos, defaults)
    defaults.save()
    for repo in repos:
        repo.save()
    return changes, repos


def _with_full_place(repo: Repo, table: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Returns the table with the name of its machine, and with the full path on that machine."""
    try:
        machine = chosen_machine(table.get("machine"), repo.pk)
    except BadValue as problem:
        raise _refusal(repo, "machine", str(problem)) from None
    if repo.pk and "path" not in table:
        return {**table, "machine": machine}
    try:
        if machines.is_local(machine):
            return {**table, "machine": machine, "path": checkout_path(table.get("path"), folder)}
        path = str(Path(with_home(path_text(table.get("path")), folders_of(machine)[0])))
    except BadValue as problem:
        raise _refusal(repo, "path", str(problem)) from None
    if path != repo.path and not table.get("machine"):  # It may well be meant for this machine's disk.
        sentence = f"This repo is on {machine}, at {repo.path}; set its machine too, or choose another name."
        raise _refusal(repo, "path", sentence)
    return {**table, "machine": machine, "path": path}


def _apply_table(row: RepoOptions, table: dict[str, Any]) -> list[str]:
    before = table_of(row)
    for key, value in table.items():
        setattr(row, column(key), value)
    _require_no_problems(row, normalize(row))
    return describe_changes(row, before)


def _require_valid_together(repos: Sequence[Repo], defaults: RepoDefaults) -> None:
    others = Repo.objects.exclude(pk__in=[repo.pk for repo in repos if repo.pk])
    validator = RepoValidator([*repos, *others], defaults)
    _require_no_problems(defaults, validator.problems_of_defaults())
    for repo in validator.repos:
        _require_no_problems(repo, validator.problems(repo))


def _require_no_problems(row: RepoOptions, problems: Problems) -> None:
    for key, sentence in problems.items():
        raise _refusal(row, key, sentence)


def _refusal(row: RepoOptions, key: str, sentence: str) -> Refusal:
    heading = f"repos.{row.name[:100]}" if isinstance(row, Repo) else "defaults"
    return invalid(f"[{heading}] {key}: {sentence}")


def export_config(*, by: Actor) -> str:
    by.require(CONFIGURE)
    repos = {repo.name: table_of(repo) for repo in Repo.objects.all()}
    content = {"defaults": table_of(load_defaults()), "repos": repos}
    return tomli_w.dumps({name: table for name, table in content.items() if table})


def changed_files() -> list[Path]:
    """Returns the imported files whose content has changed since. A deleted file does not count."""
    rows = ImportedFile.objects.filter(machines.here()).order_by("path")
    imported = {Path(row.path): row.digest for row in rows}
    return [file for file, digest in imported.items() if _has_changed(file, digest)]


def _has_changed(file: Path, digest: str) -> bool:
    try:
        return file.is_file() and read_document(file).digest != digest
    except (Refusal, OSError):
        return True
