"""The job page and its fragments, as the server draws them."""

import re

import pytest
from django.urls import reverse

from ccbridge.core.actors import OWNER
from jobs import lifecycle
from jobs.admin import job_log
from jobs.models import Event, Job
from jobs.services import replies
from tests.jobs.admin import stage
from tests.jobs.admin.stage import fragment_url
from tests.support import helpers


def seqs(response):
    return [int(seq) for seq in re.findall(r'data-seq="(\d+)"', response.text)]


def stamp_of(response):
    return re.search(r'data-stamp="([^"]*)"', response.text)[1]


def test_it_reads_in_the_owners_order(owner, repo):
    report = stage.listing("README.md") + stage.QUESTIONS
    html = owner.get(stage.finished(repo, report, {"a.py": "a = 1\n"}).page).text

    order = ["status", "report", "changes", "decisions", "players", "reply", "merge", "log"]
    assert sorted(order, key=lambda name: html.index(f'id="{name}"')) == order


def test_the_report_is_markdown_with_cjk_emphasis_and_without_html_or_images(owner, repo):
    job = stage.finished(repo, "これは**「案A」**を <b>bold</b> ![x](https://example.com/x.png)")

    html = owner.get(job.page).text

    assert "これは<strong>「案A」</strong>を &lt;b&gt;bold&lt;/b&gt;" in html
    assert "<img" not in html


def test_a_poll_brings_only_what_has_changed(owner, repo):
    job = stage.finished(repo)
    known = {"stamp": stamp_of(owner.get(job.page)), "after": job.last_seq}
    assert owner.get(fragment_url("live", job), known).status_code == 204

    lifecycle.log(job.pk, "notice", "More")
    only_log = owner.get(fragment_url("live", job), known)
    assert seqs(only_log) == [job.last_seq + 1]
    assert 'id="report"' not in only_log.text

    replies.reply(job_id=job.pk, text="Again", by=OWNER)
    assert 'id="report"' in owner.get(fragment_url("live", job), known).text


