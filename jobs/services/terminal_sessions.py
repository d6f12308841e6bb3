"""Lists and checks the owner's terminal sessions that a new job may carry on."""

import os
import uuid
from contextlib import suppress
from itertools import islice
from pathlib import Path

from django.utils.translation import gettext as _

from ccbridge.core.actors import Actor
from ccbridge.core.errors import invalid
from ccbridge.core.text import storable
from jobs import transcripts
from repos.routing import on_repos_machine
from repos.settings import repo_named

MAX_LISTED = 10


@on_repos_machine
def list_terminal_sessions(*, repo: str, by: Actor) -> list[transcripts.Transcript]:
    """Returns the latest sessions that the owner began in the repo's checkout or its worktrees."""
    by.require("read")
    sessions = transcripts.started_in(_checkouts(Path(repo_named(repo).path)))
    return list(
        islice((each for each in sessions if each.entrypoint != transcripts.OUR_ENTRYPOINT), MAX_LISTED)
    )


def checked_session(given: str, checkout: Path) -> uuid.UUID | None:
    """Returns the id of a session of this repo. Those of other folders are not a client's to read."""
    if not given.strip():
        return None
    try:
        session_id = uuid.UUID(given.strip())
    except ValueError:
        raise invalid(_("Give the session's id as /status in Claude Code shows it.")) from None
    if not (transcript := transcripts.find(session_id)):
        raise invalid(missing_session(session_id))
    if not any(map(transcript.cwd.is_relative_to, _checkouts(checkout))):
        detail = _("That session did not begin in %(folder)s; choose the repo that it belongs to.")
        raise invalid(detail % {"folder": storable(str(checkout))})
    return session_id


def missing_session(session_id: uuid.UUID) -> str:
    return _("Claude Code has no session %(id)s on this machine; check the id.") % {"id": session_id}


def _checkouts(checkout: Path) -> list[Path]:
    folders = [checkout.resolve()]
    for pointer in checkout.glob(".git/worktrees/*/gitdir"):
        with suppress(OSError):
            folders.append((pointer.parent / os.fsdecode(pointer.read_bytes().strip())).resolve().parent)
    return folders
