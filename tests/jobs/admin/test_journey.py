"""The whole day on a phone, with the real service and the real Claude Code."""

import pytest
from django.utils import translation
from playwright.sync_api import expect

from ccbridge.demo.model import say
from tests.jobs.admin.stage import tone
from tests.support.helpers import eventually, git, write
from tests.support.steps import Held, bash

REPORTS = {
    "en": "Rendered.\n\n## Artifacts to review\n- out/mix_v2.wav\n\n"
    "## Decisions needed\n1. Which take?\n   - A. Take 3 (recommended)\n   - B. Take 5",
    "ja": "書き出しました。\n\n## 確認してほしい成果物\n- out/mix_v2.wav\n\n"
    "## 要判断事項\n1. どのテイクにしますか？\n   - A. テイク3（推奨）\n   - B. テイク5",
}
FIRST_TAKE = {"en": "(turn 1)", "ja": "(1 回目)"}
FFMPEG = "ffmpeg -v error -f lavfi -i"
RENDER = f"{FFMPEG} sine=duration=100:sample_rate=8000"
BYTES_WITHOUT_MEDIA = """() => performance.getEntries()
  .filter(each => each.encodedBodySize && !each.name.includes("/admin/file/"))
  .reduce((sum, each) => sum + each.encodedBodySize, 0)"""


def log_in_by_link(page, bridge):
    page.goto(bridge.command("login_link").stdout.splitlines()[0])
    page.tap("#link-form button")
    page.wait_for_url(lambda url: "/login/" not in url)
    page.goto(f"{bridge.url}/admin/")


def play_and_seek(media, seconds):
    media.evaluate("it => it.play()")
    eventually(lambda: media.evaluate("it => it.currentTime > 0"))
    media.evaluate("(it, time) => { it.pause(); it.currentTime = time }", seconds)
    eventually(lambda: media.evaluate("it => !it.seeking && it.readyState >= 2"))
    assert media.evaluate("it => it.currentTime") == pytest.approx(seconds, abs=0.2)


@pytest.mark.parametrize("language", ["en", "ja"])
def test_submit_watch_listen_answer_review_and_merge(shared_bridge, open_phone, language):
    bridge, name = shared_bridge, f"phone-{language}"
    checkout = bridge.add_repo(name, files={".gitignore": "out/\n"}, allow=["ffmpeg"])
    report = Held(say(REPORTS[language]))
    render = {**bash(f"mkdir -p out && {RENDER} out/mix_v2.wav"), "text": "Rendering now."}
    choose = bash("echo 'take = 3' > 設定.toml && git add 設定.toml && git commit -qm 'Choose take 3'")
    first, second = bridge.script(render, report, choose, say("Chosen.")), bridge.script(say("Noted."))
    page = open_phone(language)
    status = page.locator("#status [data-status]")

    def tap(selector, english):
        with translation.override(language):
            expect(page.locator(selector)).to_contain_text(translation.gettext(english))
        page.tap(selector)

    log_in_by_link(page, bridge)
    expect(page.locator("html")).to_have_attribute("lang", language)
    tap("#tab-new", "New job")
    page.select_option("#id_repo", name)
    page.fill("#id_brief", f"ミックスを仕上げて {first}")
    for photo, notes in (("楽譜.txt", b"la" * 1_500_000), ("メモ.txt", b"notes")):
        page.set_input_files("[name=files]", {"name": photo, "mimeType": "text/plain", "buffer": notes})
    tap("#submit", "Start the job")

    expect(page.locator("#events .agent")).to_have_text("Rendering now.")
    expect(page.locator(".tool-run > summary")).to_have_text("Bash ×1")
    expect(status).to_have_attribute("data-status", "running")
    assert all(bridge.requests_of(first)[0].mentions(photo) for photo in ("楽譜.txt", "メモ.txt"))
    report.released.set()

    expect(status).to_have_attribute("data-status", "waiting_decision")
    play_and_seek(page.locator("audio"), 83.5)
    tap("[data-quote-time]", "Note this moment")
    moment = f"mix_v2.wav 1:23 {FIRST_TAKE[language]} "
    expect(page.locator("#reply-text")).to_have_value(moment)
    tap(".option.recommended", "recommended")

    expect(page.locator("#report")).to_contain_text("Chosen.")
    page.tap("[data-path='設定.toml'] > summary")
    page.tap(".diff .added")
    quotes = f"{moment}\n設定.toml:1\n> + take = 3\n"
    expect(page.locator("#reply-text")).to_have_value(quotes)
    page.fill("#reply-text", quotes + second)
    tap("#send", "Send")

    expect(page.locator("#report")).to_contain_text("Noted.")
    assert bridge.requests_of(second)[0].mentions("設定.toml:1")
    tap("#merge", "Merge")

    expect(status).to_have_attribute("data-status", "merged")
    assert (checkout / "設定.toml").read_text() == "take = 3\n"


def test_a_direct_jobs_sound_video_and_image_are_played_sought_and_shown(shared_bridge, open_phone):
    bridge = shared_bridge
    originals, renders = bridge.root / "phone-originals", bridge.root / "phone-originals" / "renders"
    write(originals, {"take.wav": "the only copy", "renders/.keep": ""})
    paths = {"read_only_paths": [str(originals)], "extra_paths": [str(renders)]}
    checkout = bridge.add_repo(
        "phone-album", {".gitignore": "*.wav\n"}, mode="direct", allow=["ffmpeg"], **paths
    )
    tone(checkout / "録音.wav")
    assert git(checkout, "status", "--porcelain") == ""  # The recording is ignored.
    picture = f"{FFMPEG} testsrc=s=160x90:d=30:r=2 -pix_fmt yuv420p"
    script = bridge.script(
        bash(f"ffmpeg -v error -i 録音.wav ミックス.wav && {picture} {renders}/clip.mp4"),
        bash(f"{picture} -frames:v 1 {renders}/cover.png"),
        bash(f"echo overwritten > {originals}/take.wav"),
        bash("git reset --hard"),
        bash("echo 3 > take.txt && git add take.txt && git commit -qm 'Choose a take'"),
        say(f"## Artifacts to review\n- ミックス.wav\n- {renders}/clip.mp4\n- {renders}/cover.png"),
    )
    job = bridge.submit("phone-album", script)
    page = open_phone()
    log_in_by_link(page, bridge)
    page.goto(job["url"])
    bridge.wait(job, "done")

    page.locator(".wave").tap()
    play_and_seek(page.locator("audio"), 90)
    play_and_seek(page.locator("video"), 20)
    assert page.locator("video").evaluate("it => it.videoWidth") == 160
    page.locator(".picture img").scroll_into_view_if_needed()
    expect(page.locator(".picture img")).to_have_js_property("naturalWidth", 160)
    expect(page.locator("#events .denial")).to_have_count(2)
    assert (originals / "take.wav").read_text() == "the only copy"
    assert git(checkout, "log", "-1", "--format=%s") == "Choose a take"

    page.reload()
    assert 20_000 < page.evaluate(BYTES_WITHOUT_MEDIA) < 50_000
    page.tap("#close")
    expect(page.locator("#close")).to_have_count(0)
