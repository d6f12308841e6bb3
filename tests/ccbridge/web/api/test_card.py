"""The job card, in Chromium under the reference MCP Apps host bridge, and its signed links."""

import io
import threading
import time
import wave
from datetime import timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.core import signing
from django.utils import timezone
from mcp import MCPError
from mcp.client.oauth import BearerAuth
from oauth2_provider.models import AccessToken
from PIL import Image
from playwright.sync_api import expect

from ccbridge.core.actors import OWNER
from ccbridge.core.models import Token
from ccbridge.core.tokens import revoke_token
from ccbridge.web.mcp.card.content import KEY
from ccbridge.web.oauth.connectors import add_connector
from jobs.models import Job
from tests.ccbridge.web.api.helpers import open_chat, report_files
from tests.support.browser import SMALL_TARGETS
from tests.support.cached_tools import installed_by
from tests.support.helpers import write

MARKUP = "<img src=x onerror=alert(1)>"
PLAY_TO_THE_END = (
    "audio => new Promise(done => { audio.onended = () => done(audio.duration); audio.play(); })"
)


def silence():
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(4000))
    return file.getvalue()


@pytest.fixture
def asking(repo, finished):
    """A job with a checklist, a question and an artifact of each kind."""
    Image.new("RGB", (320, 80), "teal").save(cover := io.BytesIO(), "PNG")
    files = {"mix.wav": silence(), "cover.png": cover.getvalue(), "歌詞.md": "La la\n"}
    write(finished.workspace().path, files)
    report_files(finished, *files, "gone.wav")
    finished.artifacts.filter(path="mix.wav").update(note="Listen to the chorus")
    steps = {"Record": "completed", "Mix the chorus": "in_progress", "Master": "pending"}
    checklist = [{"text": text, "status": status, "active_text": ""} for text, status in steps.items()]
    Job.objects.update(status="waiting_decision", title=f"A song {MARKUP}", checklist=checklist)
    options = ["A. **Warm**", f"B. Dry {MARKUP}"]
    finished.decisions.create(
        repo=repo, kind="question", title="Which `tone`?", options=options, recommended=options[0]
    )
    return finished


@pytest.fixture
def host_url(tmp_path):
    """Another site than cc-bridge's. It is on loopback, since Chromium lets no other page load from there."""
    write(
        tmp_path,
        {"index.html": '<meta name="viewport" content="width=device-width"><body style="margin: 0">'},
    )
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://localhost:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def show(open_phone, host_url):
    """Does what a host does with a call of get_job, and returns the host's page and the card."""

    def as_sent(model):
        return model.model_dump(mode="json", by_alias=True, exclude_none=True)

    def show_card(chat, job, result=None, **context):
        [tool] = [each for each in chat.run(chat.client.list_tools).tools if each.meta]
        [resource] = chat.run(chat.client.read_resource, tool.meta["ui"]["resourceUri"]).contents
        assert (tool.name, resource.mime_type) == ("get_job", "text/html;profile=mcp-app")
        page, given = open_phone(), {"job_id": job.pk}
        # A wait would hold up the test's own thread.
        page.expose_function(
            "callTool", lambda name, arguments: as_sent(chat.raw(name, **{**arguments, "wait": None}))
        )
        page.goto(host_url)
        for script in (installed_by("card-host") / "app-bridge.js", Path(__file__).with_name("card_host.js")):
            page.add_script_tag(path=script)
        result = as_sent(result or chat.raw("get_job", **given))
        shown = {"resource": as_sent(resource), "given": given, "result": result, "hostContext": context}
        page.evaluate("shown => showCard(shown)", shown)
        return page, page.frame_locator("iframe")

    return show_card


def links_of(result):
    return [each.get("link") for each in result.meta[KEY]["artifacts"]]


