from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.utils import timezone

from ccbridge.core.actors import OWNER
from ccbridge.core.errors import Refusal
from ccbridge.core.models import Notification
from jobs.human_queue import file_request, queue_prompt
from jobs.models import Decision
from jobs.services.decisions import answer_decision


def test_a_request_is_stored_written_and_announced(queue):
    assert queue.ask().accepted

    request = queue.request()
    assert (request.status, request.job, request.title) == ("open", queue.job, "Sign the contract")
    assert "The label needs it" in request.body and "1. Print it\n2. Post it" in request.body
    assert f"## [ ] sign: Sign the contract\n\n{request.body}\n" in queue.text
    assert Notification.objects.get().title == "A request for you: Sign the contract"
    assert not queue.job.decisions.holding().exists()


def test_one_over_the_limit_is_refused_and_kept(make_queue):
    queue = make_queue(daily_request_limit=None)
    queue.ask()

    second = queue.ask("sms", "Pass the SMS check")
    queue.ask("sms", "Pass the SMS check")

    assert not second.accepted and "daily limit of 1" in second.sentence
    assert queue.rejected.read_text().count("## sms: Pass the SMS check") == 1
    assert "daily limit of 1" in queue.rejected.read_text()
    assert "sms" not in queue.text
    assert Decision.objects.get(key="sms").status == "rejected"
    assert Notification.objects.count() == 1


def test_the_day_is_the_owners(make_queue, settings, monkeypatch):
    settings.TIME_ZONE = "Asia/Tokyo"
    queue, midnight = make_queue(daily_request_limit=1), datetime(2026, 3, 1, 15, tzinfo=UTC)
    monkeypatch.setattr(timezone, "now", lambda: midnight + timedelta(minutes=1))
    queue.ask()

    Decision.objects.update(created_at=midnight)
    assert not queue.ask("sms", "Pass the SMS check").accepted
    Decision.objects.update(created_at=midnight - timedelta(seconds=1))
    assert queue.ask("sms", "Pass the SMS check").accepted


def test_jobs_that_ask_at_once_share_one_allowance(transactional_db, make_queue, make_job):
    queue = make_queue(daily_request_limit=2)

    def ask(job):
        try:
            return file_request(job, {"title": f"Task {job.pk}", "why": "Because", "steps": "Do it"}).accepted
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(ask, [make_job(queue.repo) for _ in range(6)])) == 2
    assert (queue.text.count("## [ ]"), queue.rejected.read_text().count("## Task")) == (2, 4)


@pytest.mark.parametrize(
    "flaw",
    [{"why": ""}, {"why": " \u3000"}, {"why": None}, {"why": "N/A"}, {"steps": []}, {"steps": ["", "-"]}],
)
def test_what_is_no_real_request_uses_no_allowance(make_queue, flaw):
    queue = make_queue(daily_request_limit=1)

    refused = queue.ask(**flaw)

    assert not refused.accepted and f"needs {next(iter(flaw))}" in refused.sentence
    assert "## sign: Sign the contract" in queue.rejected.read_text()
    assert queue.ask().accepted


@pytest.mark.parametrize("arguments", [{}, None, ["x"], {"key": {}, "title": False, "why": "a", "steps": 1}])
def test_nonsense_is_refused(queue, arguments):
    assert not file_request(queue.job, arguments).accepted


def test_a_huge_request_is_refused(queue):
    assert "20,000 characters" in queue.ask(why="word " * 300_000).sentence
    assert queue.rejected.stat().st_size < 25_000


@pytest.mark.parametrize(("mark", "word"), [(" ", "already open"), ("x", "already done"), ("-", "declined")])
@pytest.mark.parametrize(("key", "title"), [("ＳＩＧＮ", "Another"), ("other", " sign  the Contract.")])
def test_a_repeat_is_refused(queue, mark, word, key, title):
    queue.ask()
    queue.edit("[ ]", f"[{mark}]")

    again = queue.ask(key, title)

    assert not again.accepted and word in again.sentence
    assert len(queue.states()) == 1


