from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from ccbridge.core.models import Notification, PushSubscription
from ccbridge.core.notifications.outbox import any_due, notify, send_due
from ccbridge.core.notifications.subscriptions import MAX_SUBSCRIPTIONS
from jobs.models import RunStatus, Status
from jobs.queue.endings import Ending, end_run
from tests.support.bridge import free_port
from tests.support.push_fixtures import ORIGIN, encode

pytestmark = pytest.mark.django_db

PAGE = "/admin/core/notification/"


def send(key="one", **content):
    notify(key=key, **{"title": "News", **content})
    send_due()


def retry():
    Notification.objects.exclude(due_at=None).update(due_at=timezone.now())
    send_due()


def endpoints():
    return sorted(each.endpoint.rpartition("/")[2] for each in PushSubscription.objects.all())


def test_a_finished_job_is_pushed_with_its_page_and_the_badge(push_service, make_repo, make_job):
    push_service.subscribe("phone")
    make_job(repo := make_repo(), status=Status.WAITING_DECISION)
    job = make_job(repo, title="ミックス <b>2</b>", status=Status.RUNNING)
    end_run(job.runs.create(number=1), Ending(RunStatus.DONE, report="できました。"))
    send_due()
    [message] = [each["message"] for each in push_service.received]
    assert message["notification"].pop("tag")
    shown = {"title": "Done: ミックス <b>2</b>", "body": "できました。", "navigate": ORIGIN + job.page}
    assert message == {"web_push": 8030, "app_badge": 2, "notification": {**shown, "app_badge": 2}}


@pytest.mark.parametrize("character", ["\x01", "🎧", '"'])
def test_the_longest_alert_fits_one_message(push_service, character):
    push_service.subscribe("phone")
    send(title=character * 5000, body=character * 5000, page="/" + "p" * 199)
    assert len(push_service.received) == 1


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_retry_goes_only_to_the_device_that_missed_it(push_service, receiver, status):
    push_service.subscribe("phone"), push_service.subscribe("laptop")
    push_service.statuses["/phone"] = status
    send()
    push_service.subscribe("later")
    push_service.statuses.clear()
    retry(), retry()
    assert [each["path"] for each in push_service.received] == ["/laptop", "/phone"]
    assert (len(receiver.received), Notification.objects.get().state) == (1, "sent")
    assert not PushSubscription.objects.exclude(error="").exists()


def test_a_push_service_that_is_down_is_retried_and_its_endpoint_not_logged(push_service, caplog):
    push_service.subscribe("phone")
    PushSubscription.objects.update(endpoint=f"http://127.0.0.1:{free_port()}/s3cret")
    send()
    assert Notification.objects.get().state == "retrying"
    assert "ConnectionError" in caplog.text and "s3cret" not in caplog.text


@pytest.mark.parametrize(("status", "left"), [(404, []), (410, []), (403, ["phone"]), (307, ["phone"])])
def test_a_refusal_is_final_and_a_dead_subscription_is_dropped(push_service, status, left):
    push_service.subscribe("phone")
    push_service.statuses["/phone"] = status
    send(), retry()
    assert (push_service.asked, endpoints()) == (["/phone"], left)
    assert Notification.objects.get().state == "given_up"


def test_a_token_is_reused_for_hours_and_renewed_before_it_expires(push_service):
    push_service.subscribe("phone")
    send("one"), send("two")
    PushSubscription.objects.update(jwt_signed_at=timezone.now() - timedelta(hours=7))
    send("three")
    first, second, third = (each["token"] for each in push_service.received)
    assert first == second != third


def test_the_test_button_reaches_devices_and_names_one_that_has_gone(push_service, owner):
    push_service.subscribe("phone")
    assert "Sent." in owner.post(f"{PAGE}test/").text
    assert push_service.received[0]["message"]["notification"]["title"] == "Test from cc-bridge"
    assert push_service.url not in owner.get(PAGE).text
    push_service.statuses["/phone"] = 410
    assert "Alerts to iPhone Safari have ended" in owner.post(f"{PAGE}test/").text
    notify(key="one", title="News")
    assert not any_due()


def test_subscribing_checks_the_endpoint_and_the_keys(push_service, owner):
    """Nothing is sent here."""
    good = push_service.fields("phone")
    addresses = [
        *("", "push.example", "http://push.example/a", "ftp://push.example/a", "https://me@push.example/"),
        *("https://192.0.2.1/a", "https://[2001:db8::1]/a", "https://3221225985/", "https://intranet/a"),
        *("https://push.example:99999/", "https://push.example/a\nb", "https://push.example\\.example/"),
        *("https://[/", "https://push.example/\0", "https://push.example/" + "a" * 2000),
    ]
    keys = [{"auth": ""}, {"auth": "あ" * 22}, {"auth": "AAAA"}, {"p256dh": encode(b"\x04" + b"\x01" * 64)}]
    for wrong in [*({"endpoint": address} for address in addresses), *keys]:
        assert owner.post(f"{PAGE}subscribe/", {**good, **wrong}).status_code == 422, wrong
    assert Client().post(f"{PAGE}subscribe/", good).status_code == 302
    assert endpoints() == []
    assert (
        owner.post(f"{PAGE}subscribe/", {**good, "endpoint": "https://push.example/a:b"}).status_code == 204
    )


def test_a_browser_has_one_subscription_and_learns_once_that_it_has_ended(push_service, owner):
    def subscribe(name):
        return owner.post(f"{PAGE}subscribe/", push_service.fields(name)).status_code

    assert [subscribe("old"), subscribe("new"), subscribe("new"), endpoints()] == [204, 204, 204, ["new"]]
    owner.post(f"{PAGE}devices/{PushSubscription.objects.get().digest}/remove/")
    assert [subscribe("new"), endpoints()] == [410, []]
    for number in range(MAX_SUBSCRIPTIONS):
        push_service.subscribe(number)
    assert subscribe("new") == 409


def test_alerts_end_with_a_login(push_service, owner):
    push_service.subscribe("lost")
    owner.post(f"{PAGE}subscribe/", push_service.fields("mine"))
    owner.post("/admin/password_change/", dict.fromkeys(["new_password1", "new_password2"], "a new long one"))
    assert endpoints() == ["mine"]
    push_service.subscribe("other")
    owner.post("/admin/logout/")
    assert endpoints() == ["other"]
