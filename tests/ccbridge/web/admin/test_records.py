"""Tokens, routines, decisions, artifacts, the ledger and usage."""

import re
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from artifacts.collection import collect_artifacts, record_artifacts
from ccbridge.core.models import Token
from ccbridge.core.tokens import actor_for
from jobs.models import Attachment, Decision, Job, Routine, Status, Usage
from jobs.services.attachments import remove_unused
from jobs.services.routines import next_runs
from repos.models import Repo
from tests.support.forms import form_of
from tests.support.helpers import write

HOSTILE = "<img src=x onerror=alert(1)>"


def test_a_token_is_shown_once_records_its_use_and_can_be_revoked(owner):
    form = {"name": "script", "scopes": ["read", "approve"]}
    made = owner.post("/admin/core/token/add/", form)
    secret = made.context["secret"]
    assert secret in made.text
    assert "no-store" in made["Cache-Control"]
    assert "has this name already" in owner.post("/admin/core/token/add/", form).text, "a reload"

    page = f"/admin/core/token/{Token.objects.get().pk}/"
    assert "never used" in owner.get(page + "change/").text
    assert actor_for(secret).scopes == {"read", "approve"}
    later = owner.get(page + "change/").text + owner.get("/admin/core/token/").text
    assert "never used" not in later
    assert secret not in later

    assert owner.get(page + "revoke/").status_code == 405
    owner.post(page + "revoke/")
    assert actor_for(secret) is None


@pytest.mark.parametrize("scopes", [[], ["configure"]])
def test_a_token_needs_real_scopes(owner, scopes):
    response = owner.post("/admin/core/token/add/", {"name": "script", "scopes": scopes})
    assert list(response.context["form"].errors) == ["scopes"]


@pytest.fixture
def routine_form(owner, make_repo):
    typed = {"name": "朝の確認", "repo": make_repo().pk, "brief": "One\r\nTwo", "cron": "０　７ * * *"}
    return {**form_of(owner.get("/admin/jobs/routine/add/")), **typed, "labels": "kind=daily"}


def test_a_routine_is_scheduled_run_switched_off_and_deleted(owner, routine_form):
    page = owner.post("/admin/jobs/routine/add/", routine_form).url
    routine = Routine.objects.get(brief="One\nTwo", cron="0 7 * * *")
    for url in (page, "/admin/jobs/routine/"):
        assert 'T07:00:00+00:00"' in owner.get(url).text

    run = page.replace("change", "run")
    redirects = [owner.post(run, {"request_id": "same"}).url for _ in range(2)]
    job = Job.objects.get(routine=routine, labels={"kind": "daily"})
    assert redirects == [job.page, job.page]
    assert "has not finished" in owner.post(run, {"request_id": "again"}, follow=True).text

    owner.post(page, {**form_of(owner.get(page)), "enabled": "", "labels": ""})
    assert (next_runs(), Routine.objects.get().labels) == ({}, {})
    owner.post(page.replace("change", "delete"))
    assert (Routine.objects.count(), Job.objects.count()) == (0, 1)


def test_run_now_saves_edits_first_and_without_any_saves_nothing(owner, routine_form, make_job):
    first = make_job(Repo.objects.get(), status=Status.DONE)
    typed = {"depends_on": first.pk, "files": SimpleUploadedFile("a.txt", b"la")}
    page = owner.post("/admin/jobs/routine/add/", {**routine_form, **typed}).url
    stale = {**form_of(owner.get(page)), "_run": ""}
    Routine.objects.update(brief="Changed elsewhere")

    assert owner.post(page, stale).url == Job.objects.get(brief="Changed elsewhere").page
    Job.objects.update(status=Status.DONE)
    assert "Edited" in owner.post(page, {**stale, "brief": "Edited", "cron": "daily"}).text
    assert Job.objects.count() == 2
    assert owner.post(page, {**stale, "brief": "Edited"}).url == Job.objects.get(brief="Edited").page
    assert Routine.objects.get().brief == "Edited"


def test_a_routine_hands_each_tick_its_title_dependencies_and_files(owner, routine_form, make_job):
    first = make_job(Repo.objects.get(), status=Status.DONE)
    typed = {"title": "日報", "depends_on": f"＃{first.pk}", "files": SimpleUploadedFile("楽譜.txt", b"la")}
    page = owner.post("/admin/jobs/routine/add/", {**routine_form, **typed}).url
    assert owner.post(page, form_of(owner.get(page))).status_code == 302
    Attachment.objects.update(created_at=timezone.now() - timedelta(days=30))
    remove_unused()

    owner.post(page.replace("change", "run"), {"request_id": "same"})

    job = Job.objects.get(title="日報", depends_on=first)
    assert job.messages.get().attachments.get().file.read_bytes() == b"la"
    owner.post(page, {**form_of(owner.get(page)), "depends_on": "", "attachments": []})
    assert Routine.objects.filter(depends_on=None, attachments=None).exists()


