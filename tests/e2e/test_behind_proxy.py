"""The real service, reached with the headers that `tailscale serve` adds."""

import re

import requests

from ccbridge.demo.model import say
from tests.support.helpers import eventually

HOST = "box.example.ts.net:8443"
PROXY = {"Host": HOST, "X-Forwarded-Proto": "https", "X-Forwarded-For": "100.64.0.2"}


def test_an_alert_is_retried_until_it_arrives_and_its_link_opens_behind_a_proxy(make_bridge, receiver):
    variables = {"CCBRIDGE_URL": f"https://{HOST}", "CCBRIDGE_NOTIFY": f"json://{receiver.address}/phone"}
    bridge = make_bridge(env=variables)

    def visit(link, cookies, form=None):
        assert link.startswith(f"https://{HOST}/")
        headers = {**PROXY, "Origin": f"https://{HOST}", "Cookie": "; ".join(cookies)}
        with requests.Session() as session:
            session.trust_env = False
            url, method = link.replace(f"https://{HOST}", bridge.url), "POST" if form else "GET"
            return session.request(method, url, headers=headers, data=form, allow_redirects=False)

    link = re.search(r"https://\S+/login/\S+", bridge.logs())[0]
    token = visit(link, []).cookies["csrftoken"]
    cookies = {c.name: c for c in visit(link, [f"csrftoken={token}"], {"csrfmiddlewaretoken": token}).cookies}
    assert cookies["sessionid"].secure

    receiver.down.add("/phone")
    bridge.add_repo("app")
    bridge.wait(bridge.submit("app", bridge.script(say("できました。")), title="ミックス"), "done")
    eventually(lambda: bridge.sql("select 1 from core_notification where tries > 1"), 150, bridge.logs)
    receiver.down.clear()
    eventually(lambda: bridge.sql("select 1 from core_notification where due_at is null"), 150, bridge.logs)

    [message] = receiver.received
    assert message["title"] == "Done: ミックス"
    page = visit(message["message"].split()[-1], [f"sessionid={cookies['sessionid'].value}"])
    assert "できました。" in page.text
