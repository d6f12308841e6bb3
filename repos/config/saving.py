"""Saves changes to one repo or to the defaults."""

import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from django.db import transaction
from django.utils.translation import gettext as _

from ccbridge.core import machines, paths
from ccbridge.core.actors import CONFIGURE, Actor
from ccbridge.core.errors import invalid
from ccbridge.core.machines import calls, registry
from ccbridge.core.text import storable
from ccbridge.core.unicode_paths import as_on_disk
from repos.config.changes import describe_changes, table_of
from repos.config.path_checks import identity, real
from repos.config.placement import checkout_on, chosen_machine, unless_away
from repos.config.problems import require_valid
from repos.config.values import UNSAFE_IN_NAME, BadValue, folded, path_text, short_repr
from repos.detection import apply_detected
from repos.models import Repo, RepoDefaults
from repos.policy import PRESETS, Preset, toolchains_for
from repos.settings import OPTION_KEYS, column, settings_of


@transaction.atomic
def save_repo(*, repo: Repo, by: Actor) -> Repo:
    by.require(CONFIGURE)
    require_valid(repo)
    old_name = Repo.objects.filter(pk=repo.pk).values_list("name", flat=True).first()
    repo.save()
    if old_name and old_name != repo.name and not registry.is_retired(repo.machine):
        _rename_repo_folder(repo, old_name)
    return repo


@calls.on_machine(lambda repo, old_name: repo.machine)
def _rename_repo_folder(repo: Repo, old_name: str) -> None:
    """Renames the repo's folder in the data folder, so that its queue and memory files follow it."""
    calls.require_caller()
    old, new = (paths.folder("repos") / name for name in (old_name, repo.name))
    try:
        if old.exists():
            old.rename(new)
    except OSError:
        sentence = _("%(folder)s holds the files of an earlier repo; move it away or choose another name.")
        raise invalid(sentence % {"folder": new}) from None


@transaction.atomic
def save_defaults(*, defaults: RepoDefaults, by: Actor) -> RepoDefaults:
    by.require(CONFIGURE)
    require_valid(defaults)
    defaults.pk = defaults.pk or 1
    defaults.save()
    return defaults


def add_repo(
    *,
    path: str,
    name: str = "",
    mode: str = "",
    presets: Sequence[str] = (),
    detect: bool = False,
    machine: str = "",
    by: Actor,
) -> tuple[Repo, list[str]]:
    """Registers a checkout, or updates the repo of that name. Returns it, and lines on what changed."""
    by.require(CONFIGURE)
    target, checkout = _place_of(machine, path)
    with transaction.atomic():
        repo = repo_or_new(name or UNSAFE_IN_NAME.sub("-", checkout.name).lstrip(".- "))
        if repo.pk and not machines.are_same(repo.machine, target) and not (name and machine):
            fix = "choose another --name, or give both --name and --machine to change that one"
            raise invalid(f"There is already a repo named {repo.name}, on the machine {repo.machine}; {fix}.")
        same = identity if machines.is_local(target) else Path
        if repo.pk and not name and same(repo.path) != same(checkout):
            raise invalid(
                f"There is already a repo named {repo.name}, at {repo.path}; choose another --name."
            )
        before = table_of(repo)
        repo.machine, repo.path, repo.mode = target, str(checkout), mode or repo.mode
        repo.allow = [*repo.allow, *(shape for preset in presets for shape in _preset_named(preset).shapes)]
        save_repo(repo=repo, by=by)
    notes = save_detected(repo=repo, by=by) if detect else []
    return repo, [*describe_changes(repo, before), *notes]


def _place_of(machine: str, path: str) -> tuple[str, Path]:
    """Returns the machine's name, and the checkout's real path there."""
    try:
        machine = chosen_machine(machine)
    except BadValue as problem:
        raise invalid(f"machine: {problem}") from None
    try:
        if machines.is_local(machine):
            return machine, real(checkout_path(path, Path.cwd()))
        return machine, Path(checkout_on(machine, path))
    except BadValue as problem:
        raise invalid(f"path: {problem}") from None


def save_detected(*, repo: Repo, by: Actor) -> list[str]:
    """Saves the repo with what detection chooses for its empty settings, and returns notes for the owner.

    It runs git, so call it outside a transaction.
    """
    by.require(CONFIGURE)
    require_valid(repo)
    detected, notes = _detect(repo)
    for name in map(column, OPTION_KEYS):
        setattr(repo, name, getattr(detected, name))
    save_repo(repo=repo, by=by)
    return notes


@calls.on_machine(lambda repo: repo.machine)
def _detect(repo: Repo) -> tuple[Repo, list[str]]:
    return repo, apply_detected(repo)


def checkout_path(typed: object, relative_to: Path) -> str:
    """Returns the absolute path without normalising it, so that the system resolves `..` after a link."""
    if not (path := path_text(typed)):
        raise BadValue(_("Give the checkout's full path, such as ~/code/app."))
    return str(as_on_disk(relative_to / os.path.expanduser(path)))  # noqa: PTH111 (never raises)


def repo_or_new(name: str) -> Repo:
    name = unicodedata.normalize("NFC", name).strip()
    return Repo.objects.select_for_update().filter(name=storable(name)).first() or Repo(name=name)


def offered_presets(repo: Repo) -> list[Preset]:
    """Returns the presets that match the repo's files and would allow something new."""
    return unless_away(repo.machine, _matching_presets, repo)


def _matching_presets(repo: Repo) -> list[Preset]:
    allowed = set(settings_of(repo).allow)
    return [preset for preset in toolchains_for(Path(repo.path)) if not allowed.issuperset(preset.shapes)]


def _preset_named(name: str) -> Preset:
    """Finds a preset by its whole name or by one of its tools, such as `uv` for "uv and pytest"."""
    wanted = re.sub(r"[-_]", " ", folded(name))
    for preset in PRESETS:
        if wanted in (preset.name, *preset.name.split(" and ")):
            return preset
    names = {"name": short_repr(name), "known": ", ".join(preset.name for preset in PRESETS)}
    raise invalid(_("There is no preset %(name)s; choose one of: %(known)s.") % names)
