"""A routine's questions: asked once, answered anywhere, and told to every later tick."""

from importlib import import_module
from pkgutil import iter_modules
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from ccbridge.core.actors import OWNER
from ccbridge.core.language import remember_language
from ccbridge.core.models import Notification
from jobs import migrations
from jobs.human_queue import sync_queue_files
from jobs.models import Decision, Job, Routine, RunStatus
from jobs.models.decision import UNWRITTEN
from jobs.queue.endings import Ending, end_run
from jobs.reports import Question
from jobs.services.control import cancel_job
from jobs.services.decisions import answer_decision, pass_on_file_answer
from jobs.services.deletion import delete_job
from jobs.services.handover import tick_preamble
from tests.jobs.admin.test_actions import Page
from tests.support.queue_fixtures import Queue

HEADLINE = Question("Which headline?", "Both fit.", ("A. Short", "B. Long"), "A. Short")


class Ticks(Queue):
    def __init__(self, repo, make_job):
        super().__init__(repo, None)
        self.routine, self.make_job = Routine.objects.create(name="Daily", repo=repo), make_job

    def start(self, **fields):
        return self.make_job(self.repo, routine=self.routine, **fields)

    def run(self, *questions, job=None, report="Done.", **fields):
        job = job or self.start(**fields)
        Job.objects.filter(pk=job.pk).update(status="running")
        job.messages.update(seen=True)
        run = job.runs.create(number=job.runs.count() + 1)
        end_run(run, Ending(RunStatus.DONE, report=report, questions=questions))
        sync_queue_files()
        return Job.objects.get(pk=job.pk)

    def told(self):
        return tick_preamble(self.start(status="done"))

    def limit(self, number):
        self.repo.daily_request_limit = number
        self.repo.save()


@pytest.fixture
def ticks(make_repo, make_job, fresh_sweep):
    return Ticks(make_repo(daily_request_limit=5), make_job)


def answer(text="", **options):
    return answer_decision(decision_id=Decision.objects.latest("pk").pk, text=text, by=OWNER, **options)


def test_the_same_question_is_asked_once_however_it_is_spelled(ticks):
    first = ticks.run(HEADLINE)
    second = ticks.run(Question("**ｗhich  headline？**", "Reworded.", ("1) long", "2) Witty"), None))

    assert (first.status, second.status, second.unread) == ("waiting_decision", "done", False)
    assert [(each.kind, each.status) for each in Decision.objects.all()] == [("question", "open")]
    assert ticks.text.count("Which headline?") == Notification.objects.count() == 1
    assert second.events.filter(text="not asked again (open): Which headline?").exists()
    assert "- Which headline? (open)" in ticks.told()
    ticks.job = second
    assert not ticks.ask(key="other", title="Which headline").accepted


def test_a_wholly_different_choice_is_a_new_question(ticks):
    ticks.run(HEADLINE)
    assert ticks.run(Question("Which headline?", "", ("A. Otters", "B. Owls"), None)).decisions.count() == 1
    ticks.save(ticks.text.replace("[ ]", "[x]", 1))
    assert list(Decision.objects.values_list("status", "answer")) == [("answered", "A. Short"), ("open", "")]


@pytest.mark.parametrize(
    ("mark", "old", "new", "outcome"),
    [
        ("x", "", "", ("answered", "A. Short")),
        ("ｘ", "**Answer:**", "**Answer:** Ｂ", ("answered", "B. Long")),
        ("x", "**Answer:**", "**Answer:**\nB. Long", ("answered", "B. Long")),
        ("x", "**Answer:**", "Neither;\ntry a pun", ("answered", "Neither;\ntry a pun")),
        ("x", "- A. Short (recommended)\n", "", ("answered", "B. Long")),
        ("x", "- B. Long", "- B. Long ← this", ("answered", "B. Long ← this")),
        ("x", "headline?", "headline? — b", ("answered", "B. Long")),
        ("x", "- A. Short (recommended)", "- ~~A. Short (recommended)~~", ("answered", "B. Long")),
        ("x", "- B. Long", "* **B. Long**", ("answered", "B. Long")),
        ("x", "Both fit.", "Both\r\nfit.", ("answered", "A. Short")),
        ("x", "Both fit.", "b\n\nBoth fit.", ("answered", "B. Long")),
        ("x", "Both fit.", "Both fit.\nBoth", ("answered", "Both")),
        ("-", "", "", ("declined", "")),
        ("-", "**Answer:**", "回答：まだ早い", ("declined", "まだ早い")),
        (" ", "**Answer:**", "**Answer:** half typ", ("open", "")),
    ],
)
def test_it_is_answered_in_the_file(ticks, mark, old, new, outcome):
    ticks.run(HEADLINE)
    ticks.save(ticks.text.replace("[ ]", f"[{mark}]").replace(old, new))
    assert list(Decision.objects.values_list("status", "answer")) == [outcome]


def test_an_entry_in_japanese_is_read_in_any_language(ticks):
    remember_language("ja")
    ticks.run(HEADLINE)
    remember_language("en")
    assert "- A. Short (推奨)" in ticks.text and "**回答:**" in ticks.text
    ticks.edit("[ ]", "[x]")
    assert Decision.objects.get().answer == "A. Short"


def test_an_answer_in_the_file_resumes_its_tick_once(ticks):
    job = ticks.run(HEADLINE)
    ticks.edit("[ ]", "[x]")
    for _repeat in range(2):
        pass_on_file_answer(Decision.objects.get().pk)
    job.refresh_from_db()
    assert (job.status, job.messages.get().text) == ("queued", "Q: Which headline?\nA: A. Short")


