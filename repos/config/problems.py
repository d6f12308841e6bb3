"""The one validation: each value, then the settings in effect, then the repos beside each other."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import copy

from django.utils.translation import gettext as _

from ccbridge.core.errors import invalid
from repos.config.places import checkout_problem, identity, place_problems
from repos.config.values import READERS, BadValue, folded
from repos.models import Mode, Repo, RepoDefaults, RepoOptions, Unlisted
from repos.settings import OPTION_KEYS, RepoSettings, column, load_defaults, settings_of

Problems = dict[str, str]
"""A sentence for each key at fault."""


def problems_of(row: Repo | RepoDefaults) -> dict[str, str]:
    """What stands against saving `row`, by model field. The row itself is left as it is."""
    return {column(key): sentence for key, sentence in _examine(copy(row)).items()}


def require_valid(row: Repo | RepoDefaults) -> None:
    """Tidies `row` for saving, or refuses it."""
    for key, sentence in _examine(row).items():
        raise invalid(f"{key}: {sentence}")


def _examine(row: Repo | RepoDefaults) -> Problems:
    if problems := tidy(row):
        return problems
    if isinstance(row, Repo):
        return Registry([*Repo.objects.exclude(pk=row.pk), row], load_defaults()).problems(row)
    registry = Registry(list(Repo.objects.all()), row)
    problems = registry.problems_of_defaults()
    for repo in registry.repos:
        for key, sentence in registry.problems(repo).items():
            # Of the checkout's problems, the defaults can cause only those that a mode or a sandbox brings.
            field = key if key in OPTION_KEYS else "sandbox" if row.sandbox else "mode"
            problems.setdefault(field, f"{repo.name}: {sentence}")
    return problems


def tidy(row: RepoOptions) -> Problems:
    """Brings each value into the form in which it is stored, and names those that have none."""
    problems = {}
    for key in ("name", "path", *OPTION_KEYS) if isinstance(row, Repo) else OPTION_KEYS:
        try:
            setattr(row, column(key), READERS[key](getattr(row, column(key))))
        except BadValue as problem:
            problems[key] = str(problem)
    if not problems and (row.bash_default_minutes or 0) > (row.bash_max_minutes or float("inf")):
        problems["bash_default_minutes"] = _("Use no more than bash_max_minutes, or raise that too.")
    return problems


class Registry:
    """All repos and the defaults as they would be after a change. The rows must be tidy."""

    def __init__(self, repos: Sequence[Repo], defaults: RepoDefaults) -> None:
        self.repos, self.defaults = repos, defaults
        stored_defaults = load_defaults()
        self.before = {repo.pk: settings_of(repo, stored_defaults) for repo in Repo.objects.all()}
        self.claims: dict[tuple[str, object], list[Repo]] = defaultdict(list)
        for repo in repos:
            for claim in _claims(settings_of(repo, defaults)):
                self.claims[claim].append(repo)

    def problems(self, repo: Repo) -> Problems:
        settings = settings_of(repo, self.defaults)
        found = [*self._clashes(repo, settings), *_in_effect(settings), *self._of_change(repo, settings)]
        problems: Problems = {}
        for key, sentence in found:
            problems.setdefault(key, sentence)
        return problems

    def problems_of_defaults(self) -> Problems:
        """With no repo to judge them by, the defaults are tried on one that sets nothing."""
        if self.repos:
            return {}
        return dict(_in_effect(settings_of(Repo(name="NAME", path="/CHECKOUT/NAME"), self.defaults)))

    def _clashes(self, repo: Repo, settings: RepoSettings) -> Iterator[tuple[str, str]]:
        sentences = {
            "name": _("There is already a repo named %(other)s; choose another name."),
            "path": _("This checkout is already registered as %(other)s; change that repo instead."),
            "human_queue": _("The repo %(other)s uses this file already; give each repo its own."),
        }
        for key, value in _claims(settings):
            if other := next((other for other in self.claims[key, value] if other is not repo), None):
                yield key, sentences[key] % {"other": other.name}

    def _of_change(self, repo: Repo, settings: RepoSettings) -> Iterator[tuple[str, str]]:
        before = self.before.get(repo.pk)
        moved = before is None or identity(before.path) != identity(settings.path)
        # Only then, so that a repo on an unplugged disk does not stand in the way of other changes.
        needs_git_anew = before is not None and before.mode == Mode.STAGED != settings.mode
        if (moved or needs_git_anew) and (problem := checkout_problem(settings)):
            yield "path", problem
        if before and (moved or before.name != repo.name) and _is_running(repo):
            sentence = _("A job is running in this repo; wait for it or cancel it first.")
            yield "path" if moved else "name", sentence


def _is_running(repo: Repo) -> bool:
    return Repo.objects.filter(pk=repo.pk, jobs__status="running").exists()


def _claims(settings: RepoSettings) -> list[tuple[str, object]]:
    """What no two repos may share. Names are folded, since they become folders."""
    return [
        ("name", folded(settings.name)),
        ("path", identity(settings.path)),
        ("human_queue", identity(settings.human_queue)),
    ]


def _in_effect(settings: RepoSettings) -> Iterator[tuple[str, str]]:
    if settings.unlisted == Unlisted.ALLOW and not settings.sandbox:
        yield "unlisted", _('"allow" needs the sandbox; set sandbox = true, or choose "deny" or "ask".')
    yield from place_problems(settings)
