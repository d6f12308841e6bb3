"""Restoring files and takes from the job page."""

from pathlib import Path

from playwright.sync_api import expect

from tests.jobs.admin import stage
from tests.support.browser import assert_fits_a_phone
from tests.support.helpers import eventually, write
from tests.support.runs import run_shell


def play(job, command, number):
    stage.start(job)
    job.refresh_from_db()
    run_shell(job, command, number)
    stage.finish(job, stage.listing("mix.txt"))


def test_one_tap_restores_a_file_or_a_take(visit, make_repo):
    repo = make_repo(mode="direct", checkpoint_gb=1e-6, files={".gitignore": "*\n!.gitignore\n"})
    checkout, odd = Path(repo.path), "takes/<b>とても長い名前の\nテイク" + "x" * 40 + ".wav"
    write(checkout, {".env": "SECRET=1\n", odd: "take", "long.wav": "x" * 5000})
    job = stage.submit(repo)
    play(job, "echo job > .env; rm takes/*; echo one > mix.txt", 1)
    write(checkout, {"mix.txt": "the owner's mix"})
    page = visit(job.page)
    page.on("dialog", lambda dialog: dialog.accept())
    env = page.locator('.outside-file[data-path=".env"]')

    env.get_by_role("button", name="Restore").click()
    expect(env).to_contain_text("restored")
    assert (checkout / ".env").read_text() == "SECRET=1\n"
    env.get_by_text("Other versions").click()
    assert_fits_a_phone(page)
    env.get_by_role("button", name="Restore").click()
    eventually(lambda: (checkout / ".env").read_text() == "job\n")

    page.locator('.outside-file[data-path^="takes"] button').click()
    eventually((checkout / odd).exists)
    page.click("[data-restore-take]")
    expect(page.locator("[data-restore-take]")).to_have_count(0)
    assert (checkout / "mix.txt").read_text() == "one\n"

    page.get_by_text("Details, undo and delete").click()
    page.click("#revert-files")
    eventually(lambda: not (checkout / "mix.txt").exists())
    eventually(lambda: (checkout / ".env").read_text() == "SECRET=1\n")
    expect(page.locator("#unprotected")).to_contain_text("long.wav")


def test_a_long_list_comes_in_pages(owner, make_repo):
    job = stage.submit(make_repo(mode="direct"))
    play(job, "touch mix.txt $(seq -f 'take-%02g.wav' 40)", 1)
    first = owner.get(job.page).text
    rest = owner.get(stage.fragment_url("outside_files", job), {"start": 30}).text
    assert [text.count('class="outside-file"') for text in (first, rest)] == [30, 11]
