from ccbridge.demo.model import say
from tests.support.bridge import log_in
from tests.support.helpers import eventually


def test_the_service_pushes_a_finished_job(shared_bridge, push_service):
    bridge, page = shared_bridge, f"{shared_bridge.url}/admin/core/notification"
    bridge.add_repo("web-push")
    browser = log_in(bridge.command("login_link").stdout.splitlines()[0])
    browser.headers["X-CSRFToken"] = browser.cookies["csrftoken"]
    push_service.server_key = browser.get(f"{page}/key/").text
    assert browser.post(f"{page}/subscribe/", push_service.fields("phone")).status_code == 204

    job = bridge.submit("web-push", bridge.script(say("できました。")), title="Mix")

    def alerts():
        shown = (each["message"]["notification"] for each in push_service.received)
        return [each for each in shown if each["navigate"] == job["url"]]

    [alert] = eventually(alerts, 150, bridge.logs)
    assert (alert["title"], alert["body"]) == ("Done: Mix", "できました。")
    assert alert["app_badge"] >= 1
    assert browser.post(f"{page}/unsubscribe/").status_code == 204
