import gc
import os
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.bridge import Bridge, copy_code
from tests.support.helpers import init_checkout
from tests.support.shared_bridge import SharedBridge

pytest_plugins = [
    f"tests.support.{topic}_fixtures"
    for topic in ("database", "job", "queue", "forge", "page", "machine", "push")
]


@pytest.fixture(autouse=True)
def data_dir(tmp_path_factory, settings, monkeypatch):
    """Every test has a data folder and a HOME of its own."""
    # Not mktemp, which lists the thousands of earlier folders to number the next.
    root = Path(tempfile.mkdtemp(prefix="machine", dir=tmp_path_factory.getbasetemp())).resolve()
    for name in ("data", "home"):
        (root / name).mkdir()
    monkeypatch.setenv("HOME", str(root / "home"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    settings.DATA_DIR = root / "data"
    settings.SERVICE_ENVIRONMENT = {
        "PATH": os.environ["PATH"],
        "LANG": "C.UTF-8",
        "HOME": str(root / "home"),
        "CCBRIDGE_HOME": str(root / "data"),
    }
    return root / "data"


@pytest.fixture
def make_repo(db, tmp_path):
    """Registers a new git repository. `options` are fields of Repo."""
    from repos.models import Repo

    def make(name="app", files=None, branch="main", **options):
        checkout = init_checkout(tmp_path / name, files, branch)
        return Repo.objects.create(name=name, path=str(checkout), **options)

    return make


@pytest.fixture
def make_job(db):
    """A Job row with no runner behind it. `prepared` gives it its workspace."""
    from jobs.models import Job
    from repos.settings import settings_of

    def make(repo, prepared=False, **fields):
        settings = settings_of(repo)
        fields = {"title": "A job", "brief": "Do it", "created_by": "owner", "base_branch": "main", **fields}
        job = Job.objects.create(
            repo=repo, **{"mode": settings.mode, "sandboxed": settings.sandbox, **fields}
        )
        if prepared:
            job.workspace().prepare(job.remember)
        return job

    return make


@pytest.fixture(scope="session")
def bridge_template(tmp_path_factory, migrated_database):
    """A migrated data folder with a token, to be copied."""
    root = tmp_path_factory.mktemp("template")
    (root / "data").mkdir(mode=0o700)
    shutil.copy(migrated_database, root / "data/db.sqlite3")
    return Bridge(root, copy_code(tmp_path_factory.mktemp("code")))


@pytest.fixture
def make_bridge(bridge_template, tmp_path_factory):
    with ExitStack() as stack:

        def make(code=bridge_template.code, **options):
            bridge = Bridge(tmp_path_factory.mktemp("bridge"), code, template=bridge_template, **options)
            return stack.enter_context(bridge)

        yield make


@pytest.fixture
def bridge(make_bridge):
    return make_bridge()


@pytest.fixture(scope="session")
def shared_bridge(bridge_template, tmp_path_factory):
    """Quicker than `bridge`, for a test that keeps to a repo of its own and disturbs nothing else."""
    root = tmp_path_factory.mktemp("shared")
    with SharedBridge(root, bridge_template.code, template=bridge_template) as bridge:
        yield bridge


def pytest_configure():
    gc.set_threshold(10_000)  # As the `ccbridge` command does.


def pytest_collection_finish():
    gc.freeze()  # Or each full collection walks every module and test.


def pytest_itemcollected(item):
    if "bridge_template" in item.fixturenames or "either_bridge" in item.fixturenames:
        item.add_marker("service")


def pytest_collection_modifyitems(items):
    """Puts the files with slow tests first, so that no worker is left alone with one at the end."""
    slow = {item.path for item in items if item.get_closest_marker("service")}
    items.sort(key=lambda item: item.path not in slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Turns a skip on Linux into a failure, since every test can run there."""
    report = yield
    if report.skipped and sys.platform == "linux":
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped on Linux: {report.longrepr}"
    return report
