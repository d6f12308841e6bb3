"""A repo's `machine`, with two real services of which neither can see the other's folders."""

import tomllib

import psycopg
import pytest

from tests.support.bridge import log_in
from tests.support.forms import form_of
from tests.support.helpers import init_checkout
from tests.support.machines import machines
from tests.support.postgres import postgres_server

pytestmark = pytest.mark.long

A_JOB = """
from jobs.models import Job
from repos.models import Repo
repo = Repo.objects.get(name="album")
Job.objects.create(repo=repo, machine="studio", status="done", has_unmerged_commits=True)
"""


@pytest.fixture
def url():
    with postgres_server() as url:
        yield url


@pytest.fixture
def pair(bridge_template, tmp_path, url):
    with machines(tmp_path, bridge_template.code, url, ["laptop", "studio"]) as both:
        yield both


def test_repos_are_added_edited_and_moved_from_another_machine(pair, url):
    laptop, studio = pair
    owner = log_in(laptop.command("login_link").stdout.splitlines()[0])

    def save(page, **edits):
        address = f"{laptop.url}/admin/repos/{page}"
        return owner.post(address, {**form_of(owner.get(address)), **edits}).text

    def load(text):
        (laptop.root / "repos.toml").write_text(text)
        done = laptop.command("import_config", "repos.toml", check=False)
        return done.stdout + done.stderr

    def repos():
        return {repo["name"]: repo for repo in laptop.get("/repos")["items"]}

    init_checkout(studio.home / "album", {"Makefile": "test:\n\ttrue\n"})
    album = {"name": "album", "path": "~/album", "extra_paths": "~/out"}
    assert f"There is no folder {laptop.home}/album" in save("repo/add/", **album)
    assert "holds the data folder" in save("repo/add/", **{**album, "extra_paths": "~/.."}, machine="studio")
    assert "Saved with the detected" in save("repo/add/", **album, machine="studio", _detect="")
    shown = repos()["album"]
    assert (shown["machine"], shown["check"]) == ("studio", "make test")
    assert (shown["path"], shown["extra_paths"]) == (f"{studio.home}/album", [f"{studio.home}/out"])
    assert shown["memory_file"] == f"{studio.data}/repos/album/memory.md"

    both = init_checkout(laptop.root.parent / "both")
    twins = f'[repos.here]\npath = "{both}"\n[repos.there]\npath = "{both}"\nmachine = "ＳＴＵＤＩＯ"\n'
    assert "Added there on studio" in load(twins)
    twice = laptop.command("add_repo", both, "--name=again", "--machine=studio", check=False)
    assert "already registered as there" in twice.stderr
    assert "on the machine studio" in laptop.command("add_repo", both, "--name=album", check=False).stderr
    mine = init_checkout(laptop.home / "mine")
    assert "This repo is on studio" in load(f'[repos.album]\npath = "{mine}"\n')
    exported = laptop.command("export_config").stdout
    assert [each["machine"] for each in tomllib.loads(exported)["repos"].values()] == [
        "studio",
        "laptop",
        "studio",
    ]

    studio.command("shell", "-c", A_JOB)
    studio.stop()
    laptop.wait_until_seen(studio, online=False)
    assert load(exported) == "Nothing changed.\n"
    assert "Saved." in save("repo/1/change/", allow="ffmpeg", extra_paths="")
    assert "Saved." in save("repodefaults/", model="opus")
    assert "studio, which is away" in save("repo/1/change/", read_only_paths="~/takes")
    assert "unfinished or unmerged (#1)" in save("repo/1/change/", machine="laptop", path=str(mine))
    assert (repos()["album"]["allow"], repos()["album"]["read_only_paths"]) == (["ffmpeg"], [])

    with psycopg.connect(url, autocommit=True) as database:
        database.execute("UPDATE core_machine SET retired_at = now() WHERE name = 'studio'")
    assert "Saved." in save("repodefaults/", read_only_paths="~/takes")
    assert "Saved." in save("repo/1/change/", machine="laptop", path=str(mine))
    assert (repos()["album"]["machine"], repos()["album"]["path"]) == ("laptop", str(mine))
    assert f"laptop · {mine}" in owner.get(f"{laptop.url}/admin/repos/repo/").text

    with psycopg.connect(url, autocommit=True) as database:
        database.execute("UPDATE core_machine SET retired_at = NULL")
    assert (
        laptop.request("POST", "/api/v1/jobs/1/reply", json={"text": "More"}).json()["code"] == "repo_moved"
    )
