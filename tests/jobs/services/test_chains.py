"""What one job hands to the next, and inputs that a reply corrects."""

import hashlib
import json
import os
from pathlib import Path

import pytest

from ccbridge.core.actors import OWNER
from ccbridge.core.errors import Refusal
from jobs.models import Job
from jobs.services import chains
from jobs.services.deletion import delete_job
from jobs.services.replies import reply
from tests.jobs.admin import stage
from tests.jobs.admin.test_actions import Page
from tests.repos.sandbox.support import cleaned, start_run
from tests.support.helpers import write


@pytest.fixture
def repo(make_repo):
    repo = make_repo(mode="staged")
    write(Path(repo.path), {"a.md": "A", "b.md": "B"})
    return repo


@pytest.fixture
def first(repo, make_job):
    job = make_job(repo, prepared=True, inputs=["a.md"], status="done")
    write(job.workspace().path, {"out/選/x.md": "X", "out/result.json": "{}"})
    return job


@pytest.fixture
def after(repo, make_job):
    def make(*others, **fields):
        job = make_job(repo, **{"mode": "staged", "status": "done", **fields})
        job.depends_on.set(others)
        return job

    return make


def staged(job):
    start_run(job)
    work = job.workspace().path
    entries = json.loads((work / "manifest.json").read_text())["inputs"]
    on_disk = {str(file.relative_to(work)) for file in (work / "in").rglob("*") if file.is_file()}
    assert on_disk == {entry["path"] for entry in entries}
    return {entry["id"]: (work / entry["path"]).read_text() for entry in entries}


def test_a_stage_gets_the_regular_files_of_the_stage_before(first, after, tmp_path):
    write(tmp_path, {"key": "decoy"})
    (first.workspace().path / "out/key").symlink_to(tmp_path / "key")
    os.mkfifo(first.workspace().path / "out/pipe")
    job, name = after(first), f"jobs/{first.pk}/選/x.md"

    assert staged(job) == {f"jobs/{first.pk}/result.json": "{}", name: "X"}
    work = job.workspace().path
    entry = json.loads((work / "manifest.json").read_text())["inputs"][1]
    assert (entry["job"], entry["size"], entry["sha256"]) == (first.pk, 1, hashlib.sha256(b"X").hexdigest())
    assert (work / "in" / name).stat().st_mode & 0o777 == 0o444


def test_a_checkouts_own_jobs_folder_makes_way(repo, first, after):
    write(Path(repo.path), {f"jobs/{first.pk}/result.json": "mine"})
    files = staged(after(first, inputs=["jobs"]))
    assert (files[f"jobs/{first.pk}/result.json"], files[f"jobs_/{first.pk}/result.json"]) == ("{}", "mine")


def test_a_job_in_a_repository_hands_on_only_its_artifacts_in_out(make_repo, after):
    files = {"out/mix.txt": "Mix", "out/other.txt": "", "notes.txt": ""}
    other = stage.finished(make_repo("studio"), stage.listing("out/mix.txt", "notes.txt"), files)
    assert staged(after(other)) == {f"jobs/{other.pk}/mix.txt": "Mix"}


def test_a_stage_that_is_handed_nothing_does_not_start(repo, make_job, after):
    with pytest.raises(Refusal, match="has neither") as caught:
        start_run(after(make_job(repo, prepared=True, inputs=["a.md"])))
    assert caught.value.code == "missing_inputs"


def test_cleanup_removes_handed_copies_only_while_they_can_be_handed_again(first, after):
    files = staged(job := after(first))
    assert cleaned(job) == []
    assert staged(job) == files
    gone = first.pk
    delete_job(job_id=gone, by=OWNER)
    assert cleaned(job) == [
        f"inputs that cannot be copied again: jobs/{gone}/result.json, jobs/{gone}/選/x.md"
    ]


def test_a_long_report_is_cut_and_kept_whole_in_a_file(first, after, tmp_path):
    silent = after(title="Quiet one")
    first.runs.create(number=1, report="Old")
    first.runs.create(number=2, report=(report := f"Start {'x' * chains.MAX_REPORTS} End"))

    text = chains.dependency_reports(after(first, silent), tmp_path)

    whole = tmp_path / f"report-of-job-{first.pk}.md"
    assert all(part in text for part in ("Start", "End", str(whole))) and "Old" not in text
    assert len(text) < chains.MAX_REPORTS and whole.read_text() == report
    assert text.endswith(f"Job {silent.pk} 'Quiet one' (repo {first.repo.name}, done) has left no report.")


def test_the_page_shows_the_jobs_before_and_after(first, after, owner):
    middle, aside = after(first, title="Pick"), after(first, title="Aside")
    last = after(middle, title="<b>Write</b>")

    assert [(each.job, each.after) for each in chains.chain_of(middle)] == [
        (first, []),
        (middle, [first.pk]),
        (last, [middle.pk]),
    ]
    html = owner.get(middle.page).text
    assert first.page in html and "&lt;b&gt;Write" in html and aside.page not in html
    assert chains.chain_of(after()) == []
    for _more in range(chains.MAX_CHAIN):
        last = after(last)
    assert len(chains.chain_of(last)) == chains.MAX_CHAIN + 1


def test_a_reply_replaces_the_copies_and_keeps_the_outputs(first, owner):
    [form] = [each for each in Page(owner, first.page).forms if each.attributes.get("id") == "correct-inputs"]
    owner.post(form.attributes["action"], {**form.fields, "inputs": "\ufeffb.md \r\n\r\n"})

    assert staged(first) == {"b.md": "B"}
    assert (first.status, first.inputs) == ("queued", ["b.md"])
    assert first.messages.get().text.startswith("The inputs are now: b.md")
    assert first.workspace().outputs() == ["out/選/x.md"] and first.workspace().set_aside() == []


def test_a_copy_with_no_original_outlives_a_correction(repo, first):
    Path(repo.path, "a.md").unlink()
    reply(job_id=first.pk, text="", inputs=["c.md"], by=OWNER)
    with pytest.raises(Refusal, match=r"c\.md is missing"):
        start_run(first)
    reply(job_id=first.pk, text="", inputs=["b.md"], by=OWNER)

    assert staged(first) == {"b.md": "B"}
    [kept] = first.workspace().set_aside()
    assert (kept / "a.md").read_text() == "A"


@pytest.mark.parametrize(
    ("status", "inputs", "cause"),
    [("done", ["../x"], "outside"), ("done", [" "], "has neither"), ("running", ["b.md"], "running job")],
)
def test_a_refused_correction_changes_nothing(first, status, inputs, cause):
    Job.objects.filter(pk=first.pk).update(status=status)
    with pytest.raises(Refusal, match=cause):
        reply(job_id=first.pk, text="Use these", inputs=inputs, by=OWNER)
    first.refresh_from_db()
    assert (first.status, first.inputs, first.messages.count()) == (status, ["a.md"], 0)
