"""This module pushes a branch, without forcing and without prompts."""

import re

from django.utils.translation import gettext as _

from ccbridge.core.errors import Refusal
from repos.git.checkout import open_checkout
from repos.git.command import Git
from repos.settings import RepoSettings

SECONDS = 600
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]+@")


def push_branch(settings: RepoSettings, branch: str) -> str:
    """Pushes to the branch of the same name on the remote, and returns the remote's name."""
    git = open_checkout(settings)
    remote, ref = _remote_for(git, branch), f"refs/heads/{branch}"
    # With hooks: Git LFS uploads its files from pre-push.
    output = git.attempt("push", "--quiet", "--", remote, f"{ref}:{ref}", seconds=SECONDS, hooks=True)
    if output.ok:
        return remote
    detail = _(
        "%(branch)s could not be pushed to %(remote)s. The commits are safe in the checkout; fix what git"
        " names, then retry the push: %(error)s"
    )
    names = {"branch": branch, "remote": remote, "error": _CREDENTIALS.sub("", output.error)}
    raise Refusal("push_failed", detail % names)


def _remote_for(git: Git, branch: str) -> str:
    remotes = git.run("remote").text.splitlines()
    keys = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    for name in (*(git.answer("config", "--get", key) for key in keys), "origin"):
        if name and name in remotes:
            return name
    if len(remotes) == 1:
        return remotes[0]
    detail = _(
        "%(branch)s has no remote to push to; add one named origin in %(path)s, or turn auto_push off."
    )
    raise Refusal("push_failed", detail % {"branch": branch, "path": git.path})
