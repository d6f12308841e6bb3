"""The inbox, the job list and New job."""

import re
from datetime import UTC, datetime
from html import unescape

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from ccbridge.core.actors import OWNER
from jobs.models import Decision, Event, Hold, Job, Run, Status, Usage
from jobs.services.replies import reply
from tests.jobs.admin import stage
from tests.support import helpers

LIST, NEW = "/admin/jobs/job/", "/admin/jobs/job/add/"


def linked(html):
    return [int(pk) for pk in re.findall(r'href="/admin/jobs/job/(\d+)/change/"', html)]


def test_with_no_repo_it_says_how_to_add_one(owner):
    for address in ("/admin/", NEW):
        assert "ccbridge add_repo" in owner.get(address).text


def test_the_inbox_puts_what_needs_the_owner_first(owner, repo, make_job):
    queued = make_job(repo, waiting_on="budget")
    running = make_job(repo, status="running")
    failed = make_job(repo, status="failed", fail_type="timeout", unread=True)
    to_merge = make_job(repo, status="done", has_unmerged_commits=True)
    unread = make_job(repo, status="done", unread=True)
    waiting = make_job(repo, status="waiting_decision")
    for status in ("done", "merged", "cancelled", "failed"):
        make_job(repo, status=status)
    Usage.objects.create(repo=repo, model="m", cost_usd=1.5)

    html = owner.get("/admin/").text

    assert linked(html) == [job.pk for job in (waiting, unread, to_merge, failed, running, queued)]
    assert 'data-waiting-on="budget"' in html
    assert "$1.50" in html
    owner.get(unread.page)
    assert unread.pk not in linked(owner.get("/admin/inbox/live/").text)


