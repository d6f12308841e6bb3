from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from ccbridge.core.models import Notification
from ccbridge.core.notifications import delivery
from ccbridge.core.notifications.outbox import any_due, notify, send_due
from jobs import alerts
from jobs.models import RunStatus, Status, Wait
from jobs.queue.endings import Ending, HoldRequest, end_run, failure
from jobs.reports import Question
from repos.models import RepoDefaults

pytestmark = pytest.mark.django_db

ENDINGS = {
    "decision": Ending(
        RunStatus.DONE, report="x", questions=(Question("どのテイク？", "", ("3", "5"), "3"),)
    ),
    "done": Ending(RunStatus.DONE, report="ミックスしました。"),
    "failed": failure("timeout", "It ran for 90 minutes."),
    "held": Ending(RunStatus.HELD, reason="Log in again.", hold=HoldRequest(Wait.LOGIN)),
}


@pytest.fixture
def finish(make_job):
    def finish_job(repo, kind):
        job = make_job(repo, title="ミックス <b>2</b>", status=Status.RUNNING)
        end_run(job.runs.create(number=1), ENDINGS[kind])
        job.refresh_from_db()
        return job

    return finish_job


def make_due():
    Notification.objects.exclude(due_at=None).update(due_at=timezone.now())


@pytest.mark.parametrize(
    ("kind", "heading", "body"),
    [
        ("decision", "Needs a decision", "どのテイク？"),
        ("done", "Done", "ミックスしました。"),
        ("failed", "Failed", "It ran for 90 minutes."),
    ],
)
def test_a_job_at_rest_is_announced_once_with_its_link(receiver, make_repo, finish, kind, heading, body):
    job = finish(make_repo(), kind)
    assert receiver.received == [], "the job itself sends nothing, so no target can delay it"
    send_due()
    alerts.alert_run_ended(job, job.runs.get())
    send_due()
    [message] = receiver.received
    assert message["title"] == f"{heading}: ミックス <b>2</b>"
    assert message["message"] == f"{body}\nhttps://box.example.ts.net:8443/admin/jobs/job/{job.pk}/change/"


def test_one_hold_is_one_alert_however_many_jobs_meet_it(receiver, make_repo, finish):
    repo = make_repo()
    for _ in range(3):
        finish(repo, "held")
    send_due()
    [message] = receiver.received
    assert message["title"].startswith("Queue held")
    assert "Log in again." in message["message"]


@pytest.mark.parametrize("kind", ENDINGS)
def test_a_repo_chooses_over_the_defaults(receiver, make_repo, finish, kind):
    RepoDefaults.objects.create(**{f"notify_{kind}": False})
    finish(make_repo("quiet"), kind)
    assert not any_due()
    finish(make_repo("loud", **{f"notify_{kind}": True}), kind)
    send_due()
    assert len(receiver.received) == 1


def test_a_retry_goes_only_to_the_target_that_missed_it(receiver, settings):
    settings.NOTIFY_URLS += [f"json://{receiver.address}/watch", *settings.NOTIFY_URLS]
    receiver.down.add("/phone")
    notify(key="one", title="News")
    send_due()
    assert [message["path"] for message in receiver.received] == ["/watch"]
    assert Notification.objects.get().state == "retrying"
    assert not any_due()

    receiver.down.clear()
    make_due()
    send_due()
    assert [message["path"] for message in receiver.received] == ["/watch", "/phone"]
    assert Notification.objects.get().state == "sent"


def test_retries_spread_over_many_hours_and_then_stop(receiver, owner):
    receiver.down.add("/phone")
    notify(key="one", title="News")
    waits = []
    for _ in range(10):
        make_due()
        send_due()
        due_at = Notification.objects.get().due_at
        waits.append(due_at and due_at - timezone.now())
    assert waits.pop() is None
    assert waits == sorted(waits)
    assert sum(waits, timedelta()) > timedelta(hours=16)
    assert "not delivered" in owner.get("/admin/core/notification/").text


def test_a_crash_while_sending_is_retried_later_and_not_at_once(receiver, monkeypatch):
    notify(key="one", title="News")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(delivery, "_send", lambda *arguments: 1 / 0)
        send_due()
    assert not any_due()
    make_due()
    send_due()
    assert len(receiver.received) == 1


def test_news_that_is_rolled_back_is_not_sent(receiver):
    with transaction.atomic():
        notify(key="one", title="News")
        transaction.set_rollback(True)
    assert not any_due()


def test_a_tap_on_an_ntfy_alert_opens_the_page(receiver, settings):
    settings.NOTIFY_URLS = [f"ntfy://{receiver.address}/topic?mode=private"]
    notify(key="one", title="完了", body="nul \0", page="/admin/jobs/job/7/change/")
    send_due()
    [message] = receiver.received
    assert message["click"] == "https://box.example.ts.net:8443/admin/jobs/job/7/change/"
    assert message["title"] == "完了"


def test_the_link_survives_a_service_with_short_messages(receiver, monkeypatch):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", 160)
    notify(key="one", title="News", body="あ" * 5000)
    send_due()
    [message] = receiver.received
    assert len(message["message"]) <= 160
    assert message["message"].endswith("…\nhttps://box.example.ts.net:8443/admin/")


def test_the_test_button_says_what_happened_and_shows_no_secret(receiver, owner, settings):
    def send_test():
        return owner.post("/admin/core/notification/test/").text

    assert "Sent." in send_test()
    assert receiver.received[0]["title"] == "Test from cc-bridge"

    receiver.down.add("/s3cret")
    settings.NOTIFY_URLS = [f"json://{receiver.address}/s3cret", "s3cret-with-no-scheme"]
    assert "did not reach json, ?" in send_test()
    assert "s3cret" not in send_test() + owner.get("/admin/core/notification/").text

    settings.NOTIFY_URLS = []
    assert "or set CCBRIDGE_NOTIFY" in send_test()
