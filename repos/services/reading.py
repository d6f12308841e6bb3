"""Lists and reads the registered repos for callers with the read scope."""

from ccbridge.core import machines
from ccbridge.core.actors import Actor
from ccbridge.core.machines import calls
from ccbridge.core.paging import Slice, slice_of
from repos.detection import HiddenToolchains, hidden_toolchains
from repos.models import Repo
from repos.settings import RepoSettings, load_defaults, repo_named, settings_of


def list_repos(*, limit: int, offset: int = 0, by: Actor) -> Slice[RepoSettings]:
    by.require("read")
    page, defaults = slice_of(Repo.objects.all(), limit, offset), load_defaults()
    return Slice([settings_of(repo, defaults) for repo in page.items], page.count)


def read_repo(*, name: str, by: Actor) -> RepoSettings:
    by.require("read")
    return settings_of(repo_named(name))


def read_repo_and_toolchains(*, name: str, by: Actor) -> tuple[RepoSettings, HiddenToolchains | None]:
    """Also returns what the sandbox hides, which is unknown while the repo's machine is away."""
    settings = read_repo(name=name, by=by)
    return settings, _hidden_on_its_machine(settings) if settings.sandbox else None


@calls.on_machine(lambda settings: settings.machine, or_here=True)
def _hidden_on_its_machine(settings: RepoSettings) -> HiddenToolchains | None:
    return hidden_toolchains(settings) if machines.is_local(settings.machine) else None
