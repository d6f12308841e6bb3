"""This module pushes a branch, without forcing and without prompts."""

from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from repos.git.checkout import open_checkout
from repos.git.command import Git, Output
from repos.git.remotes import Remote, choose_remote, without_credentials
from repos.settings import RepoSettings

SECONDS = 600


def push_branch(settings: RepoSettings, branch: str) -> str:
    """Pushes to the branch of the same name on the remote, and returns the remote's name."""
    git = open_checkout(settings)
    remote, ref = _remote_for(git, branch), f"refs/heads/{branch}"
    # With hooks: Git LFS uploads its files from pre-push.
    output = git.attempt("push", "--quiet", "--", remote, f"{ref}:{ref}", seconds=SECONDS, hooks=True)
    _require_pushed(output, branch, remote)
    return remote


def push_commit(remote: Remote, commit: str, branch: str) -> None:
    """Moves the remote's branch forward to `commit`, or creates it there."""
    command = ("push", "--quiet", "--no-follow-tags", "--", remote.name, f"{commit}:refs/heads/{branch}")
    _require_pushed(remote.attempt(*command, seconds=SECONDS, hooks=True), branch, remote.name)


def _require_pushed(output: Output, branch: str, remote: str) -> None:
    if output.ok:
        return
    detail = _(
        "%(branch)s could not be pushed to %(remote)s. The commits are safe in the checkout; fix what git"
        " names, then retry the push: %(error)s"
    )
    names = {"branch": branch, "remote": remote, "error": without_credentials(output.error)}
    raise Refusal("push_failed", detail % names)


def _remote_for(git: Git, branch: str) -> str:
    keys = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    if name := choose_remote(git, *keys):
        return name
    detail = _(
        "%(branch)s has no remote to push to; add one named origin in %(path)s, or turn auto_push off."
    )
    raise Refusal("push_failed", detail % {"branch": branch, "path": git.path})
