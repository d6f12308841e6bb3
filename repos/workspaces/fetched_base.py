"""Fetches the base of a job that lands by pull request."""

from dataclasses import dataclass

from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from repos.git.command import Git
from repos.git.remotes import Remote


@dataclass(frozen=True)
class FetchedBase:
    branch: str
    name: str
    """This is the remote-tracking branch, such as origin/main."""
    commit: str
    note: str
    """It tells the owner where a new job starts."""


def fetch_base(git: Git, branch: str) -> FetchedBase:
    """Returns the base as the remote has it, or as it was last fetched if the remote cannot be reached."""
    remote, cause = Remote(git, branch), ""
    try:
        commit = remote.fetch(branch)
        note = _("Starts from %(name)s, just fetched, at %(commit)s.")
    except Refusal as refusal:
        if not (commit := remote.last_fetched(branch) or ""):
            raise
        cause = refusal.detail
        note = _("Offline, so it starts from %(name)s as last fetched, at %(commit)s. %(cause)s")
    name = remote.tracking_name(branch)
    return FetchedBase(branch, name, commit, note % {"name": name, "commit": commit[:12], "cause": cause})