def test_holds_are_shown_with_the_reset_time_in_the_owners_zone(owner, repo, make_job, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    Hold.objects.create(reason="usage_limit", until=datetime(2031, 1, 1, 3, 30, tzinfo=UTC))
    Hold.objects.create(reason="restart")

    for address in ("/admin/", make_job(repo).page):
        html = owner.get(address).text
        assert re.findall(r'data-hold="(\w+)"', html) == ["restart", "usage_limit"]
        assert "12:30</time>" in html


def test_search_and_filters(owner, make_repo, make_job):
    app, album = make_repo(), make_repo("album")
    titled, briefed = make_job(app, title="ミックス"), make_job(album, brief="ミックスして", status="done")
    reported = make_job(app, status="done", unread=True)
    for number in (1, 2):
        Run.objects.create(job=reported, number=number, report="ミックスしました")

    def found(**query):
        return linked(owner.get(LIST, query).text)

    assert found(q="ミックス") == [reported.pk, briefed.pk, titled.pk]
    assert found(q=f"＃{briefed.pk}") == found(repo__id__exact=album.pk) == [briefed.pk]
    assert found(show="unread") == found(status__exact="done", q="しました") == [reported.pk]


def test_actions_confirm_and_never_remove_unmerged_work(owner, repo):
    unmerged, active = stage.finished(repo, files={"a.txt": "a"}), stage.submit(repo)
    helpers.write(folder := unmerged.workspace().path, {"draft.txt": "only copy"})
    chosen = {"_selected_action": [unmerged.pk, active.pk], "action": "delete_selected"}

    assert linked(owner.post(LIST, {**chosen, "index": 0}).text) == [active.pk, unmerged.pk]
    assert Job.objects.count() == 2
    after = owner.post(LIST, {**chosen, "post": "yes"}, follow=True).text

    assert list(Job.objects.all()) == [active]
    assert "cancel it first" in after
    assert "was kept" in after
    assert (folder / "draft.txt").read_text() == "only copy"
    assert helpers.git(repo.path, "show", f"{unmerged.branch}:a.txt") == "a"

    owner.post(LIST, {**chosen, "action": "cancel_selected", "post": "yes"})
    assert Job.objects.get().status == "cancelled"
    owner.post(f"{LIST}{active.pk}/delete/", {"post": "yes"})
    assert not Job.objects.exists()


def test_new_job_takes_fields_as_a_phone_types_them_and_acts_once(owner, repo, make_job):
    first = make_job(repo)
    number = str(first.pk).translate(str.maketrans("0123456789", "０１２３４５６７８９"))
    fields = {"repo": "app", "brief": "- 一行目\r\n二行目", "request_id": "r1", "plan_first": "on"}
    fields |= {"depends_on": f"＃{number}、", "labels": "曲＝3\r\n\r\n", "inputs": " README.md \r\n"}

    answers = [owner.post(NEW, {**fields, "files": SimpleUploadedFile("声.m4a", b"aac")}) for _ in range(2)]

    job = Job.objects.exclude(pk=first.pk).get()
    assert [answer.url for answer in answers] == [job.page] * 2
    assert (job.brief, job.labels, job.inputs) == ("- 一行目\n二行目", {"曲": "3"}, ["README.md"])
    assert (job.planning, list(job.depends_on.all())) == (True, [first])
    assert job.messages.get().attachments.get().name == "声.m4a"


@pytest.mark.parametrize(
    ("wrong", "said"), [({"depends_on": "soon"}, "job numbers"), ({"base_branch": "nowhere"}, "nowhere")]
)
def test_a_refused_brief_is_not_lost(owner, repo, wrong, said):
    html = owner.post(NEW, {"repo": "app", "brief": "長い指示", **wrong}).text

    assert said in re.search(r"data-error>(.*?)</p>", html, re.S)[1]
    assert "長い指示</textarea>" in html
    assert not Job.objects.exists()


def add_jobs(repo, count):
    states = [Status.values[n % 7] for n in range(count)]
    Job.objects.bulk_create(
        Job(repo=repo, title="題", status=state, unread=True, fail_type="timeout" * (state == "failed"))
        for state in states
    )
    Job.objects.filter(status="done").update(has_unmerged_commits=True)
    asking = Job.objects.filter(status="waiting_decision", decisions=None)
    Decision.objects.bulk_create(Decision(repo=repo, job=job, kind="question", title="?") for job in asking)


def add_events(job, count):
    numbers = range(job.last_seq + 1, job.last_seq + count + 1)
    Event.objects.bulk_create(Event(job=job, seq=seq, kind="tool_call", text="ls") for seq in numbers)
    job.last_seq += count
    job.save(update_fields=["last_seq"])


def test_queries_and_page_sizes_do_not_grow(owner, repo):
    job = stage.finished(repo)
    addresses = ["/admin/", LIST, job.page, stage.fragment_url("live", job)]
    owner.get(job.page)

    def costs(jobs, events):
        add_jobs(repo, jobs)
        add_events(job, events)
        for address in addresses:
            with CaptureQueriesContext(connection) as queries:
                html = owner.get(address).text
            yield len(queries), html.count("<")

    assert list(costs(100, 600)) == list(costs(700, 2000))


def test_each_long_section_shows_its_total_and_both_ends_and_leads_to_the_rest(owner, repo, make_job):
    add_jobs(repo, 70)
    dismissed = make_job(repo, status="failed")
    for _ in range(7):
        make_job(repo).depends_on.add(dismissed)

    sections = owner.get("/admin/").text.split("<h2>")[1:]

    assert [int(re.search(r"data-total>(\d+)", each)[1]) for each in sections] == [10, 7, 10, 10, 10, 10, 10]
    for section in sections[:-1]:
        link, total = re.search(r'href="(/admin/jobs/job/\?[^"]+)">Show all (\d+)', section).groups()
        whole = linked(owner.get(unescape(link)).text)
        shown = [pk for pk in linked(section) if pk != dismissed.pk]
        assert (len(whole), whole[0], whole[-1]) == (int(total), shown[0], shown[-1])


def test_a_dismissed_failure_hides_neither_its_question_nor_the_job_that_waits_for_it(owner, repo):
    asking = stage.finished(repo, stage.QUESTIONS)
    reply(job_id=asking.pk, text="One more thing.", keep_open=True, by=OWNER)
    stage.fail(stage.start(asking))
    failed = stage.fail(stage.start(stage.submit(repo)))
    waiting = stage.submit(repo, depends_on=[failed.pk])
    owner.post(f"/admin/do/dismiss/{failed.pk}/", {"cause": "timeout"})

    html = owner.get("/admin/").text

    assert linked(html) == [asking.pk, waiting.pk, failed.pk]
    assert ("Which tone?" in html, "Nothing needs you" in html) == (True, False)
    assert owner.get("/admin/badge/").text == "2"
    owner.post(f"/admin/do/accept/{asking.pk}/", {"decision": [each.pk for each in asking.decisions.all()]})
    reply(job_id=failed.pk, text="Try again.", by=OWNER)
    assert "Nothing needs you" in owner.get("/admin/").text