@pytest.mark.parametrize(
    "text",
    [
        "a\n## [x] sign: Sign the contract",
        "a\r＃＃［ｘ］sign: Sign the contract",
        "a\n```\n## [x] sign: Sign the contract\n```",
        "a\n## [ ] extra: Another request",
        "a\n```",
        "a\n<!--",
        "a\n# Heading\n---\nReason: none\x00\ud800",
    ],
)
def test_a_models_text_can_neither_tick_nor_add_nor_hide_an_entry(queue, text):
    queue.ask()
    assert queue.ask(f"k{text}", text, why=text, steps=text).accepted
    queue.ask("last", "The last", steps="Run\n```\n# a comment\nls\n```\n-->")

    queue.edit("[ ] last", "[x] last")

    assert [state[1:] for state in queue.states()] == [("open", ""), ("open", ""), ("answered", "")]


@pytest.mark.parametrize("key", ["done", "見送り", "reason", "a b: c", "🎵", "--", "k" * 500, "", 7])
def test_any_key_is_found_again(queue, key):
    assert queue.ask(key, "契約: 署名する (reason: 至急)").accepted
    queue.edit("[ ]", "[-] 見送り:")
    assert [state[1:] for state in queue.states()] == [("declined", "")]


@pytest.mark.parametrize(("decline", "mark"), [(False, "x"), (True, "-")])
def test_an_answer_from_the_phone_reaches_the_file(queue, decline, mark):
    queue.ask()
    text = "Posted\n## [ ] not: an entry"

    answered = answer_decision(decision_id=queue.request().pk, text=text, decline=decline, by=OWNER)
    queue.save(queue.text + "\n")

    assert f"## [{mark}] sign: Sign the contract" in queue.text and "owner: Posted" in queue.text
    assert queue.states() == [("sign", answered.status, text)]


def test_an_answer_does_not_overwrite_a_tick_that_the_sweep_has_yet_to_see(queue):
    queue.ask()
    queue.path.write_text(queue.text.replace("[ ]", "[-]"))

    with pytest.raises(Refusal, match="answered already"):
        answer_decision(decision_id=queue.request().pk, by=OWNER)
    assert queue.request().status == "declined"


def test_a_request_outlives_its_job(queue):
    queue.ask()
    queue.job.delete()
    assert answer_decision(decision_id=queue.request().pk, by=OWNER).status == "answered"


def test_the_briefing_tells_what_is_open_done_and_declined(queue):
    assert queue_prompt(queue.repo) == "" and not queue.path.exists()
    for key in ("sign", "sms", "pay"):
        queue.ask(key, f"Do {key}")
    edited = queue.text.replace("[ ] sign", "[x] sign").replace(
        "[ ] pay: Do pay", "[-] pay: Do pay — too dear"
    )
    queue.path.write_text(edited)

    told = queue_prompt(queue.repo)

    assert "- sign: Do sign (done)" in told and "- sms: Do sms (open)" in told
    assert "- pay: Do pay (declined). The owner said: too dear" in told


def test_the_briefing_of_a_long_queue_is_bounded(queue):
    entries = (f"## [{' x-'[n % 3]}] k{n}: {'長' * 500}\nReason: {'由' * 500}\n" for n in range(900))
    queue.save("".join(entries))

    told = queue_prompt(queue.repo)

    assert len(told) <= 8000 and told.count(" older") == 3
    assert all(f"- k{n}: " in told for n in (897, 898, 899))


def test_a_requests_labels_are_in_the_readers_language(queue, owner):
    queue.ask()
    for language, label in (("ja", "理由"), ("en", "Why")):
        page = owner.get("/admin/", headers={"Accept-Language": language}).text
        assert f"<strong>{label}:</strong> The label needs it" in page
