"""What only a browser can show: typing, scrolling and playing while the page updates."""

import pytest
from playwright.sync_api import expect

from artifacts.previews import make_previews
from ccbridge.core.actors import OWNER
from jobs import lifecycle
from jobs.admin import job_log
from jobs.models import Event
from jobs.services import replies
from tests.jobs.admin import scenes, stage
from tests.support.browser import assert_fits_a_phone
from tests.support.helpers import eventually

DRAFT = "書きかけの返信"


def seqs(page):
    return page.eval_on_selector_all("[data-seq]", "events => events.map(each => +each.dataset.seq)")


def until(locator, condition):
    """Polled from here, since the page's CSP forbids the `eval` of wait_for_function."""
    eventually(lambda: locator.evaluate(f"it => {condition}"), what=condition)


def note_posts(page):
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    return posts


def after_a_poll(page):
    with page.expect_response(lambda response: "/live/" in response.url):
        pass


def test_p1_enter_sends_nothing(visit, repo, live_server):
    job = stage.finished(repo, stage.QUESTIONS)
    page = visit("/admin/jobs/job/add/")
    posts, ime = note_posts(page), page.context.new_cdp_session(page)

    def compose_and_press_enter(selector):
        page.locator(selector).first.focus()
        ime.send("Input.imeSetComposition", {"text": "にほん", "selectionStart": 3, "selectionEnd": 3})
        page.keyboard.press("Enter")
        ime.send("Input.insertText", {"text": "日本"})
        page.keyboard.press("Enter")

    page.click("#options summary")
    for name in ("brief", "title", "model", "depends_on", "labels"):
        compose_and_press_enter(f"#id_{name}")
    page.press("#id_plan_first", "Enter")
    assert "日本" in page.input_value("#id_title")

    page.goto(live_server.url + job.page)
    page.locator(".own-answer summary").first.click()
    for selector in ("#reply-text", ".own-answer textarea"):
        compose_and_press_enter(selector)
    page.press("[name=keep_open]", "Enter")
    after_a_poll(page)
    assert posts == []

    page.goto(live_server.url + "/admin/jobs/job/")
    sent = page.locator("#searchbar").evaluate("""box => {
        box.dispatchEvent(new CompositionEvent("compositionend", {bubbles: true}));
        const enter = new KeyboardEvent("keydown", {key: "Enter", bubbles: true, cancelable: true});
        return box.dispatchEvent(enter);
    }""")
    assert not sent


def test_p2_it_catches_up_after_being_offline_and_keeps_the_draft(visit, repo):
    job = stage.start(stage.submit(repo))

    def log_up_to(last):
        for seq in range(lifecycle.get_job(job.pk).last_seq + 1, last + 1):
            lifecycle.log(job.pk, "tool_call" if seq % 10 else "agent", f"step {seq}", tool="Read")

    log_up_to(8)
    page = visit(job.page)
    log_up_to(10)
    expect(page.locator("[data-seq='10']")).to_be_visible()
    page.fill("#reply-text", DRAFT)

    page.context.set_offline(True)
    expect(page.locator("#offline")).to_be_visible()
    page.click("#send")
    expect(page.locator("#reply [data-error]")).to_contain_text("No answer")
    log_up_to(48)
    stage.finish(job, stage.QUESTIONS)
    page.context.set_offline(False)

    expect(page.locator("[data-decision]")).to_have_count(2)
    expect(page.locator("#offline")).to_be_hidden()
    assert seqs(page) == list(range(1, 51))
    summaries = page.locator(".tool-run > summary").all_inner_texts()
    assert summaries == ["Read ×6", "Read ×9", "Read ×9", "Read ×9", "Read ×8"]
    assert page.input_value("#reply-text") == DRAFT

    page.reload()
    assert page.input_value("#reply-text") == DRAFT
    page.dblclick("#send")
    expect(page.locator("[data-undelivered]")).to_contain_text(DRAFT)
    page.reload()
    assert page.input_value("#reply-text") == ""
    assert job.messages.filter(text=DRAFT).count() == 1


def test_a_reply_whose_answer_was_lost_is_not_doubled_even_after_a_reload(visit, repo):
    job = stage.finished(repo)
    page = visit(job.page)
    page.route("**/do/reply/**", lambda route: (route.fetch(), route.abort()), times=1)
    page.fill("#reply-text", DRAFT)
    page.click("#send")
    expect(page.locator("#reply [data-error]")).to_be_visible()

    page.reload()
    page.click("#send")

    expect(page.locator("#reply-text")).to_have_value("")
    assert job.messages.filter(text=DRAFT).count() == 1


