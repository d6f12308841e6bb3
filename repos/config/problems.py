"""Validates each value, then the settings in effect, then the repos against each other."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import copy

from django.utils.translation import gettext as _

from ccbridge.core.errors import invalid
from repos.config.path_checks import checkout_problem, identity, place_problems
from repos.config.values import PARSERS, BadValue, folded
from repos.models import Mode, Repo, RepoDefaults, RepoOptions, Unlisted
from repos.settings import OPTION_KEYS, RepoSettings, column, load_defaults, settings_of

Problems = dict[str, str]
"""Maps each invalid key to a sentence that explains the problem."""


def problems_of(row: Repo | RepoDefaults) -> dict[str, str]:
    """Returns the problems that prevent saving `row`, by model field, without changing the row."""
    return {column(key): sentence for key, sentence in _find_problems(copy(row)).items()}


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
    for key in ("name", "path", *OPTION_KEYS) if isinstance(row, Repo) else OPTION_KEYS:
        try:
            setattr(row, column(key), PARSERS[key](getattr(row, column(key))))
        except BadValue as problem:
            problems[key] = str(problem)
    if not problems and (row.bash_default_minutes or 0) > (row.bash_max_minutes or float("inf")):
        problems["bash_default_minutes"] = _("Use no more than bash_max_minutes, or raise that too.")
    return problems


class RepoValidator:
    """Holds all repos and the defaults as they would be after a change. The rows must be normalised."""

    def __init__(self, repos: Sequence[Repo], defaults: RepoDefaults) -> None:
        self.repos, self.defaults = repos, defaults
        stored_defaults = load_defaults()
        self.before = {repo.pk: settings_of(repo, stored_defaults) for repo in Repo.objects.all()}
        self.repos_by_value: dict[tuple[str, object], list[Repo]] = defaultdict(list)
        for repo in repos:
            for unique_value in _unique_values(settings_of(repo, defaults)):
                self.repos_by_value[unique_value].append(repo)

    def problems(self, repo: Repo) -> Problems:
        settings = settings_of(repo, self.defaults)
        found = [
            *self._conflicts(repo, settings),
            *_settings_problems(settings),
            *self._change_problems(repo, settings),
        ]
        problems: Problems = {}
        for key, sentence in found:
            problems.setdefault(key, sentence)
        return problems

    def problems_of_defaults(self) -> Problems:
        """Checks the defaults on an example repo that sets nothing, if there is no real repo to check."""
        if self.repos:
            return {}
        return dict(_settings_problems(settings_of(Repo(name="NAME", path="/CHECKOUT/NAME"), self.defaults)))

    def _conflicts(self, repo: Repo, settings: RepoSettings) -> Iterator[tuple[str, str]]:
        sentences = {
            "name": _("There is already a repo named %(other)s; choose another name."),
            "path": _("This checkout is already registered as %(other)s; change that repo instead."),
            "human_queue": _("The repo %(other)s uses this file already; give each repo its own."),
        }
        for key, value in _unique_values(settings):
            if other := next((other for other in self.repos_by_value[key, value] if other is not repo), None):
                yield key, sentences[key] % {"other": other.name}

    def _change_problems(self, repo: Repo, settings: RepoSettings) -> Iterator[tuple[str, str]]:
        before = self.before.get(repo.pk)
        moved = before is None or identity(before.path) != identity(settings.path)
        # The checkout is checked only when it must be, so an unplugged disk blocks no other change.
        needs_git_anew = before is not None and before.mode == Mode.STAGED != settings.mode
        if (moved or needs_git_anew) and (problem := checkout_problem(settings)):
            yield "path", problem
        if before and (moved or before.name != repo.name) and _is_running(repo):
            sentence = _("A job is running in this repo; wait for it or cancel it first.")
            yield "path" if moved else "name", sentence


def _is_running(repo: Repo) -> bool:
    return Repo.objects.filter(pk=repo.pk, jobs__status="running").exists()


def _unique_values(settings: RepoSettings) -> list[tuple[str, object]]:
    """Returns the values that no two repos may share. Names are case-folded, as they become folders."""
    return [
        ("name", folded(settings.name)),
        ("path", identity(settings.path)),
        ("human_queue", identity(settings.human_queue)),
    ]


def _settings_problems(settings: RepoSettings) -> Iterator[tuple[str, str]]:
    if settings.unlisted == Unlisted.ALLOW and not settings.sandbox:
        yield "unlisted", _('"allow" needs the sandbox; set sandbox = true, or choose "deny" or "ask".')
    yield from place_problems(settings)
