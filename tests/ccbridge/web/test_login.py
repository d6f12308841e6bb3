import json
import re
import subprocess
import sys
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from axes.models import AccessAttempt
from django.contrib import admin
from django.contrib.sessions.models import Session
from django.core.management import CommandError, call_command
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from ccbridge.core.language import owners_language
from ccbridge.web.login.links import ensure_owner, make_login_link
from ccbridge.web.models import LoginLink

pytestmark = pytest.mark.django_db

PASSWORD = "三番目のテイク is best"
PAGE = "/admin/core/token/"


def new_link():
    return urlsplit(make_login_link()).path


def is_logged_in(client):
    return client.get(PAGE).status_code == 200


def with_password():
    owner = ensure_owner()
    owner.set_password(PASSWORD)
    owner.save()


def try_password(password, client=None, **request):
    return (client or Client()).post("/admin/login/", {"username": "owner", "password": password}, **request)


def test_a_preview_does_not_use_a_link_up_and_the_button_does(client):
    link = new_link()
    for preview in (Client().get, Client().head, client.get):
        assert preview(link).status_code == 200
    assert not is_logged_in(client)
    client.post(link)
    assert is_logged_in(client)

    second = Client()
    assert "ccbridge login_link" in second.post(link).text
    assert not is_logged_in(second)
    assert client.post(link).url == "/admin/", "a double tap is no error"


def test_an_expired_or_made_up_link_logs_nobody_in(client):
    link = new_link()
    assert link.split("/")[2] not in str(list(LoginLink.objects.values()))
    LoginLink.objects.update(expires_at=timezone.now())
    for path in (link, "/login/guess/", "/login/%00鍵/"):
        assert client.get(path).status_code == client.post(path).status_code == 403
    assert not is_logged_in(client)


def test_a_password_is_offered_at_the_first_login_only(client):
    assert client.post(new_link()).url == "/admin/password_change/"
    assert Client().post(new_link()).url == "/admin/"


def test_setting_a_password_needs_no_old_one_and_ends_other_logins_and_links(client):
    with_password()
    lost_phone, unused_link = Client(), new_link()
    lost_phone.post(new_link())
    client.post(new_link())

    weak = client.post("/admin/password_change/", {"new_password1": "password", "new_password2": "password"})
    assert list(weak.context["form"].errors) == ["new_password2"]
    client.post("/admin/password_change/", dict.fromkeys(["new_password1", "new_password2"], "a newer one"))

    assert is_logged_in(client)
    assert not is_logged_in(lost_phone)
    assert Client().post(unused_link).status_code == 403
    assert try_password(PASSWORD).status_code == 200
    assert try_password("a newer one").url == "/admin/"


def test_no_password_works_until_one_is_set():
    for guess in ("", "owner", ensure_owner().password):
        assert try_password(guess).status_code == 200


def test_guesses_lock_the_password_from_any_address_but_never_a_link(client):
    with_password()
    guesses = [try_password("wrong", REMOTE_ADDR=f"100.64.0.{n}").status_code for n in range(5)]
    assert guesses == [200, 200, 200, 200, 429]
    locked = try_password(PASSWORD, client, REMOTE_ADDR="100.64.0.9")
    assert locked.status_code == 429
    assert "ccbridge login_link" in locked.text
    assert not is_logged_in(client)

    client.post(new_link())
    assert is_logged_in(client)


def test_the_lock_lifts_by_itself():
    with_password()
    for _ in range(5):
        try_password("wrong")
    AccessAttempt.objects.update(attempt_time=timezone.now() - timedelta(minutes=16))
    assert try_password(PASSWORD).status_code == 302


def test_a_login_lasts_for_months_from_the_last_visit(client):
    assert client.post(new_link()).cookies["sessionid"]["max-age"] > 150 * 86400
    session = client.session
    session["visited"] = "2020-01-01"
    session.save()
    Session.objects.update(expire_date=timezone.now() + timedelta(days=1))

    assert "sessionid" in client.get(PAGE).cookies
    assert Session.objects.get().expire_date > timezone.now() + timedelta(days=150)
    assert "sessionid" not in client.get(PAGE).cookies, "one write a day"


@pytest.mark.parametrize("https", [True, False])
def test_cookies_are_secure_exactly_on_https(client, https):
    cookies = client.post(new_link(), secure=https).cookies
    assert {bool(cookies[name]["secure"]) for name in ("sessionid", "csrftoken")} == {https}


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("https://Box.Example.ts.net:443/", "box.example.ts.net"),
        ("https://box.ts.net:8443", "box.ts.net:8443"),
    ],
)
def test_ccbridge_url_alone_is_enough_behind_a_proxy_and_loopback_still_works(settings, url, host):
    show = "import json, ccbridge.settings as s; print(json.dumps([s.ALLOWED_HOSTS, s.CSRF_TRUSTED_ORIGINS]))"
    environment = {**settings.SERVICE_ENVIRONMENT, "CCBRIDGE_URL": url}
    found = subprocess.check_output([sys.executable, "-c", show], env=environment)
    settings.ALLOWED_HOSTS, settings.CSRF_TRUSTED_ORIGINS = json.loads(found)

    def log_in(host, origin):
        client, link = Client(enforce_csrf_checks=True, headers={"Host": host}), new_link()
        token = client.get(link).cookies["csrftoken"].value
        return client.post(link, {"csrfmiddlewaretoken": token}, headers={"Origin": origin})

    assert log_in(host, f"https://{host}").status_code == 302
    assert log_in("127.0.0.1:8000", "http://127.0.0.1:8000").status_code == 302
    assert "set CCBRIDGE_URL" in log_in(host, "https://elsewhere.example").text


def test_only_the_owners_browser_sets_the_language_of_alerts(owner):
    Client().get("/admin/login/", headers={"Accept-Language": "ja"})
    assert owners_language() == "en"
    owner.get(PAGE, headers={"Accept-Language": "ja-JP,ja;q=0.9,en;q=0.5"})
    owner.get(PAGE)
    assert owners_language() == "ja"


def test_a_logged_in_browser_can_let_another_device_in(owner, client):
    assert client.post("/admin/another-device/").url.startswith("/admin/login/")
    page = owner.post("/admin/another-device/")
    assert "<svg viewBox" in page.text
    client.post(urlsplit(page.context["link"]).path)
    assert is_logged_in(client)


def test_the_command_prints_the_link_first_and_then_its_code(client, settings):
    link, *code = call_command("login_link", "--port", "8123").splitlines()
    assert re.fullmatch(r"http://127\.0\.0\.1:8123/login/[\w-]{32}/", link)
    assert len(code) > 15
    assert set("".join(code)) <= set("█▀▄ ")
    client.post(urlsplit(link).path)
    assert is_logged_in(client)

    settings.CONFIGURED_URL = "https://box.ts.net:8443"
    assert call_command("login_link", "--port", "8123").startswith("https://box.ts.net:8443/login/")
    with pytest.raises(CommandError, match="1 to 65535"):
        call_command("login_link", "--port", "70000")


def test_every_page_of_the_menu_needs_a_login_and_none_is_a_librarys_own(owner, client):
    assert not {model._meta.app_label for model in admin.site._registry} & {"auth", "axes", "django_q"}
    for entry in owner.get(PAGE).context["menu"]:
        assert owner.get(entry.url).status_code == 200
        assert client.get(entry.url).url.startswith(reverse("admin:login"))
