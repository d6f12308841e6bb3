"""Following several jobs at once: labels, waiting, usage, and a reply that changes the model."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from ccbridge.web.asgi.waiting import job_poller
from jobs.models import Job, PlanUsage, Usage
from tests.support.browser import assert_fits_a_phone, log_in
from tests.support.helpers import eventually


def ids_of(page):
    return [item["id"] for item in page["items"]]


def test_jobs_are_listed_by_label_and_by_id(api, chat, repo, make_job):
    labels = [{"song": "1", "2024": "a=b"}, {"song": 1, "final": True}, {"song": "12"}, {}]
    a, b, c, d = (make_job(repo, labels=each).pk for each in labels)
    for label, ids in {
        "song=1": [b, a],
        "song": [c, b, a],
        "final=true": [b],
        "2024=a=b": [a],
        "so": [],
    }.items():
        assert ids_of(api.get("/jobs", params={"label": label}).json()) == ids
        assert ids_of(chat("list_jobs", label=label)) == ids
    page = api.get("/jobs?label=song&limit=1&offset=1").json()
    assert (ids_of(page), page["count"]) == ([b], 3)
    assert ids_of(api.get(f"/jobs?ids={a}, {d},{a},999999").json()) == [d, a]
    bad = ["x", "1;2", "-1", ",", "9" * 30, ",".join("1" * 101)]
    assert {api.get("/jobs", params={"ids": ids, "wait": 40}).status_code for ids in bad} == {422}


@pytest.mark.parametrize("query", ["ids={a},{b},999999", "ids={a},{b}&status=done", "label=batch", None])
def test_a_wait_ends_when_one_of_the_jobs_comes_to_rest(api, chat, repo, make_job, query):
    a, b = (make_job(repo, labels={"batch": "x"}).pk for _ in range(2))
    make_job(repo, status="done")

    def wait():
        if query:
            return api.get(f"/jobs?wait=40&{query.format(a=a, b=b)}").json()
        return chat("wait_for_jobs", job_ids=[a, b])

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(wait)
        eventually(lambda: list(job_poller._waiters.values()) == [{a, b}])
        Job.objects.filter(pk=b).update(status="done")
        answer = waiting.result(20)
    assert (answer["items"][0]["id"], answer["items"][0]["status"]) == (b, "done")
    assert query or (answer["at_rest"], answer["active"]) == ([b], [a])


def test_a_wait_runs_out_and_refuses_an_unknown_job(chat, repo, make_job):
    job = make_job(repo).pk
    answer = chat("wait_for_jobs", job_ids=[job, job], wait=0.1)
    assert (answer["at_rest"], answer["active"], answer["count"]) == ([], [job], 1)
    assert "999999" in chat.refusal("wait_for_jobs", job_ids=[job, 999999])
    assert "`job_ids`" in chat.refusal("wait_for_jobs", job_ids=[])


def test_usage_fits_a_page_and_keeps_the_latest_days(chat, api, repo, finished):
    Usage.objects.bulk_create(
        Usage(
            repo=repo, run=finished.runs.get(), model="m", cost_usd=1, at=timezone.now() - timedelta(days=n)
        )
        for n in range(200)
    )
    PlanUsage.objects.create(window="five_hour", utilization=0.62)
    whole, spent = api.get("/usage?days=365").json(), chat("get_usage", days=365)
    assert (spent["total"], spent["by_job"]) == (whole["total"], whole["by_job"])
    assert (spent["by_day"][0], spent["more"]) == (whole["by_day"][-1], {"by_day": "200 items"})
    assert [each["utilization"] for each in spent["plan_usage"]] == [0.62]
    assert len(chat.text("get_usage", days=365)) < 8000
    assert "days" in chat.refusal("get_usage", days=0)


def test_a_reply_sets_the_model_and_effort_or_is_refused_whole(chat, api, finished):
    for bad in ({"model": "--help"}, {"model": "opus", "effort": "huge"}):
        assert api.post(f"/jobs/{finished.pk}/reply", json={"text": "Again", **bad}).status_code == 422
    assert Job.objects.values_list("status", "model").get() == ("done", "")
    chat("reply_to_job", job_id=finished.pk, text="Again", model="opus", effort="High")
    job = api.post(f"/jobs/{finished.pk}/reply", json={"text": "And again", "effort": "low"}).json()
    assert (job["model"], job["effort"]) == ("opus", "low")


def test_a_chat_corrects_the_inputs_with_no_words(chat, repo, make_job):
    job = make_job(repo, mode="staged", status="failed", inputs=["dosc/*.md"])
    assert "invalid" in chat.refusal("reply_to_job", job_id=job.pk, inputs=[])
    assert chat("reply_to_job", job_id=job.pk, inputs=["docs/*.md"])["status"] == "queued"
    assert Job.objects.values_list("inputs", "inputs_changed").get() == (["docs/*.md"], True)


def test_the_pages_search_a_repo_follow_a_label_and_change_the_model(
    site, open_phone, admin_client, repo, finished, make_job
):
    Job.objects.update(labels={"album": "夏 & 1"})
    make_job(repo, labels={"album": "冬"})
    page = open_phone("ja")
    log_in(page, site.url, admin_client)
    page.goto(f"{site.url}/admin/repos/repo/{repo.pk}/change/")
    page.tap("#search-files summary")
    page.fill("#search-files input", "計画")
    page.tap("#search-files button")
    expect(page.locator("#matches")).to_contain_text("docs/計画.md:1")

    page.goto(site.url + finished.page)
    page.tap("#reply-model summary")
    page.fill("[name=model]", "opus")
    page.select_option("[name=effort]", "high")
    page.fill("#reply-text", "Again")
    page.locator("details:has(a[href*='label=']) > summary").tap()
    assert_fits_a_phone(page)
    page.tap("#send")
    expect(page.locator("[name=model]")).to_have_value("")
    assert Job.objects.values_list("model", "effort").get(pk=finished.pk) == ("opus", "high")
    page.get_by_role("link", name="album=夏 & 1").tap()
    expect(page.locator(".card")).to_have_count(1)