@pytest.mark.parametrize(
    ("field", "typed"),
    [
        ("cron", "0 0 30 2 *"),
        ("cron", "daily"),
        ("repo", ""),
        ("brief", " "),
        ("inputs", "../up"),
        ("labels", "x"),
        ("depends_on", "999999"),
    ],
)
def test_a_routines_error_stands_at_its_field(owner, routine_form, field, typed):
    response = owner.post("/admin/jobs/routine/add/", {**routine_form, field: typed})
    assert list(response.context["form"].errors) == [field]
    assert not Routine.objects.exists()


def test_decisions_list_the_open_first_and_keep_the_answer(owner, make_repo):
    repo = make_repo()
    waiting = Decision.objects.create(repo=repo, kind="request", title="署名")
    settled = Decision.objects.create(
        repo=repo, kind="question", title=HOSTILE, body=HOSTILE, status="answered", answer="テイク3"
    )
    assert owner.get("/admin/jobs/decision/").context["cl"].result_list == [waiting, settled]
    assert owner.get("/admin/jobs/decision/?q=テイク").context["cl"].result_list == [settled]
    page = owner.get(f"/admin/jobs/decision/{settled.pk}/change/").text
    assert "テイク3" in page
    assert "<img" not in page


def test_records_cannot_be_added_edited_or_deleted_by_hand(owner, make_repo, make_job):
    job = make_job(make_repo(), status=Status.FAILED)
    run = job.runs.create(number=1, status="failed")
    rows = [
        run,
        Usage.objects.create(run=run, model="opus"),
        Decision.objects.create(repo=job.repo, kind="request", title="署名"),
        job.artifacts.create(run=run, path="a.wav", kind="audio", problem="Missing."),
    ]
    for row in rows:
        rows_like_it, pages = type(row).objects, f"/admin/{row._meta.app_label}/{row._meta.model_name}/"
        before = list(rows_like_it.values())
        edit = {"status": "done", "post": "yes", "action": "delete_selected", "_selected_action": row.pk}
        for rest in ("", "add/", f"{row.pk}/change/", f"{row.pk}/delete/", "nonsense/change/"):
            assert owner.post(pages + rest, edit).status_code in (200, 404)
        assert list(rows_like_it.values()) == before


def test_an_artifacts_page_shows_its_own_take_as_text_or_its_problem(owner, make_repo, make_job, tmp_path):
    job = make_job(make_repo(mode="direct"), prepared=True)
    for number, text in enumerate([f"\ufeff歌詞 {HOSTILE}", "あ" * 50_000], 1):
        write(tmp_path / "app", {"page.html": text})
        kept = collect_artifacts(job.workspace(), ["page.html", "/etc/passwd"])
        record_artifacts(job.runs.create(number=number), kept)
    first, outside, second, _ = (
        owner.get(f"/admin/artifacts/artifact/{artifact.pk}/change/").text for artifact in job.artifacts.all()
    )
    assert ">歌詞 &lt;img" in first
    assert "Turn 2" in first
    assert "This is the beginning" in second
    assert 'id="problem"' in outside
    assert "Download" not in outside


def test_the_ledger_counts_causes_and_narrows_by_a_tap(owner, make_repo, make_job):
    repo = make_repo()
    for number in range(33):
        job = make_job(repo, labels={"種類": "a&b"} if number < 2 else {})
        job.runs.create(number=1, status="failed", fail_type="timeout" if number else HOSTILE)
    job.runs.create(number=2, status="done")

    page = owner.get("/admin/jobs/run/")
    causes, _, [label] = (chips for _, chips in page.context["groups"])
    assert [(str(chip.label), chip.count) for chip in causes] == [("ran out of time", 32), (HOSTILE, 1)]
    assert "<img" not in page.text
    assert len(owner.get(f"/admin/jobs/run/?{page.context['next_page']}").context["rows"]) == 3
    assert len(owner.get(f"/admin/jobs/run/?{label.query}").context["rows"]) == 2
    assert "There is no repo named" in owner.get("/admin/jobs/run/?repo=gone&p=x", follow=True).text


def test_usage_has_a_bar_for_each_day_of_use_and_every_breakdown(owner, make_repo, make_job):
    job = make_job(make_repo("album"), title="ミックス")
    run = job.runs.create(number=2)
    for days_ago, cost in [(0, 1), (0, 0.5), (3, 6), (40, 100)]:
        at = timezone.now() - timedelta(days=days_ago)
        Usage.objects.create(repo=job.repo, run=run, at=at, model="opus", cost_usd=cost, input_tokens=1000)
    Usage.objects.create(model="haiku", output_tokens=7)

    page = owner.get("/admin/jobs/usage/").text
    assert re.findall(r'<rect x="(\d+)\S+ width=\S+ height="([\d.]+)"', page) == [
        ("26", "100.0"),
        ("29", "25.0"),
    ]
    for shown in ("$7.50", "$1.50", "3,000", "album", "opus", f"#{job.pk} ミックス", f"#{job.pk}.2 ミックス"):
        assert shown in page
    assert "(deleted)" in page
    assert "estimate at API prices" in page
    assert "style=" not in page
    assert "$107.50" in owner.get("/admin/jobs/usage/?days=90").text
    for odd in ("0", "x", "9" * 5000):
        assert owner.get(f"/admin/jobs/usage/?days={odd}").status_code == 200
