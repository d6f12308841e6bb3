"""One pass over these pages in a real browser, with long Japanese content.

Set SCREENSHOTS to a folder to keep a picture of each page, light and dark.
"""

import os
import wave
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from artifacts.collection import collect_artifacts, record_artifacts
from ccbridge.core.actors import OWNER
from ccbridge.core.notifications.outbox import notify
from ccbridge.core.tokens import actor_for
from ccbridge.web.login.links import make_login_link
from jobs.models import Decision, Push, Routine, Status, Usage
from jobs.services.routines import save_routine
from repos.models import Repo, RepoDefaults
from repos.services.grants import grant
from tests.support.browser import assert_fits_a_phone, browser, log_in, open_phone  # noqa: F401
from tests.support.helpers import write

TITLE = "三曲目「夜明けの高速道路」のボーカルをもう少し前に出して、サビの残響を短くしたミックスを書き出す"
HOSTILE = "<img src=x onerror=alert(1)>"
TAKE = "out/夜明けの高速道路_ボーカル前め_残響短め_mix_v2_final_really_final.wav"


def look_at(page, name):
    assert_fits_a_phone(page)
    assert page.locator("img[src=x]").count() == 0
    for scheme in ("dark", "light") if (folder := os.environ.get("SCREENSHOTS")) else ():
        page.emulate_media(color_scheme=scheme)
        page.screenshot(path=f"{folder}/{name}-{scheme}.png", full_page=True)


def tap_twice(button):
    """Returns whether the page held back each submission."""
    return button.evaluate("""button => {
      const held = [];
      button.form.addEventListener("submit", (event) => held.push(event.defaultPrevented));
      button.click();
      button.click();
      return held;
    }""")


@pytest.fixture
def page(open_phone, live_server, owner):  # noqa: F811
    page = open_phone(base_url=live_server.url)
    log_in(page, live_server.url, owner)
    return page


