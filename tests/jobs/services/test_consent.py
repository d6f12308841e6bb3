"""Which words grant a permission, and which accept a plan."""

import pytest

from ccbridge.core.actors import OWNER
from jobs.human_queue import file_request
from jobs.models import Job
from jobs.services import control, decisions, replies
from tests.jobs.admin import stage

YESES = ["", " ", "Allow", "ALLOW", "Ｙｅｓ！", "yes, please", "OK", "ｏｋです", "Sure, go ahead.", "👍"]
YESES += ["はい", "はい。", "ﾊｲ", "はい、お願いします", "許可します", "どうぞ"]
OTHER_WORDS = [
    "No thanks",
    "やめて",
    "ＮＯ",
    "Decline",
    "yes, but don't delete anything",
    "no problem",
    "ok?",
]
OTHER_WORDS += [
    "yes no",
    "Not allowed",
    "許可しない",
    "はい、でもやめて",
    "いいです",
    "👎",
    "...",
    "yesterday",
    "thanks",
]
NOES = [
    "No, rethink it",
    "ＮＯ",
    "nO.",
    "Nope",
    "Not yet",
    "Don’t",
    "Hmm, no",
    "**No**",
    "Please don't",
    "👎",
]
NOES += [
    "Revise the plan",
    "計画を見直す",
    "いいえ、やり直して",
    "ﾀﾞﾒです",
    "うーん、やめて",
    "ちょっと待って",
    "NGです",
]
NOES += [
    "B",
    "B. No",
    "No problem is solved by this",
    "その計画はやめて",
    "もう一度考え直して",
    "That's not it",
]
GO_AHEADS = ["Go ahead", "はい", "No problem", "no problem, go ahead", "Yes, but don't touch the tests", "A"]
GO_AHEADS += [
    "OK, but don't push",
    "Now build it",
    "Nothing to add",
    "Note the typo",
    "問題ないです",
    "Use SQLite",
    "That's fine",
    "それでお願いします",
    "It's not bad",
]
PLAN = """A plan.

## Decisions needed
1. Go ahead with this plan?
   - A. Yes (recommended)
   - B. No
"""
DETAIL = "2. Add a changelog?\n   - Yes\n   - No (recommended)\n"
ROUTES = {
    "answer": lambda job, text: answer(job.decisions.holding().last(), text),
    "reply": lambda job, text: replies.reply(job_id=job.pk, text=text, by=OWNER),
    "close": lambda job, text: control.close_job(job_id=job.pk, text=text, by=OWNER),
}


@pytest.fixture
def repo(make_repo):
    return make_repo()


def answer(decision, text, **options):
    return decisions.answer_decision(decision_id=decision.pk, text=text, **options, by=OWNER)


def may_write(job):
    return not Job.objects.get(pk=job.pk).planning


def test_only_a_plain_yes_grants_a_permission(repo, make_job):
    def is_granted(text):
        job = make_job(repo, status="waiting_decision")
        return (
            answer(job.decisions.create(repo=repo, kind="permission", title="x"), text).status == "answered"
        )

    assert list(filter(is_granted, YESES + OTHER_WORDS)) == YESES


def test_words_that_decline_remember_nothing(repo):
    job = stage.ask_permission(stage.start(stage.submit(repo)), "npm audit", shape="npm audit")

    answer(job.decisions.get(), "No thanks", remember=True)

    repo.refresh_from_db()
    assert repo.allow == []


@pytest.mark.parametrize("route", ROUTES)
def test_an_answer_accepts_a_plan_unless_it_opens_with_a_no(repo, make_job, route):
    def accepts(text):
        job = make_job(repo, status="waiting_decision", planning=True)
        job.decisions.create(repo=repo, kind="question", title="Is this good?", options=["A. Yes", "B. No"])
        ROUTES[route](job, text)
        return may_write(job)

    assert list(filter(accepts, NOES + GO_AHEADS)) == GO_AHEADS


@pytest.mark.parametrize("route", ROUTES)
def test_a_no_to_the_plan_outlasts_the_answer_to_a_detail(repo, route):
    job = stage.finished(repo, PLAN + DETAIL, plan_first=True)

    answer(job.decisions.first(), "B. No")
    ROUTES[route](job, "Yes")

    assert not may_write(job)


def test_a_no_to_a_detail_does_not_hold_the_plan_back(repo):
    job = stage.finished(repo, PLAN + DETAIL, plan_first=True)

    decisions.accept_recommendations(job_id=job.pk, among=[each.pk for each in job.decisions.all()], by=OWNER)

    assert may_write(job)


def test_a_plan_that_was_turned_down_is_asked_again_and_can_be_accepted(repo):
    job = stage.finished(repo, "A plan.", plan_first=True)
    answer(job.decisions.get(), "", decline=True)
    stage.finish(stage.start(job), "Another plan.")
    assert not may_write(job)

    answer(job.decisions.holding().get(), "Go ahead")

    assert may_write(job)


def test_an_answered_request_accepts_no_plan(repo):
    job = stage.finished(repo, "A plan.", plan_first=True)
    file_request(job, {"title": "Go ahead and sign", "why": "It is yours", "steps": "Sign"})

    answer(job.decisions.get(kind="request"), "Go ahead")

    assert not may_write(job)
