"""Widens a repo's rights after a refusal or a permission, and records who did so, when and why."""

from pathlib import Path
from typing import Literal

from django.db import transaction
from django.utils.translation import gettext as _

from ccbridge.core.actors import CONFIGURE, Actor
from ccbridge.core.errors import find, invalid
from ccbridge.core.text import storable
from repos.config import save_repo
from repos.models import Grant, Repo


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
