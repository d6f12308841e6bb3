"""The pages as a home-screen app. Stand-ins take the place of what needs a phone or the internet."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from ccbridge.core.actors import OWNER
from ccbridge.core.models import PushSubscription
from ccbridge.core.notifications.outbox import send_due
from jobs.services.attachments import save_attachment
from tests.jobs.admin import stage
from tests.support.browser import assert_fits_a_phone, log_in
from tests.support.helpers import eventually, write

PUSH_MANAGER = """(({endpoint, ...keys}) => {
  const current = () => localStorage.serverKey ? {
    endpoint,
    options: {applicationServerKey: Uint8Array.fromBase64(localStorage.serverKey, {alphabet: "base64url"})},
    toJSON: () => ({endpoint, keys}),
    unsubscribe: async () => localStorage.removeItem("serverKey"),
  } : null;
  PushManager.prototype.getSubscription = async () => current();
  PushManager.prototype.subscribe = async ({applicationServerKey}) => {
    localStorage.serverKey = applicationServerKey.toBase64({alphabet: "base64url", omitPadding: true});
    return current();
  };
  navigator.setAppBadge = async (count) => { window.badge = count };
})(%s)"""
SHOWN = """async () => (await (await navigator.serviceWorker.ready).getNotifications())
  .map(each => [each.title, each.body, each.data])"""
# Only a real tap may open a window, so the call is noted instead.
TAP_NOTIFICATION = """async () => {
  const [notification] = await registration.getNotifications();
  return new Promise(opened => {
    clients.openWindow = opened;
    const event = new NotificationEvent("notificationclick", {notification});
    event.waitUntil = () => {};
    dispatchEvent(event);
  });
}"""
SHARE_SHEET = """
  Object.assign(window, {shared: [], isTooLate: true});
  Object.assign(navigator, {standalone: true, canShare: () => true, async share({files: [file]}) {
    if (isTooLate) { isTooLate = false; throw new DOMException("", "NotAllowedError") }
    shared.push([file.name, file.size]);
  }});"""


@pytest.fixture
def open_app(live_server, owner, open_phone):
    def open_path(path, script, **options):
        page = open_phone(**options)
        page.context.add_init_script(script)
        log_in(page, live_server.url, owner)
        page.goto(live_server.url + path)
        return page

    return open_path


def deliver_to_worker(page, origin, message):
    found, devtools = [], page.context.new_cdp_session(page)
    devtools.on("ServiceWorker.workerRegistrationUpdated", lambda event: found.extend(event["registrations"]))
    devtools.send("ServiceWorker.enable")
    eventually(lambda: page.evaluate("1") and found)
    target = {"origin": origin, "registrationId": found[0]["registrationId"]}
    devtools.send("ServiceWorker.deliverPushMessage", {**target, "data": json.dumps(message)})


def test_one_tap_turns_on_alerts_that_are_shown_and_open_their_job(open_app, live_server, repo, push_service):
    script = PUSH_MANAGER % json.dumps(push_service.fields("phone"))
    page = open_app("/admin/", script, permissions=["notifications"])
    turn_on, turn_off = page.locator("[data-push=on]"), page.locator("[data-push=off]")
    turn_on.tap()
    expect(page.locator("#toast")).to_have_text("This device gets alerts.")
    push_service.server_key = page.evaluate("localStorage.serverKey")
    [worker] = eventually(lambda: page.evaluate("1") and page.context.service_workers)
    worker.evaluate("() => { navigator.setAppBadge = async (count) => { self.badge = count } }")

    job = stage.finished(repo, "できました。", title="ミックス")
    send_due()
    [received] = push_service.received
    deliver_to_worker(page, live_server.url, received["message"])

    address = live_server.url + job.page
    assert eventually(lambda: page.evaluate(SHOWN)) == [["Done: ミックス", "できました。", address]]
    assert worker.evaluate("self.badge") == 1
    assert worker.evaluate(TAP_NOTIFICATION) == address
    page.goto(address)
    eventually(lambda: page.evaluate("window.badge === 0"))

    page.goto(f"{live_server.url}/admin/core/notification/")
    expect(turn_off).to_be_visible()
    assert_fits_a_phone(page)
    turn_off.tap()
    expect(turn_on).to_be_visible()
    assert (PushSubscription.objects.count(), page.evaluate("localStorage.serverKey")) == (0, None)

    turn_on.tap()
    expect(turn_off).to_be_visible()
    page.evaluate("localStorage.serverKey = 'AAAA'")  # As after a start on a new data folder.
    page.reload()
    expect(turn_off).to_be_visible()
    assert page.evaluate("localStorage.serverKey") == push_service.server_key

    PushSubscription.objects.all().delete()
    page.reload()
    expect(turn_on).to_be_visible()


def test_no_file_or_error_traps_the_app(open_app, live_server, repo):
    memo = save_attachment(file=SimpleUploadedFile("memo.txt", b"memo"), by=OWNER)
    job = stage.start(stage.submit(repo, attachments=[memo.pk]))
    folder = job.workspace().path
    write(folder, {'歌詞 "1".txt': "la la"})
    stage.ffmpeg("-f", "lavfi", "-i", "testsrc=s=160x90", "-frames:v", "1", folder / "cover.png")
    stage.finish(job, stage.listing('`歌詞 "1".txt`', "cover.png"))
    page = open_app(job.page, SHARE_SHEET)

    def shared(count):
        return eventually(lambda: page.evaluate(f"shared.length === {count} && shared.at(-1)"))

    page.locator("a[download]").first.tap()
    expect(page.locator("#toast")).to_contain_text("Tap its button again")
    page.locator("a[download]").first.tap()
    assert shared(1) == ['歌詞 "1".txt', 5]
    page.eval_on_selector_all("details:has(a.attached)", "folds => folds.forEach(fold => fold.open = true)")
    page.locator("a.attached").first.tap()
    assert shared(2) == ["memo.txt", 4]
    page.tap(".picture")
    expect(page.locator("dialog img")).to_have_js_property("naturalWidth", 160)
    page.tap("dialog button")
    expect(page.locator("dialog")).to_have_count(0)
    assert page.url == live_server.url + job.page

    picture = job.artifacts.get(path="cover.png")
    page.goto(artifact_page := f"{live_server.url}/admin/artifacts/artifact/{picture.pk}/change/")
    page.evaluate("isTooLate = false")
    for count, name in enumerate(["Open the original", "Download"], 1):
        page.get_by_role("link", name=name).tap()
        assert shared(count) == ["cover.png", picture.size]

    assert page.goto(f"{live_server.url}/admin/nowhere/").status == 404
    assert_fits_a_phone(page)
    page.get_by_role("button", name="Go back").tap()
    page.wait_for_url(artifact_page)
