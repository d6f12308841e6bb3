"""The Japanese catalogue is whole, and what is stored for the owner is written in their language."""

import ast
import gettext
import io
import re
import subprocess

import pytest
from django.utils import translation

from ccbridge.core.text import listing, listing_for_model
from ccbridge.demo.model import say
from jobs.models import Wait
from jobs.queue.plan import Waiting, record_wait
from tests.support.bridge import log_in
from tests.support.catalogue import MO, PO, ROOT, SOURCES, compiled, run, untranslated, updated
from tests.support.steps import bash

ADVICE = "Run scripts/translations."


def literals_to_translate():
    for path in (path for name in SOURCES for path in (ROOT / name).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.Call(
                    ast.Name("_" | "gettext" | "gettext_lazy" | "gettext_noop"), [ast.Constant(str(text))]
                ):
                    yield text


def test_every_string_has_a_translation():
    assert untranslated(updated()).decode() == "", ADVICE


def test_no_string_hides_from_xgettext():
    """It does not look inside an f-string."""
    japanese, absent = (
        gettext.GNUTranslations(io.BytesIO((ROOT / MO).read_bytes())),
        gettext.NullTranslations(),
    )
    absent.gettext = lambda text: None
    japanese.add_fallback(absent)
    literals = set(literals_to_translate())
    assert "Inbox" in literals
    assert {text for text in literals if japanese.gettext(text) is None} == set(), ADVICE


def test_the_compiled_catalogue_is_fresh_and_its_placeholders_match():
    fresh = compiled((ROOT / PO).read_bytes())
    assert run("msgunfmt", ROOT / MO) == run("msgunfmt", input=fresh), ADVICE


def test_a_wrong_placeholder_does_not_compile():
    catalogue = (ROOT / PO).read_text().replace("今日 %(cost)s", "今日 %(price)s")
    with pytest.raises(subprocess.CalledProcessError):
        compiled(catalogue.encode())


def test_pages_follow_the_browser(owner):
    for language, words in {"ja-JP,ja;q=0.9": "受信箱", "en-GB": "Inbox", "fr": "Inbox"}.items():
        assert words in owner.get("/admin/", headers={"Accept-Language": language}).text


def test_every_wait_is_logged_in_either_language(make_repo, make_job):
    job = make_job(make_repo(), status="queued")
    for reason in Wait:
        record_wait(job, Waiting(reason))
        assert re.fullmatch(r"Waiting for [A-Za-z -]+\.", job.events.last().text)
        assert job.events.last().data["translations"]["ja"].endswith("。")
    with translation.override("ja"):
        record_wait(job, Waiting(Wait.SLOT))
    assert job.events.last().text == "実行枠が空くのを待っています。"


def test_a_list_for_the_model_stays_english():
    with translation.override("ja"):
        assert (listing("abc", 1), listing_for_model("abc", 1)) == ("a ほか 2 件", "a and 2 more")


def test_the_service_writes_in_the_language_of_the_owners_browser(bridge):
    phone = log_in(bridge.command("login_link").stdout.splitlines()[0])
    phone.get(f"{bridge.url}/admin/", headers={"Accept-Language": "ja"})
    bridge.add_repo("app")
    bridge.add_repo("broken", setup="false")
    bridge.add_repo("hasty", wall_clock_minutes=0.01, allow=["sleep"])
    untidy = bridge.script(bash("echo 1 > left.txt"), say("Done."), say("Done."), say("Done."))

    broken, hasty = bridge.submit("broken", "Go."), bridge.submit("hasty", bridge.script(bash("sleep 300")))
    planned = bridge.submit("app", bridge.script(say("A plan.")), plan_first=True)
    waiting = bridge.submit("app", "Later.", depends_on=[planned["id"]])
    sent_back = bridge.submit("app", untidy)

    assert "セットアップコマンドが失敗しました" in bridge.wait(broken, "failed")["error"]
    assert "を超えたため停止しました" in bridge.wait(hasty, "failed")["error"]
    [question] = bridge.wait(planned, "waiting_decision")["decisions"]
    assert (question["title"], question["options"]) == ("この計画で進めますか？", ["進める"])
    bridge.wait_until(waiting, waiting_detail=f"ジョブ {planned['id']} が終わると始まります。")
    bridge.act(planned, "cancel")
    assert "が中止されました" in bridge.wait(waiting, "failed")["error"]
    bridge.wait(sent_back, "done")
    assert any("差し戻しました" in event["text"] for event in bridge.events(sent_back, "notice"))
    assert bridge.requests_of(untidy)[-1].mentions("These files are not committed: left.txt")
    assert bridge.events(sent_back, "status")[-1]["text"] == "done"
