"""The buttons: each test sends the form that the page drew."""

from dataclasses import dataclass, field
from html.parser import HTMLParser

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from ccbridge.core.actors import OWNER
from jobs.human_queue import file_request
from jobs.models import Decision, Denial, Hold, Job, Push
from jobs.services import replies
from tests.jobs.admin import stage
from tests.support import helpers


@dataclass
class Form:
    attributes: dict
    fields: dict = field(default_factory=dict)
    buttons: list = field(default_factory=list)


class Page(HTMLParser):
    def __init__(self, client, path):
        super().__init__()
        self.client, self.forms, self._open = client, [], None
        self.html = client.get(path).text
        self.feed(self.html)

    def handle_starttag(self, tag, pairs):
        attributes = dict(pairs)
        if tag == "form":
            self.forms.append(Form(attributes))
            self._open = self.forms[-1]
        elif self._open and tag == "input" and attributes["type"] == "hidden":
            self._open.fields.setdefault(attributes["name"], []).append(attributes.get("value", ""))
        elif self._open and tag == "button":
            self._open.buttons.append(attributes)

    def handle_endtag(self, tag):
        if tag == "form":
            self._open = None

    def forms_for(self, name):
        return [form for form in self.forms if form.attributes.get("data-action") == name]

    def submit(self, name, nth=0, button=0, **typed):
        form = self.forms_for(name)[nth]
        pressed = form.buttons[button] if form.buttons else {}
        data = {**form.fields, **({pressed["name"]: pressed.get("value", "")} if "name" in pressed else {})}
        return self.client.post(form.attributes["action"], {**data, **typed}, headers={"HX-Request": "true"})


def status(job):
    return Job.objects.get(pk=job.pk).status


def test_a_reply_sent_twice_acts_once_and_an_edited_one_is_new(owner, repo):
    job = stage.finished(repo)
    page = Page(owner, job.page)

    for text in ("一行目\r\n二行目", "一行目\r\n二行目", "Edited"):
        photo = SimpleUploadedFile("写真 1.jpg", b"jpeg")
        assert page.submit("reply", text=text, files=photo).status_code == 204

    _, first, edited = job.messages.all()
    assert (first.text, edited.text) == ("一行目\n二行目", "Edited")
    assert [(file.name, file.file.read_bytes()) for file in first.attachments.all()] == [
        ("写真 1.jpg", b"jpeg")
    ]


def test_a_refusal_is_its_sentence_with_scripts_and_a_message_without(owner, repo):
    job = stage.finished(repo)
    page = Page(owner, job.page)

    refusal = page.submit("reply", text="あ" * 400_000)
    assert (refusal.status_code, refusal["Content-Type"]) == (413, "text/plain; charset=utf-8")
    assert "1 MB" in refusal.text

    action = page.forms_for("reply")[0].attributes["action"]
    back = owner.post(action, {"text": " "}, headers={"Referer": f"http://testserver{job.page}"}, follow=True)
    assert back.request["PATH_INFO"] == job.page
    assert "The reply is empty" in back.text


def test_an_action_needs_a_post_with_its_csrf_token(owner, repo):
    job = stage.finished(repo, files={"a.txt": "a"})
    strict = Client(enforce_csrf_checks=True)
    strict.cookies = owner.cookies

    assert owner.get(f"/admin/do/merge/{job.pk}/").status_code == 405
    assert strict.post(f"/admin/do/merge/{job.pk}/").status_code == 403
    assert Page(strict, job.page).submit("merge").status_code == 204


def test_options_answer_one_by_one_and_asking_back_keeps_them_open(owner, repo):
    job = stage.finished(repo, stage.QUESTIONS)
    Page(owner, job.page).submit("reply", text="How warm?", keep_open="on")
    stage.finish(stage.start(job), "Quite warm.")

    Page(owner, job.page).submit("answer", button=1)
    assert status(job) == "waiting_decision"
    Page(owner, job.page).submit("accept")

    assert status(job) == "queued"
    assert [decision.answer for decision in job.decisions.all()] == ["B. Dry", "B. Long"]


def test_a_stale_page_accepts_no_recommendation_that_it_did_not_show(owner, repo):
    job = stage.finished(repo, stage.QUESTIONS)
    stale = Page(owner, "/admin/")
    replies.reply(job_id=job.pk, text="Neither", by=OWNER)
    stage.finish(stage.start(job), "## Decisions needed\n1. Drop the table?\n   - Yes (recommended)\n   - No")

    assert stale.submit("accept").status_code == 409
    assert job.decisions.last().status == "open"


@pytest.mark.parametrize(
    ("button", "outcome", "allowed"),
    [(0, "answered", []), (1, "answered", ["npm audit"]), (2, "declined", [])],
)
def test_a_permission_is_given_once_remembered_or_declined(owner, repo, button, outcome, allowed):
    job = stage.ask_permission(stage.start(stage.submit(repo)), "npm audit --json", shape="npm audit")
    page = Page(owner, job.page)
    assert not page.forms_for("close")

    page.submit("answer", button=button)

    repo.refresh_from_db()
    assert (job.decisions.get().status, repo.allow, status(job)) == (outcome, allowed, "queued")


