"""The job page shows the present first, and each thing once."""

import re

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from playwright.sync_api import expect

from artifacts.api import ArtifactOut
from ccbridge.core.actors import OWNER
from jobs import merging
from jobs.models import Denial, Job
from jobs.services import control, decisions, replies
from jobs.services.attachments import save_attachment
from tests.jobs.admin import stage
from tests.jobs.admin.stage import fragment_url
from tests.support.browser import assert_fits_a_phone
from tests.support.helpers import write


def next_turn(job):
    return stage.start(replies.reply(job_id=job.pk, text="Again", by=OWNER))


def attach(name, content=b"x"):
    return save_attachment(file=SimpleUploadedFile(name, content), by=OWNER).pk


def test_each_section_stands_once_and_settled_questions_stop_asking(owner, repo):
    job = stage.finished(repo, stage.listing("README.md — the new intro") + stage.QUESTIONS, {"a": "a"})
    html = owner.get(job.page).text
    for words in ("Decisions needed", "Which tone?", "Artifacts to review", "the new intro"):
        assert html.count(words) == 1, words
    assert ArtifactOut.of(job.artifacts.get()).note == "the new intro"
    assert "Which tone?" in owner.get(fragment_url("event", job, job.events.get(kind="agent").seq)).text

    decisions.answer_decision(decision_id=job.decisions.first().pk, text="Warm", by=OWNER)
    merging.merge_job(job_id=job.pk, by=OWNER)

    html = owner.get(job.page).text
    assert "Decisions needed" not in html
    assert html.count('class="settled"') == 2


def test_refusals_of_earlier_turns_are_folded_below_and_counted_as_listed(owner, repo):
    job = stage.start(stage.submit(repo))
    for number in range(12):
        Denial.objects.create(job=job, turn=1, command=f"old{number}", reason="No.", shape=f"old{number}")
    next_turn(stage.finish(job))
    Denial.objects.create(job=job, turn=2, command="new", reason="No.", shape="new")

    present, earlier = owner.get(stage.finish(job).page).text.split('id="reply-box"')

    assert re.search(r'id="denials"[^>]* open>\s*<summary>[^\n]*>1<', present)
    assert re.search(r'id="earlier-denials" class="fold panel">\s*<summary>[^\n]*>12<', earlier)
    assert [part.count('class="denial"') for part in (present, earlier)] == [1, 12]


def test_a_take_is_outdated_once_its_file_holds_something_else(owner, repo):
    job = stage.start(stage.submit(repo))
    write(job.workspace().path, {"a/mix.wav": "1", "b/mix.wav": "2"})
    html = owner.get(stage.finish(job, stage.listing("a/mix.wav", "b/mix.wav")).page).text
    assert "data-outdated" not in html
    assert re.findall(r'<audio[^>]* data-name="([^"]*)"', html) == ["a/mix.wav", "b/mix.wav"]

    write(next_turn(job).workspace().path, {"a/mix.wav": "33"})
    assert owner.get(stage.finish(job).page).text.count("data-outdated") == 1

    stage.finish(next_turn(job), stage.listing("a/mix.wav"))
    assert "data-outdated" not in owner.get(job.page).text
    assert owner.get(fragment_url("turn", job, 1)).text.count("data-outdated") == 1


def test_a_reverted_job_says_so_and_offers_a_new_one(owner, repo):
    job = stage.finished(repo, files={"a": "a"}, brief="Mix <it>", attachments=[attach("cue.txt")])
    merging.merge_job(job_id=job.pk, by=OWNER)
    merging.revert_job(job_id=job.pk, by=OWNER)

    assert control.close_job(job_id=job.pk, by=OWNER).status == "cancelled"
    for path in (job.page, "/admin/jobs/job/"):
        assert 'data-status="cancelled">reverted<' in owner.get(path).text
    html = owner.get(stage.finish(next_turn(job)).page).text
    assert "cannot be merged" in html

    form = re.search(r'id="new-from-job"[^>]* href="([^"]*)"', html)[1]
    assert "Mix &lt;it&gt;</textarea>" in owner.get(form).text
    owner.post(form, {"repo": repo.name, "brief": "Mix it better", "from_job": job.pk})
    assert Job.objects.latest("pk").messages.get().attachments.get().name == "cue.txt"


def test_an_attachment_is_served_to_the_owner_alone_and_runs_no_script(owner, repo):
    job = stage.submit(repo, attachments=[attach("見本.html", b"<script>")])
    link = re.search(r'class="meta attached" href="([^"]*)"', owner.get(job.page).text)[1]

    served = owner.get(link)

    assert (served.getvalue(), served["Content-Type"]) == (b"<script>", "text/plain; charset=utf-8")
    assert Client().get(link).status_code == 302
    job.messages.get().attachments.get().file.unlink()
    assert owner.get(link).status_code == 404


def test_on_a_phone_a_shorter_take_keeps_the_place_and_chosen_files_outlast_a_reload(visit, repo, tmp_path):
    job = stage.start(stage.submit(repo))
    stage.tone(job.workspace().path / "long.wav", seconds=200)
    stage.tone(job.workspace().path / "short.wav", seconds=2)
    page = visit(stage.finish(job, stage.listing("long.wav", "short.wav")).page)
    player = page.locator(".player").first
    expect(page.locator("#events .agent .prose")).to_be_hidden()

    player.locator("audio").evaluate("it => { it.currentTime = 60; return it.play() }")
    player.locator("[data-side=b]").click()
    expect(player.locator("[data-overrun]")).to_be_visible()
    expect(player.locator("audio")).to_have_js_property("paused", True)
    player.locator("[data-side=a]").click()
    expect(player.locator(".position")).to_have_text(re.compile(r"^1:"))
    expect(player.locator("audio")).to_have_js_property("paused", False)

    stage.ffmpeg("-f", "lavfi", "-i", "testsrc=s=32x18", "-frames:v", "1", tmp_path / "写真.png")
    page.set_input_files(".attach input", tmp_path / "写真.png")
    page.evaluate(
        "new Promise((done) => withFileStore((store) => { store.count().onsuccess = () => done() }))"
    )
    page.reload()
    expect(page.locator(".chosen button")).to_contain_text("写真.png")
    page.tap("#send")
    page.locator("#undelivered img").scroll_into_view_if_needed()
    expect(page.locator("#undelivered img")).to_have_js_property("naturalWidth", 32)
    assert page.evaluate("Object.keys(localStorage)") == []
    assert_fits_a_phone(page)