def test_the_owner_listens_taps_an_option_and_follows_the_job(show, chat, http, asking):
    page, card = show(chat, asking, locale="en-GB")
    expect(card.locator("h1")).to_have_text(f"A song {MARKUP}")
    expect(card.locator("li.in_progress")).to_contain_text("Mix the chorus")
    expect(card.locator("section", has_text="gone.wav").locator(".notice")).to_be_visible()
    expect(card.locator("section", has=card.locator("audio"))).to_contain_text("Listen to the chorus")
    expect(card.locator("img")).to_have_js_property("naturalWidth", 320)
    assert card.locator("audio").evaluate(PLAY_TO_THE_END) == 0.25
    assert page.frames[1].evaluate(SMALL_TARGETS) == []
    assert page.frames[1].evaluate("[document.documentElement.scrollWidth, innerWidth]") == [390, 390]

    card.get_by_role("link", name="歌詞.md").tap()
    card.get_by_role("link", name="Open the job").tap()
    lyrics, job_page = page.wait_for_function("opened.length === 2 && opened").json_value()
    assert (http.get(lyrics).text, job_page) == ("La la\n", asking.url)

    player = card.locator("audio").element_handle()
    card.get_by_role("button", name="B. Dry").tap()
    expect(card.locator("h1").locator("..")).to_contain_text("queued")
    expect(card.get_by_role("button")).to_have_count(0)
    assert asking.decisions.values_list("answer", "answered_by").get() == (f"B. Dry {MARKUP}", "token:test")
    assert "B. Dry" in page.evaluate("told[0].text")
    Job.objects.update(status="done")
    expect(card.locator(".badge.done")).to_have_text("done")
    assert player.evaluate("audio => audio.isConnected && audio.ended")


def test_a_card_in_japanese_offers_only_what_its_token_may_do(show, site, connect, asking):
    asking.decisions.create(repo=asking.repo, kind="permission", title="curl example.com")
    with open_chat(site.public_url, BearerAuth(connect("read", "write").token)) as chat:
        _page, card = show(chat, asking, locale="ja-JP", theme="dark")
        expect(card.get_by_role("link", name="ジョブを開く")).to_be_visible()
        expect(card.locator("section", has_text="gone.wav")).to_contain_text("ファイル")
        permission = card.locator("section", has_text="curl example.com")
        expect(permission.locator("button:disabled")).to_have_count(2)

        asking.decisions.filter(kind="question").update(options=["A. Bright", "B. Dark"])
        card.get_by_role("button", name="A. Warm").tap()
        expect(card.get_by_role("alert")).to_contain_text("質問が変わりました")
        expect(card.get_by_role("button", name="A. Bright")).to_be_enabled()
        assert not asking.decisions.exclude(status="open").exists()


def test_a_reverted_job_does_not_look_merely_cancelled(show, chat, asking):
    Job.objects.filter(pk=asking.pk).update(status="cancelled", reverted=True)
    _page, card = show(chat, asking)
    expect(card.locator(".meta .badge")).to_have_text("reverted")


def test_what_is_too_long_for_a_card_is_left_to_the_page_whole(chat, asking):
    asking.decisions.create(repo=asking.repo, kind="permission", title="echo " * 10_000)
    card = chat.raw("get_job", job_id=asking.pk).meta[KEY]
    assert ([each["kind"] for each in card["decisions"]], card["more"]) == (["question"], True)


def test_a_link_expires_and_the_card_gets_another(show, chat, http, asking, monkeypatch):
    result = chat.raw("get_job", job_id=asking.pk)
    monkeypatch.setattr(signing, "time", SimpleNamespace(time=lambda: time.time() + 16 * 60))
    assert http.get(links_of(result)[0]).status_code == 403
    _page, card = show(chat, asking, result)
    expect(card.locator("audio")).to_have_js_property("duration", 0.25)


def test_a_link_is_good_for_one_artifact_while_its_token_is(site, chat, http, asking):
    result = chat.raw("get_job", job_id=asking.pk)
    sound, cover, _lyrics, missing = links_of(result)
    assert (missing, sound in result.content[0].text) == (None, False)
    part = http.get(sound, headers={"Range": "bytes=0-3"})
    assert (part.status_code, part.content, sound.startswith(site.url)) == (206, b"RIFF", True)
    assert http.get(sound.replace(site.url, site.public_url)).status_code == 404
    another = cover.rsplit(".", 2)[0] + sound.removeprefix(sound.rsplit(".", 2)[0])
    assert {http.get(bad).status_code for bad in (another, sound[:-1], f"{sound}é", f"{sound}%00")} == {403}
    with pytest.raises(MCPError, match="only resource"):
        chat.run(chat.client.read_resource, "ui://cc-bridge/other")

    connector = add_connector(name="Desk", callbacks=["http://127.0.0.1/back"], by=OWNER)
    expires = timezone.now() + timedelta(hours=1)
    grant = AccessToken.objects.create(application=connector, token="granted", scope="read", expires=expires)
    with open_chat(site.public_url, BearerAuth("granted")) as hosted:
        hosted_sound = links_of(hosted.raw("get_job", job_id=asking.pk))[0]
    revoke_token(token=Token.objects.get(), by=OWNER)
    assert [http.get(link).status_code for link in (sound, hosted_sound)] == [403, 200]
    grant.revoke()
    assert http.get(hosted_sound).status_code == 403