@pytest.mark.parametrize(("decline", "mark"), [(False, "[x]"), (True, "[-]")])
def test_an_outcome_reaches_the_file_and_every_later_tick(ticks, decline, mark):
    first = ticks.run(HEADLINE)
    answer("B, for now", decline=decline)
    ticks.run(job=first)
    delete_job(job_id=first.pk, by=OWNER)

    assert [ticks.run(HEADLINE).status for _tick in range(3)] == ["done"] * 3
    assert "Options: A. Short / B. Long. The owner said: B, for now" in ticks.told()
    assert f"## {mark} q-" in ticks.text and "B, for now" in ticks.text
    assert Decision.objects.count() == 1 and not Decision.objects.filter(UNWRITTEN).exists()


def test_one_that_was_closed_unanswered_is_asked_again_in_the_same_entry(ticks):
    cancel_job(job_id=ticks.run(HEADLINE).pk, by=OWNER)
    ticks.save(ticks.text)
    assert not Decision.objects.filter(UNWRITTEN).exists() and "headline" not in ticks.told()

    cancel_job(job_id=ticks.run(HEADLINE).pk, by=OWNER)
    ticks.edit("[ ]", "[x]")

    assert list(Decision.objects.values_list("status", flat=True)) == ["closed", "answered"]
    assert ticks.text.count("Which headline?") == 1 and "said: A. Short" in ticks.told()


def test_a_cleared_box_puts_it_back_in_the_inbox(ticks, owner):
    job = ticks.run(HEADLINE)
    answer("B. Long")
    ticks.run(job=job)
    assert "Which headline?" not in owner.get("/admin/").text
    ticks.edit("[x]", "[ ]")
    assert "Which headline?" in owner.get("/admin/").text


def test_one_over_the_limit_alerts_once_and_can_be_answered_in_the_inbox(ticks, owner):
    ticks.limit(0)
    jobs = [ticks.run(HEADLINE) for _tick in range(3)]

    assert [job.status for job in jobs] == ["done"] * 3 and Decision.objects.get().status == "rejected"
    assert Notification.objects.get().body == "Which headline?"
    Page(owner, "/admin/").submit("answer", button=1)
    sync_queue_files()

    assert "The owner said: B. Long" in ticks.told() and "## [x] q-" in ticks.text
    assert "Which headline?" not in owner.get("/admin/").text and not jobs[0].messages.exists()


def test_one_over_the_limit_is_asked_when_there_is_room(ticks):
    ticks.limit(0)
    ticks.run(HEADLINE)
    ticks.limit(1)
    assert ticks.run(HEADLINE).status == "waiting_decision"
    assert not Decision.objects.over_limit().exists() and "Over the limit" not in ticks.told()


def test_a_go_ahead_is_asked_each_time_but_a_detail_of_the_plan_is_not(ticks):
    go_ahead = Question("Shall I proceed?", "", ("Yes",), "Yes")
    ticks.run(HEADLINE, go_ahead, planning=True)
    answer("Yes, by all means")

    second = ticks.run(HEADLINE, go_ahead, planning=True)

    assert second.planning and [each.title for each in second.decisions.holding()] == ["Shall I proceed?"]
    assert "proceed" not in ticks.text and "by all means" not in ticks.told()


@pytest.mark.parametrize("title", ["Go ahead with this plan?", "この計画で進めてよいですか？"])
def test_a_go_ahead_is_not_kept_from_a_tick_that_plans_unasked(ticks, title):
    for _tick in range(2):
        assert ticks.run(Question(title, "", (), None)).status == "waiting_decision"
        answer("Yes, by all means")
    assert "by all means" not in ticks.told()


def test_a_question_that_asks_for_a_refused_command_is_not_kept(ticks):
    for _tick in range(2):
        (job := ticks.start()).denials.create(command="zip a b", reason="Unlisted", shape="zip")
        assert ticks.run(Question("Allow `zip`?", "", (), None), job=job).status == "waiting_decision"
        answer("Only this once")
    assert not ticks.path.exists() and "this once" not in ticks.told()


def test_answering_an_old_tick_does_not_displace_the_newest_report(ticks):
    old = ticks.run(HEADLINE, report="Chapter 1")
    newest = ticks.run(report="Chapter 2")
    ticks.run(job=old, report="Changed the old headline")
    assert "Chapter 2" in (told := ticks.told()) and "old headline" not in told

    ticks.run(job=newest, report="Noted")
    assert "Chapter 2" in (told := ticks.told()) and "Noted" in told


def test_an_upgrade_keeps_the_answers_given_before_it(ticks):
    for status, said in [("open", ""), ("answered", "B. Long")]:
        fields = {"title": HEADLINE.title, "options": HEADLINE.options, "status": status, "answer": said}
        ticks.start(status="done").decisions.create(repo=ticks.repo, kind="question", **fields)
    [name] = [each.name for each in iter_modules(migrations.__path__) if "routine_questions" in each.name]
    migration = import_module(f"jobs.migrations.{name}")
    migration.remember_earlier_questions(apps, SimpleNamespace(connection=connection))

    assert ticks.run(HEADLINE).status == "done"
    assert ticks.text.count("Which headline?") == 1 and "The owner said: B. Long" in ticks.told()
