"""A tap acts on what the owner saw, and only Go ahead accepts a plan."""

import pytest
from playwright.sync_api import expect

from ccbridge.core.actors import OWNER
from jobs.models import Denial, Job
from jobs.services import replies
from tests.jobs.admin import stage
from tests.jobs.admin.test_actions import Page, status
from tests.jobs.services.test_consent import DETAIL, PLAN, may_write
from tests.support.browser import assert_fits_a_phone

ASKED_AGAIN = stage.QUESTIONS.replace("B. Long", "B. Endless")


def run_again(job, report="Done."):
    replies.reply(job_id=job.pk, text="Why?", keep_open=True, by=OWNER)
    return stage.finish(stage.start(job), report)


def answers(job):
    return [decision.answer for decision in job.decisions.all()]


def wait_for_status(page, name):
    expect(page.locator("#status [data-status]")).to_have_attribute("data-status", name)


def centre_of(locator):
    box = locator.bounding_box()
    return [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]


def action_at(page, point):
    find = "([x, y]) => document.elementFromPoint(x, y).closest('button')?.form?.dataset.action"
    return page.evaluate(find, point)


@pytest.mark.parametrize("report", ["A plan.", PLAN, PLAN + DETAIL])
def test_nothing_on_the_page_but_go_ahead_accepts_a_plan(owner, repo, report):
    job = stage.finished(repo, report, plan_first=True)
    page = Page(owner, job.page)
    assert not page.forms_for("accept") + page.forms_for("close") + Page(owner, "/admin/").forms_for("accept")

    for name, typed in [("reply", "Go ahead"), ("answer", "Use SQLite"), ("plan", "Go ahead")]:
        sent = Page(owner, job.page).submit(name, button=int(name == "plan"), text=typed)
        assert (sent.status_code, may_write(job)) == (204, False)
        if status(job) == "queued":
            stage.finish(stage.start(job), report)

    Page(owner, job.page).submit("plan", text="No tests, please")
    assert (may_write(job), job.messages.last().text) == (True, "Go ahead\n\nNo tests, please")


def test_a_plan_waits_for_its_button_once_the_details_are_settled(owner, repo):
    job = stage.finished(repo, "A plan.\n\n" + stage.QUESTIONS, plan_first=True)
    for _ in range(2):
        Page(owner, job.page).submit("answer")
    assert (status(job), may_write(job)) == ("waiting_decision", False)

    Page(owner, job.page).submit("plan")

    assert (status(job), may_write(job)) == ("queued", True)
    assert "A: A. Warm" in job.messages.all()[1].text


def test_go_ahead_does_not_accept_a_later_plan(owner, repo):
    job = stage.finished(repo, "A plan.", plan_first=True)
    stale = Page(owner, job.page)
    run_again(job, "Another plan.")

    assert (stale.submit("plan").status_code, may_write(job)) == (409, False)


@pytest.mark.parametrize(
    ("language", "labels"), [("en", "Go ahead|Revise the plan"), ("ja", "進める|計画を見直す")]
)
def test_a_plan_is_revised_and_then_accepted(visit, repo, language, labels):
    job = stage.finished(repo, PLAN, plan_first=True)
    page = visit(job.page, language=language)
    go_ahead, revise = (page.get_by_role("button", name=label) for label in labels.split("|"))
    assert_fits_a_phone(page)

    page.fill("#reply-text", "Smaller steps")
    revise.tap()
    wait_for_status(page, "queued")
    assert (may_write(job), job.messages.last().text.endswith("Smaller steps")) == (False, True)

    stage.finish(stage.start(job), "Another plan.")
    go_ahead.tap()
    wait_for_status(page, "queued")
    assert may_write(job)


@pytest.mark.parametrize("files", [{"a.txt": "a"}, {}])
def test_nothing_takes_the_place_of_stop_or_send_when_the_job_finishes(visit, repo, files):
    job = stage.start(stage.submit(repo))
    if files:
        stage.commit(job, files)
    page = visit(job.page)
    stop, send = centre_of(page.locator("#cancel")), page.locator("#send").bounding_box()

    stage.finish(job)
    page.locator("#finish button").tap(trial=True)

    assert page.locator("#finish button").bounding_box()["x"] >= send["x"] + send["width"]
    page.evaluate("scrollTo(0, 0)")
    assert action_at(page, stop) is None


