from ccbridge.core.actors import OWNER
from jobs.models import Decision, DecisionKind, Hold, Status, Wait
from jobs.services.attention import count_needs
from jobs.services.decisions import answer_decision


def test_the_badge_counts_each_thing_that_needs_the_owner_once(make_repo, make_job):
    repo = make_repo()
    for status in (
        Status.RUNNING,
        Status.QUEUED,
        Status.DONE,
        Status.MERGED,
        Status.FAILED,
        Status.CANCELLED,
    ):
        make_job(repo, status=status, unread=False)
    Hold.objects.create(reason=Wait.PAUSED)
    assert count_needs() == 0

    make_job(repo, status=Status.WAITING_DECISION, unread=True)
    make_job(repo, status=Status.DONE, unread=True)
    make_job(repo, status=Status.DONE, unread=True, has_unmerged_commits=True)
    failed = make_job(repo, status=Status.FAILED, unread=True)
    Decision.objects.create(repo=repo, job=failed, kind=DecisionKind.QUESTION, title="Which take?")
    failed.dependents.add(make_job(repo, status=Status.QUEUED))
    Decision.objects.create(repo=repo, kind=DecisionKind.REQUEST, title="Buy a microphone")
    Hold.objects.create(reason=Wait.LOGIN)
    assert count_needs() == 7


def test_the_badge_counts_a_question_over_the_daily_limit_until_it_is_answered(make_repo):
    question = Decision.objects.create(repo=make_repo(), kind="question", key="q-1", status="rejected")
    assert count_needs() == 1
    answer_decision(decision_id=question.pk, text="Blue", by=OWNER)
    assert count_needs() == 0