def test_what_is_added_during_an_upload_is_kept(visit, repo):
    job = stage.finished(repo)
    page, under_way = visit(job.page), []
    page.route("**/do/reply/**", lambda route: under_way.append(route), times=1)

    def write(text, name):
        page.locator("#reply-text").press_sequentially(text)
        page.set_input_files("[name=files]", {"name": name, "mimeType": "image/png", "buffer": b"png"})

    write("One", "first.png")
    with page.expect_request("**/do/reply/**"):
        page.click("#send")
    page.press("#reply-text", "End")
    write(" two", "second.png")
    under_way[0].continue_()

    expect(page.locator("#reply-text")).to_have_value("two")
    expect(page.locator(".chosen span")).to_have_text(["second.png"])
    assert [file.name for file in job.messages.get(text="One").attachments.all()] == ["first.png"]


def test_p3_text_stays_text(visit, make_repo, live_server):
    markup = "<img src=x onerror=window.ran=1> [a](javascript:window.ran=1) <a href=javascript:window.ran=1>"
    name = "<img src=x onerror=window.ran=1> javascript:ran.py"
    job = stage.start(stage.submit(make_repo(), markup, title=markup))
    stage.commit(job, {name: f"{markup}\n"}, markup)
    stage.use_tool(job, markup, markup, markup)
    question = f"## Decisions needed\n1. {markup}?\n   - {markup} (recommended)\n   - B"
    stage.finish(job, f"{markup} ![i]({live_server.url}/x)\n\n{stage.listing(f'`{name}`')}\n{question}")
    page = visit(job.page)
    fetched = []
    page.on("request", lambda request: fetched.append(request.url.removeprefix(live_server.url)))

    for address in ("/admin/", "/admin/jobs/job/", job.page):
        policy = page.goto(live_server.url + address).headers["content-security-policy"]
        page.eval_on_selector_all("main details", "folds => folds.forEach(fold => fold.open = true)")
        if address == job.page:
            expect(page.locator(".diff .added")).to_have_text(markup)
            expect(page.locator(".player pre")).to_have_text(markup)
        assert "<img src=x onerror" in page.inner_text("main")
        assert page.locator("main img, [onerror], a[href^=javascript]").count() == 0
        assert page.evaluate("window.ran") is None
        assert "default-src 'self'" in policy
        assert "unsafe" not in policy
    assert [url for url in fetched if not url.startswith(("/admin/", "/static/")) or url.endswith("/x")] == []


def test_updates_leave_typing_and_scrolling_alone(visit, repo):
    job = stage.start(stage.submit(repo))
    for number in range(job_log.TAIL + 5):
        lifecycle.log(job.pk, "agent", f"Paragraph {number}")
    page = visit(job.page)
    # As in Safari, which has no scroll anchoring.
    page.evaluate("document.documentElement.style.overflowAnchor = 'none'")
    box, reply = page.locator("#log-box"), page.locator("#reply-text")
    until(box, "it.scrollTop > 0")

    page.click("#earlier")
    expect(page.locator("#earlier")).to_be_hidden()
    reading_at = box.evaluate("it => it.scrollTop")
    lifecycle.log(job.pk, "agent", "The latest")
    expect(box).to_contain_text("The latest")
    assert box.evaluate("it => it.scrollTop") == reading_at
    assert seqs(page) == list(range(1, lifecycle.get_job(job.pk).last_seq + 1))

    reply.fill(DRAFT)
    top = reply.bounding_box()["y"]
    stage.finish(job, "A long report.\n\n" * 60 + stage.QUESTIONS)
    expect(page.locator("[data-decision]")).to_have_count(2)
    expect(reply).to_be_focused()
    assert reply.bounding_box()["y"] == pytest.approx(top, abs=2)

    page.locator(".own-answer summary").first.click()
    page.locator(".own-answer textarea").first.fill("Warmer still")
    page.click("#accept-all")
    expect(reply).to_have_value(f"{DRAFT}\nWarmer still")