def test_the_log_is_a_tail_with_the_rest_under_earlier(owner, repo, make_job):
    job = make_job(repo, last_seq=1000)
    Event.objects.bulk_create(Event(job=job, seq=n, kind="notice", text="あ" * n) for n in range(1, 1001))
    tail = list(range(1001 - job_log.TAIL, 1001))

    assert seqs(owner.get(job.page)) == tail[-(job_log.FIRST_BYTES // (3 * (job_log.CUT + 1))) :]
    assert seqs(owner.get(fragment_url("earlier", job), {"before": 1001})) == tail
    assert seqs(owner.get(fragment_url("earlier", job), {"before": 4})) == [1, 2, 3]
    assert seqs(owner.get(fragment_url("live", job), {"after": 800})) == list(range(801, 1001))
    assert seqs(owner.get(fragment_url("live", job), {"after": 10})) == tail
    assert "あ" * 1000 not in owner.get(job.page).text
    assert "あ" * 1000 in owner.get(fragment_url("event", job, 1000)).text


def test_a_running_job_shows_its_command_and_a_message_until_it_is_delivered(owner, repo):
    job = stage.start(stage.submit(repo))
    stage.run_command(job, "ffmpeg -i take.wav", limit_seconds=3600)
    replies.reply(job_id=job.pk, text="Keep the intro", by=OWNER)

    before = owner.get(job.page)
    assert re.search(
        r'id="activity".*ffmpeg -i take.wav.*data-since.*1:00:00.*id="report"', before.text, re.S
    )
    assert "data-undelivered" in before.text

    stage.deliver(job)
    after = owner.get(fragment_url("live", job), {"stamp": stamp_of(before)}).text
    assert 'id="undelivered"' in after
    assert "data-undelivered" not in after


def test_an_earlier_turn_has_its_own_report_and_its_own_take(owner, make_repo):
    job = stage.start(stage.submit(make_repo(mode="direct")))
    for take in ("one", "two"):
        helpers.write(job.workspace().path, {"mix.wav": take})
        stage.finish(job, f"Take {take}.\n" + stage.listing("mix.wav"))
        if take == "one":
            stage.start(replies.reply(job_id=job.pk, text="Louder", by=OWNER))

    def heard(html, pattern=r'<audio[^>]* src="([^"]+)"'):
        return [owner.get(source).getvalue() for source in re.findall(pattern, html)]

    page, first = owner.get(job.page).text, owner.get(fragment_url("turn", job, 1)).text
    assert (heard(page), heard(page, r'<option value="(/[^"]+)"')) == ([b"two"], [b"one"])
    assert heard(first) == [b"one"]
    assert "Take one." in first
    assert "Louder" not in first


def test_a_file_that_cannot_be_served_says_why_and_text_is_shown_as_text(owner, repo):
    job = stage.finished(
        repo, stage.listing("page.html", "../../secret.txt"), {"page.html": "\ufeff<b>音</b>"}
    )
    served, refused = job.artifacts.all()

    html = owner.get(job.page).text

    assert html.count("data-problem") == 1
    assert reverse("admin:artifact_file", args=[refused.pk]) not in html
    assert owner.get(reverse("admin:artifact_file", args=[refused.pk])).status_code == 404
    assert ">&lt;b&gt;音&lt;/b&gt;</pre>" in owner.get(fragment_url("text", job, served.pk)).text


def test_long_lists_of_files_come_a_page_at_a_time(owner, repo):
    files = {f"f{number:02}.txt": "x\n" for number in range(60)}
    job = stage.finished(repo, stage.listing(*list(files)[:25]), files)

    pages = [owner.get(job.page), owner.get(fragment_url("files", job), {"start": 50})]
    pages.append(owner.get(fragment_url("players", job), {"start": 20}))

    html = "".join(page.text for page in pages)
    assert re.findall(r'data-path="([^"]+)"', html) == list(files)
    assert re.findall(r"<h3>(f\d+.txt)", html) == list(files)[:25]


def test_the_reset_hint_names_what_else_it_would_erase(owner, make_repo):
    repo = make_repo(mode="direct")
    job = stage.finished(repo, files={"mix.toml": "x"})
    helpers.commit(repo.path, {"lyrics.md": "la"}, "The owner's lyrics")
    helpers.write(repo.path, {"README.md": "unfinished"})

    hint = owner.get(job.page).text.partition('id="reset-hint"')[2]

    assert f"reset --hard refs/cc-bridge/{job.pk}/before" in hint
    assert "s lyrics" in hint
    assert "README.md" in hint


def test_a_job_whose_checkout_is_gone_still_has_a_page(owner, repo, tmp_path):
    job = stage.finished(repo, "The report", {"a.txt": "a"})
    (tmp_path / "app").rename(tmp_path / "moved")

    assert "The report" in owner.get(job.page).text


def test_a_jobs_state_cannot_be_edited(owner, repo):
    job = stage.finished(repo)

    assert owner.post(job.page, {"status": "merged"}).status_code == 405
    assert Job.objects.get().status == "done"


def test_a_wrong_address_is_not_an_error_of_ours(owner, repo):
    job = stage.finished(repo)
    base, huge = f"/admin/jobs/job/{job.pk}/", "9" * 30
    missing = [f"{base}turn/9/", f"{base}log/{huge}/", f"{base}diff/?path=%00", f"{base}text/{huge}/"]
    missing += [f"/admin/jobs/job/{name}/change/" for name in ("x", huge, 999)] + [f"/admin/file/{huge}/"]
    odd = [f"{base}live/?after=x", f"{base}log/?before=-5", f"{base}files/?start={huge}"]

    assert {owner.get(address).status_code for address in missing} == {404}
    assert {owner.get(address).status_code for address in odd} == {200}


@pytest.mark.parametrize("address", ["", "inbox/live/", "jobs/job/1/live/", "jobs/job/add/", "file/1/"])
def test_nothing_is_shown_without_a_login(client, db, address):
    assert "login" in client.get(f"/admin/{address}").url
    assert client.get(f"/admin/{address}", headers={"HX-Request": "true"}).status_code == 401