@pytest.fixture
def studio(transactional_db, make_repo, make_job, tmp_path):
    RepoDefaults.objects.create(allow=["sox", "uv run python scripts/*"], wall_clock_minutes=240)
    repo = make_repo("セカンドアルバム", mode="direct", files={"pyproject.toml": ""}, setup="uv sync")
    job = make_job(repo, prepared=True, title=TITLE, status=Status.WAITING_DECISION, labels={"曲": "三曲目"})
    write(repo.path, {TAKE: "", "歌詞.txt": f"{TITLE}\n{HOSTILE}\n" * 3})
    with wave.open(f"{repo.path}/{TAKE}", "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(32_000))
    for number, (status, cause) in enumerate([("failed", "timeout"), ("partial", "素材が足りない")], 1):
        run = job.runs.create(
            number=number, status=status, fail_type=cause, reason=TITLE * 3, ended_at=timezone.now()
        )
        record_artifacts(run, collect_artifacts(job.workspace(), [TAKE, "歌詞.txt", HOSTILE]))
    return SimpleNamespace(repo=repo, job=job, run=run)


def test_logging_in(open_phone, live_server):  # noqa: F811
    page, link = open_phone(base_url=live_server.url), make_login_link(live_server.url)
    page.goto(link)
    look_at(page, "link")
    tap_twice(page.get_by_role("button", name="Log in"))
    page.locator("#id_new_password1").fill("take three wins")
    page.locator("#id_new_password2").fill("take three wins")
    look_at(page, "password")
    page.get_by_role("button", name="Set password").tap()
    expect(page.get_by_text("Your password is set.")).to_be_visible()

    page.goto("/admin/password_change/")
    page.locator("#another-device").tap()
    expect(page.locator("svg.qr")).to_be_visible()
    look_at(page, "device")
    page.locator("#menu > summary").tap()
    page.locator("#log-out").tap()
    page.wait_for_url("**/admin/login/")
    page.goto(link)
    look_at(page, "used")

    page.goto("/admin/jobs/usage/")
    look_at(page, "login")
    page.get_by_label("Password").fill("take three wins")
    page.get_by_label("Password").press("Enter")
    expect(page.get_by_role("heading", name="Usage")).to_be_visible()


def test_setting_up_a_repo(page, studio, receiver):
    grant(repo=studio.repo, setting="allow", value="lame", why=f"Job 1 needed: lame {TAKE}", by=OWNER)
    Push.objects.create(repo=studio.repo, branch="main", state="failed", error="! [rejected] (fetch first)")
    Decision.objects.create(repo=studio.repo, kind="request", key="sign", title=TITLE)
    page.goto("/admin/repos/repo/")
    look_at(page, "repos")
    page.get_by_role("link", name=studio.repo.name).tap()

    page.get_by_label("Try a command").fill("ffprobe 音源/1.wav")
    page.locator("#try-command").tap()
    expect(page.locator("#verdict")).to_contain_text("it would be refused")
    look_at(page, "repo")
    page.locator("[name=presets][value=media]").check()
    page.locator("#try-command").tap()
    expect(page.locator("#verdict")).to_contain_text("Allowed")

    page.locator("#section-notifications summary").tap()
    page.locator("#send-test").tap()
    expect(page.locator("#test-outcome")).to_contain_text("Sent.")
    page.get_by_label("When a job is done").select_option("No")
    page.locator("#section-environment summary").tap()
    page.locator("#id_env").fill("サンプルレート 48000")
    page.get_by_role("button", name="Save").tap()
    expect(page.locator("#id_env_error")).to_be_visible()
    page.evaluate("document.querySelectorAll('main details').forEach(each => { each.open = true })")
    look_at(page, "repo-unfolded")
    page.locator("#id_env").fill("RATE=48000")
    page.get_by_role("button", name="Save").tap()
    expect(page.get_by_text("Saved.")).to_be_visible()
    repo = Repo.objects.get()
    assert (repo.allow, repo.env) == (["lame", "preset:media"], {"RATE": "48000"})
    assert (repo.notify_done, len(receiver.received)) == (False, 1)

    page.locator("#remove").tap()
    expect(page.locator("#open-requests")).to_contain_text(TITLE)
    look_at(page, "repo-remove")
    page.goto("/admin/repos/repodefaults/")
    look_at(page, "defaults")


def test_deciding(page, studio):
    def ask(kind, title, **fields):
        return Decision.objects.create(repo=studio.repo, job=studio.job, kind=kind, title=title, **fields)

    def answer(decision, button):
        page.goto(f"/admin/jobs/decision/{decision.pk}/change/")
        look_at(page, f"decision-{decision.kind}")
        for note in page.get_by_label("A note").all():
            note.fill("今回は見送り")
        page.get_by_role("button", name=button).tap()
        expect(page.locator("#outcome")).to_be_visible()
        decision.refresh_from_db()
        return decision.status, decision.answer

    question = ask(
        "question", f"**{TITLE}**？", body=HOSTILE, options=["テイク3", TITLE], recommended="テイク3"
    )
    permission = ask("permission", f"lame {TAKE}", call={"shape": "lame", "folder": ""})
    request = ask("request", "配信契約に署名する", key="sign", body=f"{TITLE}\n\n1. 開く\n2. 署名する")
    assert answer(question, "テイク3") == ("answered", "テイク3")
    look_at(page, "decision-answered")
    assert answer(permission, "Allow and remember") == ("answered", "")
    assert answer(request, "Decline") == ("declined", "今回は見送り")
    studio.job.refresh_from_db()
    assert (Repo.objects.get().allow, studio.job.status) == (["lame"], Status.QUEUED)
    page.goto("/admin/jobs/decision/")
    look_at(page, "decisions")


def test_making_a_token(page):
    page.goto("/admin/core/token/add/")
    page.get_by_label("Name").fill("仕事用ノートパソコンの週次レポート作成スクリプト")
    look_at(page, "token-add")
    assert tap_twice(page.get_by_role("button", name="Make the token")) == [False, True]
    secret = page.locator("#token").inner_text()
    assert actor_for(secret).scopes == {"read", "write", "merge"}
    look_at(page, "token-made")
    page.get_by_role("link", name="Done").tap()
    page.wait_for_url("**/token/")
    look_at(page, "tokens")
    page.locator("a.card-title").tap()
    expect(page.locator("#revoke")).to_be_visible()
    look_at(page, "token")


def test_the_records(page, studio, receiver):
    routine = save_routine(
        routine=Routine(name=TITLE, repo=studio.repo, brief=TITLE, cron="0 7 * * *"), by=OWNER
    )
    routine.jobs.add(studio.job)
    notify(key="one", title=f"Done: {TITLE}", page=studio.job.page)
    for day in range(0, 28, 2):
        amounts = {"input_tokens": 12_345, "cache_read_tokens": 123_456_789, "cost_usd": day * 7 % 11 + 0.3}
        at = timezone.now() - timedelta(days=day)
        Usage.objects.create(repo=studio.repo, run=studio.run, at=at, model="claude-opus-4-5", **amounts)
    take, lyrics, *_ = studio.job.artifacts.all()

    page.goto(f"/admin/artifacts/artifact/{take.pk}/change/")
    expect(page.locator("audio")).to_have_js_property("duration", 2)
    look_at(page, "artifact-audio")
    for name, url in {
        "artifact-text": f"artifacts/artifact/{lyrics.pk}/change",
        "artifacts": "artifacts/artifact",
        "routines": "jobs/routine",
        "routine": f"jobs/routine/{routine.pk}/change",
        "ledger": "jobs/run",
        "usage": "jobs/usage",
        "notifications": "core/notification",
        "connectors": "web/connector",
    }.items():
        assert page.goto(f"/admin/{url}/").ok
        page.evaluate(
            "document.querySelectorAll('#by-job, #section-options').forEach(e => { e.open = true })"
        )
        look_at(page, name)
