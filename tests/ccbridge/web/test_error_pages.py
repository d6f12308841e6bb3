import pytest

from ccbridge.web import inbox

pytestmark = pytest.mark.django_db

VISIT = {"Accept": "text/html,*/*"}


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/nowhere", 404, "no such page"),
        ("/admin/nowhere/", 404, "no such page"),
        ("/admin/core/token/9/change/", 404, "no such page"),
        ("/admin/jobs/job/9/change/", 404, "no such page"),
        ("/admin/file/9/", 404, "There is no artifact 9"),
        ("/admin/jobs/job/?brief__foo__bar=1&repo__path=x", 400, "cannot be read"),
        ("/admin/do/merge/1/", 405, "cannot be opened as a page"),
    ],
)
def test_an_error_leads_back_to_the_inbox(owner, path, status, words):
    response = owner.get(path, headers=VISIT)
    assert (response.status_code, response["Content-Type"]) == (status, "text/html; charset=utf-8")
    assert words in response.text and 'id="to-inbox" href="/admin/"' in response.text
    assert int(response["Content-Length"]) == len(response.content)


def test_a_crash_leads_back_too_and_in_the_browsers_language(owner, monkeypatch):
    monkeypatch.setattr(inbox, "page", lambda *arguments: 1 / 0)
    owner.raise_request_exception = False
    response = owner.get("/admin/", headers={**VISIT, "Accept-Language": "ja"})
    assert response.status_code == 500 and "受信箱を開く" in response.text


def test_scripts_and_the_api_keep_their_own_errors(owner):
    assert owner.get("/admin/file/9/").text.startswith("There is no artifact")
    assert owner.get("/admin/file/9/", headers={**VISIT, "HX-Request": "true"}).text.startswith("There is")
    assert owner.get("/api/v1/nowhere", headers=VISIT).json()["code"] == "not_found"