def test_a_refusal_is_lifted_and_the_job_continued_in_one_tap(owner, repo, tmp_path):
    job = stage.finished(repo)
    (samples := tmp_path.resolve() / "samples").mkdir()
    for suggestion in ({"shape": "sox"}, {"shape": "sox"}, {"folder": str(samples)}, {}):
        Denial.objects.create(job=job, command="a command", reason="No.", **suggestion)
    assert len(Page(owner, job.page).forms_for("allow")) == 2

    for _ in range(2):
        Page(owner, job.page).submit("allow")

    repo.refresh_from_db()
    assert (repo.allow, repo.read_only_paths, status(job)) == (["sox"], [str(samples)], "queued")
    assert not Page(owner, job.page).forms_for("allow")


def test_merge_sends_the_head_that_was_on_screen_and_can_be_reverted(owner, repo):
    job = stage.finished(repo, files={"a.txt": "a"})
    stale = Page(owner, job.page)
    stage.commit(job, {"unseen.txt": "b"})

    assert "not the one you reviewed" in stale.submit("merge").text
    Page(owner, job.page).submit("merge")
    assert (status(job), helpers.git(repo.path, "show", "main:unseen.txt")) == ("merged", "b")

    merged = Page(owner, job.page)
    assert not merged.forms_for("merge") + merged.forms_for("close") + merged.forms_for("cancel")
    assert "hx-confirm" in merged.forms_for("revert")[0].attributes
    merged.submit("revert")
    assert (status(job), helpers.git(repo.path, "ls-files")) == ("cancelled", "README.md")


@pytest.mark.parametrize(
    ("code", "asked"),
    [("uncommitted_changes", "Commit"), ("conflict", "Merge main"), ("check_failed", "check")],
)
def test_a_merge_that_would_be_refused_says_why_and_offers_the_next_step(owner, make_repo, code, asked):
    repo = make_repo(check_command="false" if code == "check_failed" else "")
    job = stage.finished(repo, stage.QUESTIONS, {"README.md": "The job's\n"})
    if code == "conflict":
        helpers.commit(repo.path, {"README.md": "The owner's\n"})
    elif code == "uncommitted_changes":
        helpers.write(job.workspace().path, {"left.txt": "x"})

    page = Page(owner, job.page)
    assert "disabled" in page.forms_for("merge")[0].buttons[0]
    assert f'data-blocker="{code}"' in page.html
    page.submit("reply", nth=1)

    assert asked in job.messages.last().text
    assert job.decisions.holding().count() == 2


@pytest.mark.parametrize("mode", ["direct", "worktree"])
def test_this_is_fine_stands_where_there_is_no_merge(owner, make_repo, mode):
    job = stage.finished(make_repo(mode=mode), stage.QUESTIONS)
    page = Page(owner, job.page)
    assert not page.forms_for("merge")

    page.submit("close")

    assert status(job) == "done"
    assert not Page(owner, job.page).forms_for("close")


def test_run_anyway_stop_and_try_again(owner, repo):
    job = stage.submit(repo)
    Job.objects.update(waiting_on="terminal", waiting_detail="claude (pid 7)")
    page = Page(owner, job.page)
    assert "claude (pid 7)" in page.html
    page.submit("run-anyway")
    assert Job.objects.get().run_anyway

    stage.fail(stage.start(job))
    Page(owner, job.page).submit("reply")
    assert status(job) == "queued"

    page = Page(owner, job.page)
    assert "hx-confirm" in page.forms_for("cancel")[0].attributes
    page.submit("cancel")
    assert status(job) == "cancelled"


def test_the_queue_is_paused_and_resumed_from_the_inbox(owner, repo):
    Page(owner, "/admin/").submit("pause")
    paused = Page(owner, "/admin/")
    assert 'data-hold="paused"' in paused.html
    assert not paused.forms_for("pause")

    paused.submit("resume")

    assert not Hold.objects.exists()


def test_a_failed_push_is_shown_and_retried(owner, repo):
    job = stage.finished(repo)
    Push.objects.create(repo=repo, job=job, branch="main", state="failed", error="No route to host")
    assert "No route to host" in owner.get("/admin/").text

    Page(owner, job.page).submit("retry-push")

    assert Push.objects.get().state == "due"


def test_a_request_is_answered_in_the_inbox(owner, repo):
    request = {
        "key": "sign",
        "title": "Sign the contract",
        "why": "It is yours",
        "steps": "Sign",
        "minutes": 5,
    }
    assert file_request(stage.finished(repo), request).accepted

    Page(owner, "/admin/").submit("answer", text="Signed")

    assert list(Decision.objects.values_list("status", "answer")) == [("answered", "Signed")]


def test_failures_are_dismissed_together_by_cause(owner, repo, make_job):
    def failed(cause):
        return make_job(repo, status="failed", fail_type=cause, unread=True)

    other, *_ = [failed(cause) for cause in ("setup", "timeout", "timeout", "timeout")]
    owner.get(other.page)
    page = Page(owner, "/admin/")
    assert [form.fields["cause"] for form in page.forms_for("dismiss")] == [["timeout"], ["setup"]]
    later = failed("timeout")

    page.submit("dismiss")

    assert set(Job.objects.filter(unread=True)) == {other, later}
