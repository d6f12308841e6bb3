"""Checks that each repo that lands by pull request can reach its remote and its forge."""

from collections.abc import Iterator

from ccbridge.core.errors import Refusal
from ccbridge.ops.doctor.findings import Finding, fail, ok, warn
from repos.forges import open_forge
from repos.git.checkout import find_base, open_checkout
from repos.git.remotes import Remote
from repos.models import Land, Mode, Repo
from repos.settings import RepoSettings, settings_of

_PASSING = ("forge_unreachable", "rate_limited")


def check_forges() -> Iterator[Finding]:
    for repo in map(settings_of, Repo.objects.here()):
        if repo.land == Land.PULL_REQUEST:
            try:
                yield _check(repo)
            except Refusal as refusal:
                yield (warn if refusal.code in _PASSING else fail)("forge", f"{repo.name}: {refusal.detail}")


def _check(repo: RepoSettings) -> Finding:
    if repo.mode != Mode.WORKTREE:
        return warn("forge", f'{repo.name}: land has no effect on {repo.mode} jobs; set mode = "worktree".')
    git = open_checkout(repo)
    base = find_base(git, repo.base_branch)[0]
    remote = Remote(git, base)
    place = f"{remote.address.site}/{remote.address.owner}/{remote.address.name}"
    if not open_forge(repo, remote).can_push():
        return fail("forge", f"{repo.name}: the token may not write to {place}; use one that may.")
    if not remote.has_branch(base):
        return fail("forge", f"{repo.name}: {place} has no branch {base}; push it, or set base_branch.")
    return ok("forge", f"{repo.name}: pull requests go to {base} of {place}")
