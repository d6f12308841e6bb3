"""Finds the settings that are valid, but would not do what their owner expects."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path

from django.utils.translation import gettext as _

from ccbridge.core import paths
from ccbridge.core.errors import Refusal
from repos.config.path_checks import checkout_problem
from repos.config.placement import unless_away
from repos.git.checkout import find_base, open_checkout
from repos.models import Mode, Repo, RepoDefaults
from repos.policy import Rules, judge_command, least_command
from repos.settings import RepoSettings, settings_of

SHARES_VIRTUALENV = re.compile(r"\b(ln|cp|rsync)\s[^;&|\n]*[\s/]\.?venv/?[\"']?(\s|$)")


def warnings_of(settings: RepoSettings) -> list[str]:
    """Returns a sentence for each. It runs git, so call it outside a transaction."""
    shapes = _shape_warnings(settings.allow, settings.mode)
    return [*unless_away(settings.machine, _checkout_warnings, settings), *shapes]


def _checkout_warnings(settings: RepoSettings) -> list[str]:
    return [*_base_warnings(settings), *_virtualenv_warnings(settings)]


def named_warnings(repos: Iterable[Repo], defaults: RepoDefaults | None = None) -> list[str]:
    """Returns the repos' warnings under their names, after those of `defaults`, which are given once."""
    shared = _shape_warnings(defaults.allow, Mode.WORKTREE) if defaults else []
    own = ((repo.name, text) for repo in repos for text in warnings_of(settings_of(repo)))
    return [*shared, *(f"{name}: {text}" for name, text in own if text not in shared)]


def _base_warnings(settings: RepoSettings) -> list[str]:
    if not settings.base_branch or settings.mode == Mode.STAGED or checkout_problem(settings):
        return []
    try:
        find_base(open_checkout(settings), settings.base_branch)
    except Refusal as refusal:
        return [refusal.detail]
    return []


def _shape_warnings(shapes: Iterable[str], mode: str) -> list[str]:
    # The workspace is made up, since no repo's files bear on what is forbidden everywhere.
    rules = Rules(mode=mode, workspace=Path("/workspace"), data_folder=paths.data_folder(), home=Path.home())
    sentence = _("Jobs may never run “%(shape)s”, so allowing it has no effect; remove it from allow.")
    useless = (shape for shape in shapes if judge_command(least_command(shape), rules).kind == "never")
    return [sentence % {"shape": shape} for shape in useless]


def _virtualenv_warnings(settings: RepoSettings) -> list[str]:
    if settings.mode != Mode.WORKTREE:
        return []
    keys = ["copy_files"] if any(_is_virtualenv(each, settings) for each in settings.copy_files) else []
    if SHARES_VIRTUALENV.search(settings.setup):
        keys.append("setup")
    sentence = _(
        "%(key)s gives each worktree your checkout's virtualenv, so tests there would run the checkout's "
        "code, not the job's. Have setup make a new one instead, as `add_repo --detect` does."
    )
    return [sentence % {"key": key} for key in keys]


def _is_virtualenv(pattern: str, settings: RepoSettings) -> bool:
    folder = re.sub(r"(/\*+)*/?$", "", pattern)
    if {".venv", "venv"} & set(folder.split("/")):
        return True
    # `**` is narrowed so that showing a page never walks the whole checkout.
    marker = f"{folder.replace('**/', '').replace('**', '*')}/pyvenv.cfg"
    return any(glob.iglob(marker, root_dir=settings.path, include_hidden=True))  # noqa: PTH207
