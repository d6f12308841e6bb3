"""Lifting refusals from the job page, and the other taps that must do no more than they say."""

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from ccbridge.core.actors import OWNER, Actor
from ccbridge.core.errors import Refusal
from ccbridge.web.mcp import job_summary
from jobs.api.schemas import DecisionOut
from jobs.models import Denial, MachineHold
from jobs.queue import holds
from jobs.services import decisions
from repos.models import Grant
from tests.jobs.admin import stage
from tests.jobs.admin.test_actions import Page, status
from tests.support.browser import assert_fits_a_phone

ASKS = "Stuck.\n\n## Decisions needed\n1. {}\n   - A. Yes (recommended)\n   - B. No\n"


def refuse(job, command, **suggestion):
    return Denial.objects.create(job=job, command=command, reason="No.", **suggestion)


def granted():
    return sorted(Grant.objects.values_list("value", flat=True))


def test_one_tap_allows_all_that_was_shown_and_nothing_else(owner, repo):
    job = stage.start(stage.submit(repo))
    refuse(job, "sox a b && lame b c", shapes=["sox", "lame"])
    refuse(job, "sox c d", shape="sox")
    refuse(job, "git push")
    page = Page(owner, job.page)
    refuse(job, "flac a", shape="flac")

    page.submit("allow-all")

    repo.refresh_from_db()
    assert (granted(), sorted(repo.allow), job.messages.count()) == (["lame", "sox"], ["lame", "sox"], 2)
    assert "`" not in job.messages.last().text


def test_only_the_owner_allows_and_a_bad_list_allows_nothing(repo):
    job, other = stage.finished(repo), stage.finished(repo)
    good, never, foreign = refuse(job, "sox", shape="sox"), refuse(job, "sudo"), refuse(other, "a", shape="a")
    unusable = refuse(job, "b", shape="'unclosed")
    token = Actor("chat", frozenset({"read", "write", "merge", "approve"}))
    lists = [[], [good, never], [good, foreign], [good, unusable]]
    for among, by in [([good], token), *((each, OWNER) for each in lists)]:
        with pytest.raises(Refusal):
            decisions.allow_all_and_continue(job_id=job.pk, among=[each.pk for each in among], by=by)
    repo.refresh_from_db()
    assert (granted(), repo.allow, status(job)) == ([], [], "done")


@pytest.mark.parametrize("question", ["Allow `zip`?", "zipの実行を許可しますか？"])
def test_a_question_that_asks_for_a_refused_command_has_the_tap(owner, repo, question):
    job = stage.finished(repo, ASKS.format(question))
    refuse(job, "zip a.zip a", shape="zip")
    page = Page(owner, job.page)
    assert not page.forms_for("accept")

    page.submit("allow-all")

    assert (granted(), status(job), job.decisions.get().status) == (["zip"], "queued", "answered")


@pytest.mark.parametrize("question", ["Put the cover in the zip?", "Allow `unzip`?"])
def test_another_question_stays_open(owner, repo, question):
    job = stage.finished(repo, ASKS.format(question))
    refuse(job, "zip a.zip a", shape="zip")
    page = Page(owner, job.page)
    assert not page.forms_for("allow-all")
    page.submit("allow")
    assert job.decisions.get().status == "open"


@pytest.mark.parametrize(
    ("button", "approval", "shown"), [(0, "once", "allowed once"), (1, "always", "allowed for good")]
)
def test_an_approval_says_how_long_it_holds(owner, repo, button, approval, shown):
    job = stage.ask_permission(stage.start(stage.submit(repo)), "sox a", shape="sox")
    Page(owner, job.page).submit("answer", button=button)
    decision = job.decisions.get()
    assert job_summary.decision(DecisionOut.of(decision))["approval"] == approval
    assert f"{shown}: sox a" in owner.get(job.page).text
    assert shown in owner.get(f"/admin/jobs/decision/{decision.pk}/change/", follow=True).text


def test_a_stale_try_now_leaves_a_pause(owner, repo):
    holds.hold_queue("login", "Log in.", until=None, repo=repo)
    stale = Page(owner, "/admin/")
    holds.pause_queue(by=OWNER)

    stale.submit("try-now")

    assert holds.current_hold().reason == "paused"
    assert MachineHold.objects.get(reason="login").until <= timezone.now()


def test_the_taps_fit_a_phone(visit, repo):
    job = stage.finished(repo, ASKS.format("Allow `zip`?"))
    refuse(job, "zip a.zip a", shape="zip")
    refuse(job, "sox a b && lame b c", shapes=["sox", "lame"])
    page = visit(job.page)
    assert_fits_a_phone(page)
    page.tap("#denials [data-action=allow-all] button")
    expect(page.locator("[data-status]")).to_have_attribute("data-status", "queued")
    assert granted() == ["lame", "sox", "zip"]


def test_a_noted_moment_keeps_the_questions_open(visit, repo):
    job = stage.start(stage.submit(repo))
    stage.tone(job.workspace().path / "mix (1).wav", seconds=2)
    stage.finish(job, f"{stage.listing('mix (1).wav')}\n{stage.QUESTIONS}")
    page = visit(job.page)
    page.tap("[data-quote-time]")
    expect(page.locator("#keep-open [type=checkbox]")).to_be_checked()
    page.reload()

    page.tap("#send")

    expect(page.locator("[data-status]")).to_have_attribute("data-status", "queued")
    assert job.decisions.holding().count() == 2
