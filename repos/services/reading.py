"""Lists and reads the registered repos for callers with the read scope."""

from ccbridge.core.actors import Actor
from ccbridge.core.paging import Slice, slice_of
from repos.models import Repo
from repos.settings import RepoSettings, load_defaults, repo_named, settings_of


def list_repos(*, limit: int, offset: int = 0, by: Actor) -> Slice[RepoSettings]:
    by.require("read")
    page, defaults = slice_of(Repo.objects.all(), limit, offset), load_defaults()
    return Slice([settings_of(repo, defaults) for repo in page.items], page.count)


def read_repo(*, name: str, by: Actor) -> RepoSettings:
    by.require("read")
    return settings_of(repo_named(name))
