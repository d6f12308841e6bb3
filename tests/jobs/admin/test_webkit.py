"""The main flows in Safari's engine, with the real service and the real Claude Code."""

from contextlib import suppress

from selenium.common.exceptions import TimeoutException
from selenium.webdriver.support.select import Select

from ccbridge.demo.model import say
from tests.support.steps import bash
from tests.support.webkit import open_webkit

REPORT = """Rendered.

## Artifacts to review
- out/mix.wav

## Decisions needed
1. Which take?
   - A. Take 3 (recommended)
   - B. Take 5"""
RENDER = "mkdir -p out && ffmpeg -v error -f lavfi -i sine=duration=100:sample_rate=8000 out/mix.wav"
AUDIO = "document.querySelector('audio')"


def plays_from_the_middle(page):
    """Taps the waveform's centre, which takes a range request."""
    page.tap(".wave")
    last = f"{AUDIO}.played.length - 1"
    with suppress(TimeoutException):
        return page.holds(
            f"{last} >= 0 && {AUDIO}.played.start({last}) > 45 && {AUDIO}.played.end({last}) > 50.5",
            seconds=10,
        )


def test_submit_listen_answer_and_merge(shared_bridge, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "localhost,127.0.0.1")
    bridge = shared_bridge
    checkout = bridge.add_repo("webkit", files={".gitignore": "out/\n"}, allow=["ffmpeg"])
    choose = bash("echo 'take = 3' > take.toml && git add take.toml && git commit -qm 'Choose take 3'")
    script = bridge.script(bash(RENDER), say(REPORT), choose, say("Chosen."))
    (score := tmp_path / "score.txt").write_text("la la")

    with open_webkit() as page:
        page.driver.get(bridge.command("login_link").stdout.splitlines()[0])
        page.tap("#link-form button")
        page.tap("#tab-new")
        Select(page.find("#id_repo")).select_by_value("webkit")
        page.find("#id_brief").send_keys(f"Finish the mix {script}")
        page.find("[name=files]").send_keys(str(score))
        page.tap("#submit")

        page.find("#status [data-status=waiting_decision]")
        assert bridge.requests_of(script)[0].mentions("score.txt")
        # A live update can move the waveform from under a tap, and GStreamer can stall after a seek.
        page.until(lambda: plays_from_the_middle(page))
        assert not page.driver.execute_script(f"return {AUDIO}.error")
        page.driver.execute_script(f"{AUDIO}.pause(); {AUDIO}.currentTime = 83.5")
        page.holds(f"!{AUDIO}.seeking")
        page.tap("[data-quote-time]")
        assert "1:23" in page.find("#reply-text").get_property("value")
        page.find("#reply-text").clear()
        page.tap(".option.recommended")

        page.shows("#report", "Chosen.")
        page.tap("[data-path='take.toml'] > summary")
        page.shows(".diff .added", "take = 3")
        page.tap("#merge")
        page.find("#status [data-status=merged]")
        assert (checkout / "take.toml").read_text() == "take = 3\n"

        page.tap("#tab-inbox")
        page.find("#inbox")
        page.driver.get(f"{bridge.url}/admin/core/notification/")
        page.until(page.find("[data-when=unsupported]").is_displayed)
        page.assert_sound()
