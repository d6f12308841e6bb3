"""Widens a repo's rights after a refusal, a permission or a suggestion."""

from collections.abc import Collection
from pathlib import Path
from typing import Literal

from django.db import transaction
from django.utils.translation import gettext as _

from ccbridge.core.actors import CONFIGURE, Actor
from ccbridge.core.errors import find, invalid
from ccbridge.core.machines import calls
from ccbridge.core.text import storable
from repos.config import save_repo
from repos.detection import hidden_toolchains
from repos.models import Grant, Repo
from repos.settings import settings_of


@transaction.atomic
def grant(
    *, repo: Repo, setting: Literal["allow", "read_only_paths"], value: str | Path, why: str, by: Actor
) -> Grant:
    """Adds `value` to the repo's list, once; each call is recorded."""
    by.require(CONFIGURE)
    if setting not in ("allow", "read_only_paths"):
        raise invalid(_("Only a command shape or a read-only folder can be granted; edit the repo instead."))
    if not (entry := str(value).strip()):
        raise invalid(_("There is nothing to allow; name a command shape or a folder."))
    # The row is read again, so that a change made since `repo` was loaded is not undone.
    stored = find(Repo.objects.select_for_update(), repo.pk)
    setattr(stored, setting, [*getattr(stored, setting), entry])
    save_repo(repo=stored, by=by)
    setattr(repo, setting, getattr(stored, setting))
    return Grant.objects.create(repo=stored, setting=setting, value=entry, why=storable(why), by=by.name)


@calls.on_machine(calls.machine_by("repo_id", Repo, "pk"))
@transaction.atomic
def grant_toolchains(*, repo_id: int, among: Collection[str], by: Actor) -> list[str]:
    """Adds to `sandbox_read` those of the folders in `among` that are still suggested, and returns them."""
    by.require(CONFIGURE)
    repo = find(Repo.objects.select_for_update(), repo_id)
    hidden = hidden_toolchains(settings_of(repo))
    if not (folders := [folder for folder in (hidden.grants if hidden else ()) if folder in among]):
        raise invalid(_("Those folders are no longer suggested, so nothing was changed."))
    repo.sandbox_read = [*repo.sandbox_read, *folders]
    save_repo(repo=repo, by=by)
    return folders
