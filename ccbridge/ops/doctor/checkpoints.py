"""Checks each repo's checkpoints."""

from collections.abc import Iterator

from ccbridge.core.text import listing
from ccbridge.ops.doctor.findings import Finding, ok, warn
from repos.checkpoints import upkeep
from repos.checkpoints.scan import printable
from repos.checkpoints.store import Store
from repos.models import Mode, Repo
from repos.settings import RepoSettings, settings_of


def check_checkpoints() -> Iterator[Finding]:
    for repo in map(settings_of, Repo.objects.here()):
        store = Store(repo.id)
        if repo.mode == Mode.DIRECT or repo.extra_paths or store.folder.exists():
            try:
                yield from _check(repo, store)
            except (OSError, ValueError, LookupError, TypeError) as error:
                yield warn("checkpoints", f"{repo.name}: {store.folder} cannot be read ({error}).")


def _check(repo: RepoSettings, store: Store) -> Iterator[Finding]:
    if not repo.checkpoint_gb:
        yield warn(
            "checkpoints", f"{repo.name}: off, so files outside git are unprotected; set checkpoint_gb."
        )
        return
    yield ok("checkpoints", f"{repo.name}: {upkeep.amount_in(store)} in {store.folder}")
    if names := upkeep.latest_unprotected(store):
        fix = "raise checkpoint_gb, make them readable, or put them under read_only_paths"
        yield warn("checkpoints", f"{repo.name}: unprotected at the last Run: {_listed(names)}; {fix}.")
    if names := upkeep.missing_copies(store):
        fix = f"put {store.objects} back from the machine's backup"
        yield warn("checkpoints", f"{repo.name}: copies of {_listed(names)} are missing; {fix}.")


def _listed(names: list[str]) -> str:
    return listing([printable(name) for name in names], 5)
