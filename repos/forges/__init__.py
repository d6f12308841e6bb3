"""Talks to GitHub and Gitea about pull requests."""

from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from repos.forges.base import Check, Comment, Forge, Pull
from repos.forges.client import RateLimited
from repos.forges.gitea import Gitea
from repos.forges.github import GitHub
from repos.git.remotes import Remote
from repos.settings import RepoSettings

__all__ = ["Check", "Comment", "Forge", "Pull", "RateLimited", "open_forge"]

_FORGES: dict[str, type[Forge]] = {"github": GitHub, "gitea": Gitea}


def open_forge(settings: RepoSettings, remote: Remote) -> Forge:
    host = {"host": remote.address.host}
    if not (kind := settings.forge or ("github" if remote.address.host == "github.com" else "")):
        detail = _("Set the repo's forge to github or gitea, whichever runs on %(host)s.")
        raise Refusal("forge_setup", detail % host)
    if not remote.token:
        detail = _("No token for %(host)s was found; set CCBRIDGE_FORGE_TOKEN, or run `gh auth login`.")
        raise Refusal("forge_token", detail % host)
    return _FORGES[kind](remote.address, remote.token)
