"""Finds the settings that are valid, but would not do what their owner expects."""

import glob
import re

from django.utils.translation import gettext as _

from repos.models import Mode
from repos.settings import RepoSettings

SHARES_VIRTUALENV = re.compile(r"\b(ln|cp|rsync)\s[^;&|\n]*[\s/]\.?venv/?[\"']?(\s|$)")


def warnings_of(settings: RepoSettings) -> list[str]:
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
