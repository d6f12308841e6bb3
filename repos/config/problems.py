"""Validates each value, then the settings in effect, then the repos against each other."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any

from django.utils.translation import gettext as _

from ccbridge.core import machines
from ccbridge.core.errors import Refusal, invalid
from ccbridge.core.machines import calls
from repos.config.disk_validator import DiskValidator, concerns_disk, disk_problems
from repos.config.path_checks import place_problems
from repos.config.placement import checkout_on, chosen_machine, machine_names, move_problem
from repos.config.values import PARSERS, BadValue, folded, path_text
from repos.models import Repo, RepoDefaults, RepoOptions, Unlisted
from repos.settings import OPTION_KEYS, REPO_KEYS, RepoSettings, column, load_defaults, settings_of

Problems = dict[str, str]
"""Maps each invalid key to a sentence that explains the problem."""


def problems_of(row: Repo | RepoDefaults) -> dict[str, str]:
    """Returns the problems that prevent saving `row`, by model field, without changing the row."""
    try:
        return {column(key): sentence for key, sentence in _find_problems(copy(row)).items()}
    except Refusal as refusal:  # The machine that would have to check it is away.
        return {"machine": refusal.detail}


def require_valid(row: Repo | RepoDefaults) -> None:
    """Normalises `row` for saving, or raises a refusal."""
    for key, sentence in _find_problems(row).items():
        raise invalid(f"{key}: {sentence}")


def _find_problems(row: Repo | RepoDefaults) -> Problems:
    if problems := normalize(row):
        return problems
    if isinstance(row, Repo):
        return RepoValidator([*Repo.objects.exclude(pk=row.pk), row], load_defaults()).problems(row)
    validator = RepoValidator(list(Repo.objects.all()), row)
    problems = validator.problems_of_defaults()
    for repo in validator.repos:
        for key, sentence in validator.problems(repo).items():
            # Of the checkout's problems, the defaults can cause only those that a mode or a sandbox brings.
            field = key if key in OPTION_KEYS else "sandbox" if row.sandbox else "mode"
            problems.setdefault(field, f"{repo.name}: {sentence}")
    return problems


def normalize(row: RepoOptions) -> Problems:
    """Normalises each value to its stored form, and returns the problems of the invalid ones."""
    problems = {}
    for key in ("name", *REPO_KEYS) if isinstance(row, Repo) else OPTION_KEYS:
        try:
            setattr(row, column(key), _parsed(row, key))
        except BadValue as problem:
            problems[key] = str(problem)
            if key == "machine":  # What the paths mean depends on it.
                break
    if not problems and (row.bash_default_minutes or 0) > (row.bash_max_minutes or float("inf")):
        problems["bash_default_minutes"] = _("Use no more than bash_max_minutes, or raise that too.")
    return problems


def _parsed(row: RepoOptions, key: str) -> Any:
    if isinstance(row, Repo) and key == "machine":
        return chosen_machine(row.machine, row.pk)
    if isinstance(row, Repo) and key == "path" and not machines.is_local(row.machine):
        is_unchanged = Repo.objects.filter(pk=row.pk, machine=row.machine, path=path_text(row.path)).exists()
        return row.path.strip() if is_unchanged else checkout_on(row.machine, row.path)
    return PARSERS[key](getattr(row, column(key)))


class RepoValidator:
    """Holds all repos and the defaults as they would be after a change. The rows must be normalised."""

    def __init__(self, repos: Sequence[Repo], defaults: RepoDefaults) -> None:
        self.repos, self.defaults = repos, defaults
        stored_defaults = load_defaults()
        self.before = {repo.pk: settings_of(repo, stored_defaults) for repo in Repo.objects.all()}
        self.disk = DiskValidator(self._repos_on(machines.local()), defaults)
        self.repos_by_name: dict[str, list[Repo]] = defaultdict(list)
        for repo in repos:
            self.repos_by_name[folded(repo.name)].append(repo)  # Folded, as names become folders.

    def problems(self, repo: Repo) -> Problems:
        """Refuses with `machine_away` if the change concerns the disk of a machine that is not online."""
        settings, before = settings_of(repo, self.defaults), self.before.get(repo.pk)
        if before and (problem := move_problem(repo, before.machine)):
            return {"machine": problem}
        found = [
            *self._name_conflicts(repo),
            *_settings_problems(settings),
            *self._disk_problems(repo, settings, before),
        ]
        problems: Problems = {}
        for key, sentence in found:
            problems.setdefault(key, sentence)
        return problems

    def problems_of_defaults(self) -> Problems:
        """Checks the defaults on an example repo that sets nothing, if there is no real repo to check."""
        if self.repos:
            return {}
        example = settings_of(Repo(name="NAME", path="/CHECKOUT/NAME"), self.defaults)
        return dict([*_settings_problems(example), *place_problems(example)])

    def _name_conflicts(self, repo: Repo) -> Iterator[tuple[str, str]]:
        if other := next((each for each in self.repos_by_name[folded(repo.name)] if each is not repo), None):
            sentence = _("There is already a repo named %(other)s; choose another name.")
            yield "name", sentence % {"other": other.name}

    def _disk_problems(
        self, repo: Repo, settings: RepoSettings, before: RepoSettings | None
    ) -> list[tuple[str, str]]:
        if machines.is_local(repo.machine):
            return self.disk.problems(repo, before)
        # A retired machine runs no job, and must not block the defaults for good.
        if not concerns_disk(settings, before) or repo.machine not in machine_names():
            return []
        neighbours = self._repos_on(repo.machine)
        return calls.call(repo.machine, disk_problems, neighbours, self.defaults, repo, before)

    def _repos_on(self, machine: str) -> list[Repo]:
        return [repo for repo in self.repos if machines.are_same(repo.machine, machine)]


def _settings_problems(settings: RepoSettings) -> Iterator[tuple[str, str]]:
    if settings.unlisted == Unlisted.ALLOW and not settings.sandbox:
        yield "unlisted", _('"allow" needs the sandbox; set sandbox = true, or choose "deny" or "ask".')
