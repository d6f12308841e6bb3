import pytest

from tests.support.forges.gitea import Gitea, GiteaRepo
from tests.support.forges.github import GitHubRepo


@pytest.fixture(scope="session")
def gitea(tmp_path_factory):
    with Gitea(tmp_path_factory.mktemp("gitea")).running() as server:
        yield server


@pytest.fixture(params=["gitea", "github"])
def forge(request, tmp_path_factory, settings, monkeypatch):
    """An empty repository on each forge in turn, whose token is the service's."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = tmp_path_factory.mktemp("forge")
    if request.param == "gitea":
        hosted = GiteaRepo(request.getfixturevalue("gitea"), folder)
        settings.FORGE_TOKEN = hosted.token
        yield hosted
    else:
        with GitHubRepo(folder).running() as hosted:
            settings.FORGE_TOKEN = hosted.token
            yield hosted


@pytest.fixture
def hosted_repo(forge, make_repo):
    repo = make_repo(land="pull_request", forge=forge.kind)
    forge.connect(repo.path)
    return repo
