import hashlib
import json
import os

import pytest

from ccbridge.core.errors import Refusal
from repos.models import Repo
from repos.policy import judge_command
from tests.repos.sandbox.support import cleaned
from tests.support.helpers import write


@pytest.fixture
def repo(db, tmp_path):
    """Makes a repo whose folder is not a git repository."""
    write(tmp_path, {"notes/articles/b.md": "Bee", "notes/articles/記事.md": "あ", "notes/diary.md": "mine"})
    write(tmp_path, {"library/articles/b.md": "Other", "private/key": "decoy"})
    listed = [str(tmp_path / "library/articles"), "articles"]
    return Repo.objects.create(
        name="notes", path=str(tmp_path / "notes"), mode="staged", read_only_paths=listed
    )


@pytest.fixture
def job(repo, make_job):
    return make_job(repo, prepared=True, inputs=["articles/*.md"])


def manifest(job):
    return json.loads((job.workspace().path / "manifest.json").read_text())


def next_run(job):
    job.workspace_state = job.workspace().release()
    job.workspace().prepare(job.remember)


def test_the_job_gets_copies_of_its_inputs_and_a_sorted_manifest(job, tmp_path):
    work = job.workspace().path
    assert manifest(job) == {
        "inputs": [
            {"id": name, "path": f"in/{name}", "size": 3, "sha256": hashlib.sha256(text.encode()).hexdigest()}
            for name, text in [("articles/b.md", "Bee"), ("articles/記事.md", "あ")]
        ]
    }
    assert sorted(path.name for path in work.iterdir()) == ["in", "manifest.json", "out"]
    assert [path.name for path in (work / "in").iterdir()] == ["articles"]
    assert not (work / "in/articles/b.md").samefile(tmp_path / "notes/articles/b.md")


def test_files_of_one_name_from_two_places_are_both_staged(repo, make_job, tmp_path):
    job = make_job(repo, prepared=True, inputs=["articles/b.md", f"{tmp_path}/library/articles"])
    staged = [(job.workspace().path / entry["path"]).read_text() for entry in manifest(job)["inputs"]]
    assert staged == ["Bee", "Other"]


def test_a_link_that_leads_outside_is_left_out_and_the_manifest_says_so(repo, make_job, tmp_path):
    (tmp_path / "notes/articles/key.md").symlink_to(tmp_path / "private/key")
    listed = manifest(make_job(repo, prepared=True, inputs=["articles"]))
    assert [entry["id"] for entry in listed["inputs"]] == ["articles/b.md", "articles/記事.md"]
    assert [entry["name"] for entry in listed["left_out"]] == ["articles/key.md"]


@pytest.mark.parametrize("inputs", [[], [" "], ["drafts/*.md"]])
def test_a_job_without_its_inputs_is_not_prepared(repo, make_job, inputs):
    with pytest.raises(Refusal) as caught:
        make_job(repo, prepared=True, inputs=inputs)
    assert caught.value.code == "missing_inputs"


def test_a_later_run_keeps_the_same_copies_and_the_outputs(job, tmp_path):
    work = job.workspace().path
    write(work, {"out/draft.md": "Draft"})
    write(tmp_path, {"notes/articles/b.md": "Changed"})
    next_run(job)
    assert (work / "in/articles/b.md").read_text() == "Bee"
    assert job.workspace().outputs() == ["out/draft.md"]


def test_outputs_are_the_regular_files_in_out(job, tmp_path):
    out = job.workspace().path / "out"
    write(out, {"b/深い.md": "", "a.md": "", "result.json": "{}"})
    (out / "key").symlink_to(tmp_path / "private/key")
    (out / "private").symlink_to(tmp_path / "private")
    os.mkfifo(out / "pipe")
    assert job.workspace().outputs() == ["out/a.md", "out/b/深い.md"]


def test_a_result_counts_only_for_the_run_that_wrote_it(job):
    result = job.workspace().path / "out/result.json"
    assert job.workspace().result_file() is None
    result.write_text('{"status": "blocked"}')
    job.workspace().prepare(job.remember)  # The runner crashed, and another carries on.
    assert job.workspace().result_file() == b'{"status": "blocked"}'
    next_run(job)
    assert job.workspace().result_file() is None
    result.write_text('{"status": "done"}')
    assert job.workspace().result_file() == b'{"status": "done"}'


@pytest.mark.parametrize("planted", ["link", "linked folder", "pipe"])
def test_a_result_is_read_only_from_a_regular_file(job, tmp_path, planted):
    out = job.workspace().path / "out"
    write(tmp_path, {"private/result.json": "decoy"})
    if planted == "link":
        (out / "result.json").symlink_to(tmp_path / "private/result.json")
    elif planted == "pipe":
        os.mkfifo(out / "result.json")
    else:
        out.rmdir()
        out.symlink_to(tmp_path / "private")
    assert job.workspace().result_file() is None
    assert job.workspace().outputs() == []


@pytest.mark.parametrize(
    ("line", "allowed"),
    [
        ("cat manifest.json in/articles/b.md > out/copy.md", True),
        ("rm out/copy.md", True),
        ("echo x > in/articles/b.md", False),
        ("echo x > manifest.json", False),
        ("cat {checkout}/diary.md", False),
        ("cat {checkout}/articles/b.md", False),
    ],
)
def test_the_policy_keeps_the_job_to_its_folder(job, line, allowed):
    verdict = judge_command(line.format(checkout=job.repo.path), job.workspace().rules())
    assert (verdict.kind == "allow") is allowed, verdict


def test_cleanup_removes_the_copies_and_a_reply_brings_them_back(job):
    work = job.workspace().path
    write(work, {"out/draft.md": "Draft"})
    assert cleaned(job) == []
    assert sorted(path.name for path in work.iterdir()) == ["manifest.json", "out"]
    next_run(job)
    assert (work / "in/articles/b.md").read_text() == "Bee"
    assert job.workspace().outputs() == ["out/draft.md"]


def test_cleanup_keeps_what_exists_only_among_the_copies(job, tmp_path):
    (tmp_path / "notes/articles/b.md").unlink()
    write(job.workspace().path, {"in/notes.md": "Mine"})
    os.utime(job.workspace().path / "in/notes.md", (2**32, 2**32))
    assert cleaned(job) == [
        "files that the job wrote among its inputs: notes.md",
        "inputs that cannot be copied again: articles/b.md",
    ]
    assert (job.workspace().path / "in/articles/b.md").exists()