def test_a_button_that_has_just_changed_ignores_a_tap(visit, repo):
    job = stage.finished(repo, stage.QUESTIONS)
    page = visit(job.page)
    page.evaluate("() => { performance.now = () => 0; }")

    run_again(job, ASKED_AGAIN)
    expect(page.locator(".option.recommended").last).to_contain_text("Endless")
    page.locator("#accept-all").scroll_into_view_if_needed()
    assert action_at(page, centre_of(page.locator("#accept-all"))) is None

    page.evaluate("() => { performance.now = () => 60000; }")
    page.tap("#accept-all")
    wait_for_status(page, "queued")
    assert answers(job) == ["A. Warm", "B. Endless"]


def test_a_job_that_finishes_while_stop_is_being_confirmed_keeps_its_result(visit, repo):
    job = stage.start(stage.submit(repo))
    page = visit(job.page)
    page.once("dialog", lambda dialog: (stage.finish(job, stage.QUESTIONS), dialog.accept()))

    page.tap("#cancel")

    expect(page.locator("#toast.error")).to_contain_text("its result is kept")
    assert (status(job), job.decisions.holding().count()) == ("waiting_decision", 2)


def test_the_list_does_not_cancel_a_job_that_finished_during_the_confirmation(visit, repo):
    job = stage.start(stage.submit(repo))
    page = visit("/admin/jobs/job/")
    page.check(".pick input")
    page.tap("[value=cancel_selected]")
    page.wait_for_selector("#confirm")
    stage.finish(job)

    page.tap("#confirm")

    expect(page.locator(".messagelist")).to_contain_text("has moved on")
    assert status(job) == "done"


@pytest.mark.parametrize(("name", "files"), [("close", {}), ("cancel", {}), ("merge", {"a.txt": "a"})])
def test_a_button_does_not_act_on_a_later_result(owner, repo, name, files):
    job = stage.finished(repo, files=files)
    stale = Page(owner, job.page)
    run_again(job, stage.QUESTIONS)

    assert (stale.submit(name).status_code, status(job)) == (409, "waiting_decision")


@pytest.mark.parametrize("in_inbox", [False, True])
def test_accept_all_refuses_a_recommendation_that_was_not_shown(visit, repo, in_inbox):
    job = stage.finished(repo, stage.QUESTIONS)
    page = visit("/admin/" if in_inbox else job.page)
    page.route("**/live/**", lambda route: route.abort())
    run_again(job, ASKED_AGAIN)

    page.get_by_role("button", name="Accept all").tap()

    expect(page.locator("#toast.error")).to_contain_text("B. Endless")
    assert answers(job) == ["", ""]
    page.unroute("**/live/**")
    expect(page.locator("main")).to_contain_text("B. Endless")


def test_an_option_of_a_question_that_was_asked_again_is_refused(owner, repo):
    job = stage.finished(repo, stage.QUESTIONS)
    stale = Page(owner, job.page)
    run_again(job, ASKED_AGAIN)

    assert [stale.submit("answer", nth=nth).status_code for nth in (0, 2)] == [204, 409]


def test_the_page_says_that_a_reply_declines_a_permission(owner, repo):
    job = stage.start(stage.submit(repo))
    Denial.objects.create(job=job, command="sox", reason="No.", shape="sox")
    stale = Page(owner, job.page)
    stage.ask_permission(job, "npm audit")

    assert stale.submit("reply", text="Hurry").status_code == stale.submit("allow").status_code == 409
    assert job.decisions.get().status == "open"

    page = Page(owner, job.page)
    assert "A reply declines the permission" in page.html
    assert "declines the permission" in page.forms_for("allow")[0].attributes["hx-confirm"]
    page.submit("reply", text="Hurry")
    assert job.decisions.get().status == "declined"


def test_a_reply_does_not_answer_questions_that_were_not_shown(owner, repo):
    job = stage.start(stage.submit(repo))
    stale = Page(owner, job.page)
    stage.finish(job, stage.QUESTIONS)

    stale.submit("reply", text="Hurry")

    assert (Job.objects.get().messages.last().text, answers(job)) == ("Hurry", ["", ""])


def test_a_comment_on_the_diff_keeps_the_questions_open(visit, repo):
    job = stage.finished(repo, stage.QUESTIONS, {"a.txt": "a\n"})
    page = visit(job.page)
    page.tap("[data-path='a.txt'] > summary")
    page.tap(".diff .added")
    expect(page.locator("[name=keep_open]")).to_be_checked()
    page.reload()

    page.tap("#send")

    wait_for_status(page, "queued")
    assert job.decisions.holding().count() == 2
