"""Takes the README's pictures from a running demo. Run it through scripts/screenshots."""

import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.bridge import free_port
from tests.support.browser import launch_chromium

PHONE = {"viewport": {"width": 390, "height": 844}, "device_scale_factor": 2, "is_mobile": True}
# Linux's system font is much wider than a phone's.
PHONE_FONT = """addEventListener("DOMContentLoaded", () => {
  document.body.style.fontFamily = "BlinkMacSystemFont, Roboto, 'Noto Sans CJK JP', system-ui";
})"""
# A palette makes a picture about a third of the size.
TO_PALETTE = "split[a][b];[a]palettegen=max_colors=96[p];[b][p]paletteuse=dither=none"


@contextmanager
def demo():
    """Yields its login link."""
    command = [sys.executable, "-u", "-m", "ccbridge", "demo", f"--port={free_port()}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(link[0] for line in process.stdout if (link := re.search(r"http\S+/login/\S+", line)))
        finally:
            process.terminate()
            process.communicate()


def save(page, file):
    page.mouse.move(0, 0)
    command = ["ffmpeg", "-v", "error", "-y", "-i", "-", "-vf", TO_PALETTE, str(file)]
    subprocess.run(command, input=page.screenshot(animations="disabled"), check=True)


def scroll_to(page, selector):
    page.locator(selector).evaluate("it => scrollBy(0, it.getBoundingClientRect().top - 10)")


def take(page, folder):
    inbox, accept = page.url, page.locator("[data-action=accept] button")
    accept.nth(1).wait_for()
    save(page, folder / "inbox.png")
    for remaining in (1, 0):
        accept.first.click()
        accept.nth(remaining).wait_for(state="detached")

    page.goto(f"{inbox}jobs/job/2/change/")
    page.wait_for_selector(".player:has(.compare-with) .wave img")
    lyrics = page.locator('.outside-file[data-path="lyrics.txt"]')
    lyrics.get_by_role("button", name="Restore").click()
    lyrics.locator(".badge.done").wait_for()
    page.click(".wave")
    page.locator("audio").evaluate("it => { it.pause(); it.currentTime = 3 }")
    page.click("[data-quote-time]")
    page.locator("#reply-text").press_sequentially("lovely here. Keep this take.")
    page.locator("#reply-text").blur()
    page.wait_for_selector("#toast", state="hidden")
    scroll_to(page, "h2:text('Files outside git')")
    save(page, folder / "listen.png")

    page.emulate_media(color_scheme="dark")
    page.goto(f"{inbox}jobs/job/1/change/")
    page.wait_for_selector("#merge")
    page.click(".file > summary")
    page.wait_for_selector(".diff .line")
    scroll_to(page, "#report article")
    save(page, folder / "merge.png")


def main(folder):
    with demo() as link, sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page(**PHONE)
        page.set_default_timeout(180_000)
        page.add_init_script(PHONE_FONT)
        page.goto(link)
        page.click("#link-form button")
        page.wait_for_selector("#inbox")
        take(page, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
