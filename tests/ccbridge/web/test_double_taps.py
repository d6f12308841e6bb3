"""A plain form that is sent twice, by a browser that may or may not have had the first response."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pytest
from django.http import HttpResponseRedirect
from django.test import Client

from ccbridge.core.models import Token
from ccbridge.core.tokens import actor_for
from ccbridge.web import double_taps
from ccbridge.web.models import Connector
from tests.ccbridge.web.test_login import PASSWORD, is_logged_in, new_link, with_password

pytestmark = pytest.mark.django_db

NEW_TOKEN = "/admin/core/token/add/"
SCRIPT = {"name": "script", "scopes": "read"}


def opened(client, page, **fields):
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', client.get(page).text)[1]
    return {"csrfmiddlewaretoken": token, **fields}


def tap_twice(client, page, drops_first=True, **fields):
    form, cookies = opened(client, page, **fields), deepcopy(client.cookies)
    client.post(page, form)
    if drops_first:
        client.cookies = cookies
    return client.post(page, form)


@pytest.mark.parametrize("drops_first", [True, False])
def test_a_link_and_a_password_still_log_in(drops_first):
    first, second = Client(enforce_csrf_checks=True), Client(enforce_csrf_checks=True)

    assert tap_twice(first, new_link(), drops_first)["Location"] == "/admin/password_change/"
    passwords = dict.fromkeys(["new_password1", "new_password2"], PASSWORD)
    assert tap_twice(first, "/admin/password_change/", drops_first, **passwords)["Location"] == "/admin/"
    tap_twice(second, "/admin/login/", drops_first, username="owner", password=PASSWORD)

    assert is_logged_in(first)
    assert is_logged_in(second)


def test_the_same_form_from_another_browser_gets_nothing():
    browser, other, link = Client(enforce_csrf_checks=True), Client(enforce_csrf_checks=True), new_link()
    form, own_form = opened(browser, link), opened(other, link)
    browser.post(link, form)

    assert [other.post(link, each).status_code for each in (form, own_form)] == [403, 403]
    assert not is_logged_in(other)


def test_every_wrong_password_counts(client):
    with_password()
    form = opened(client, "/admin/login/", username="owner", password="wrong")

    assert [client.post("/admin/login/", form).status_code for _ in range(5)][-1] == 429


def test_a_new_token_is_shown_but_not_for_long(owner, monkeypatch):
    secret = re.search(r'id="token">(.+?)<', tap_twice(owner, NEW_TOKEN, **SCRIPT).text)[1]
    assert (actor_for(secret).name, Token.objects.count()) == ("token:script", 1)

    monkeypatch.setattr(double_taps, "KEPT_SECONDS", 0)
    assert "has this name already" in tap_twice(owner, NEW_TOKEN, name="later", scopes="read").text


def test_a_form_acts_again_once_it_is_opened_again_or_another_was_sent(owner):
    page, fields = "/admin/web/connector/add/", {"name": "Chat", "callbacks": "https://chat.example/back"}
    tap_twice(owner, page, **fields)
    assert Connector.objects.count() == 1

    form = opened(owner, page, **fields)
    for each in (form, {**form, "name": "Other"}, form):
        owner.post(page, each)
    assert Connector.objects.count() == 4


def test_two_taps_at_once_get_one_response(rf, monkeypatch):
    acted, both_arrived, look_up = [], threading.Barrier(2), double_taps._submission

    def look_up_together(*arguments):
        submission = look_up(*arguments)
        both_arrived.wait(30)
        return submission

    def view(request):
        acted.append(request)
        return HttpResponseRedirect(f"/{len(acted)}/")

    def send(_):
        request = rf.post("/", {"csrfmiddlewaretoken": "page"}, headers={"Cookie": "csrftoken=browser"})
        return double_taps.DoubleTapMiddleware(view)(request)["Location"]

    monkeypatch.setattr(double_taps, "_submission", look_up_together)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(send, range(2))) == ["/1/", "/1/"]
