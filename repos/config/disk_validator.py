"""Validates what only a repo's own machine can tell: its checkout, its folders and its files."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from django.utils.translation import gettext as _

from ccbridge.core import machines
from repos.config.path_checks import checkout_problem, identity, place_problems
from repos.models import Mode, Repo, RepoDefaults
from repos.settings import PATH_LISTS, RepoSettings, settings_of


class DiskValidator:
    """Holds this machine's repos and the defaults as they would be after a change."""

    def __init__(self, repos: Sequence[Repo], defaults: RepoDefaults) -> None:
        self.defaults = defaults
        self.repos_by_file: dict[tuple[str, object], list[Repo]] = defaultdict(list)
        for repo in repos:
            for file in _unshared_files(settings_of(repo, defaults)):
                self.repos_by_file[file].append(repo)

    def problems(self, repo: Repo, before: RepoSettings | None) -> list[tuple[str, str]]:
        settings = settings_of(repo, self.defaults)
        return [
            *self._conflicts(repo, settings),
            *place_problems(settings),
            *_change_problems(settings, before),
        ]

    def _conflicts(self, repo: Repo, settings: RepoSettings) -> Iterator[tuple[str, str]]:
        sentences = {
            "path": _("This checkout is already registered as %(other)s; change that repo instead."),
            "human_queue": _("The repo %(other)s uses this file already; give each repo its own."),
        }
        for key, value in _unshared_files(settings):
            if other := next((other for other in self.repos_by_file[key, value] if other is not repo), None):
                yield key, sentences[key] % {"other": other.name}


def disk_problems(
    repos: Sequence[Repo], defaults: RepoDefaults, repo: Repo, before: RepoSettings | None
) -> list[tuple[str, str]]:
    """Answers another machine, which is changing one of this machine's `repos`."""
    return DiskValidator(repos, defaults).problems(repo, before)


def concerns_disk(settings: RepoSettings, before: RepoSettings | None) -> bool:
    """Says whether the change could give `DiskValidator` something new to find."""
    places = ("machine", "name", "path", "human_queue", "memory_file")
    return (
        before is None
        or any(getattr(settings, key) != getattr(before, key) for key in places)
        or any(set(getattr(settings, key)) - set(getattr(before, key)) for key in PATH_LISTS)
        or settings.sandbox > before.sandbox
        or _needs_git_anew(settings, before)
    )


def _change_problems(settings: RepoSettings, before: RepoSettings | None) -> Iterator[tuple[str, str]]:
    if before and not machines.are_same(before.machine, settings.machine):
        before = None
    moved = before is None or identity(before.path) != identity(settings.path)
    # The checkout is checked only when it must be, so an unplugged disk blocks no other change.
    if (moved or _needs_git_anew(settings, before)) and (problem := checkout_problem(settings)):
        yield "path", problem
    if before and (moved or before.name != settings.name) and _is_running(settings.id):
        sentence = _("A job is running in this repo; wait for it or cancel it first.")
        yield "path" if moved else "name", sentence


def _needs_git_anew(settings: RepoSettings, before: RepoSettings | None) -> bool:
    return before is not None and before.mode == Mode.STAGED != settings.mode


def _is_running(repo_id: int) -> bool:
    return Repo.objects.filter(pk=repo_id, jobs__status="running").exists()


def _unshared_files(settings: RepoSettings) -> list[tuple[str, object]]:
    return [("path", identity(settings.path)), ("human_queue", identity(settings.human_queue))]