def test_a_long_run_of_tool_calls_stays_one_line(visit, repo, make_job):
    job = make_job(repo, status="done")

    def log_up_to(last):
        numbers = range(job.last_seq + 1, last + 1)
        calls = (Event(job=job, seq=n, kind="tool_call", text="ls", data={"tool": "Bash"}) for n in numbers)
        Event.objects.bulk_create(calls)
        job.last_seq = last
        job.save(update_fields=["last_seq"])

    log_up_to(70)
    page = visit(job.page)
    line = page.locator(".tool-run > summary")
    page.click("#earlier")
    expect(line).to_have_text("Bash ×70")
    log_up_to(80)
    expect(line).to_have_text("Bash ×80")

    log_up_to(700)
    expect(line).to_have_text("Bash ×60")
    page.click("#earlier")
    expect(line).to_have_text("Bash ×120")
    assert seqs(page) == list(range(581, 701))


def test_the_inbox_updates_itself_until_the_login_ends(visit, repo, owner):
    page = visit("/admin/")
    job = stage.finished(repo, stage.QUESTIONS)

    page.tap("[data-action=accept] button")

    expect(page.locator(f"#queued a[href='{job.page}']")).to_be_visible()
    owner.logout()
    page.wait_for_url("**/login/**")


def test_listening_comparing_and_noting_a_moment(visit, make_repo):
    job = stage.start(stage.submit(make_repo(mode="direct")))

    def render(hertz):
        stage.tone(job.workspace().path / "mix_v2.wav", seconds=600, hertz=hertz)
        stage.finish(job, stage.listing("mix_v2.wav"))

    render(330)
    page = visit(job.page)
    page.click("h1")  # Sound needs a tap first.
    first = page.locator("audio").element_handle()
    first.evaluate("it => it.play()")
    make_previews()
    expect(page.locator(".wave img")).to_be_visible()
    stage.start(replies.reply(job_id=job.pk, text="Higher", by=OWNER))
    render(440)
    make_previews()
    expect(page.locator(".wave img")).to_have_count(2)
    assert first.evaluate("it => it.isConnected && !it.paused && it.currentTime > 0")

    old, new = job.artifacts.all()
    player = page.locator(f"#player-{new.pk}")
    audio = player.locator("audio")
    player.locator(".wave").click()
    until(audio, "!it.paused && it.currentTime > 295")
    assert first.evaluate("it => it.paused")

    player.locator("[data-side=b]").click()
    until(audio, f"it.currentSrc.endsWith('/{old.pk}/') && it.readyState > 2 && !it.paused")
    assert 295 < audio.evaluate("it => it.currentTime") < 450
    audio.evaluate("it => { it.pause(); it.currentTime = 83.4 }")
    player.locator("[data-quote-time]").click()
    player.locator("[data-side=a]").click()
    player.locator("[data-quote-time]").click()
    assert page.input_value("#reply-text") == "mix_v2.wav 1:23 (turn 1) \nmix_v2.wav 1:23 (turn 2) "


def test_accepting_takes_one_tap_merging_one_and_undoing_asks_first(visit, repo):
    job = stage.finished(repo, stage.QUESTIONS, {"a.txt": "a"})
    page = visit(job.page)
    status = page.locator("#status [data-status]")

    page.tap("#accept-all")
    expect(status).to_have_attribute("data-status", "queued")

    page.once("dialog", lambda dialog: dialog.dismiss())
    page.tap("#cancel")
    after_a_poll(page)
    stage.finish(stage.start(job))
    expect(page.locator("#merge")).to_be_enabled()
    stage.commit(job, {"unseen.txt": "b"})
    page.tap("#merge")
    expect(page.locator("#toast.error")).to_contain_text("not the one you reviewed")
    expect(page.locator("[data-path='unseen.txt']")).to_be_visible()

    page.tap("#merge")
    expect(status).to_have_attribute("data-status", "merged")

    page.tap("#details summary")
    page.once("dialog", lambda dialog: dialog.accept())
    page.tap("#revert")
    expect(status).to_have_attribute("data-status", "cancelled")


def test_every_page_fits_a_phone(visit, make_repo, live_server):
    day = scenes.a_day(make_repo)
    scenes.hold_the_queue()
    page = visit("/admin/jobs/job/add/", language="ja")
    lists = ["/admin/jobs/job/add/", "/admin/", "/admin/jobs/job/", f"/admin/jobs/job/{day.code.pk}/delete/"]

    for address in [*lists, *(job.page for job in vars(day).values())]:
        page.emulate_media(color_scheme="light")
        page.goto(live_server.url + address)
        page.eval_on_selector_all("main details", "folds => folds.forEach(fold => fold.open = true)")
        expect(page.locator("[data-lazy][open] > div:empty")).to_have_count(0)
        assert_fits_a_phone(page)
        if address in ("/admin/", day.mix.page, day.code.page):
            page.emulate_media(color_scheme="dark")
            assert_fits_a_phone(page)
