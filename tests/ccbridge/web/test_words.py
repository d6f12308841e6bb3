"""What a runner wrote reads in the page's language, with no codes, backticks or false promises."""

import ast
import json
import re
from datetime import timedelta
from threading import Event

from django.utils import timezone, translation

from ccbridge.core.language import translations_of
from ccbridge.core.phrases import gettext_noop, joined
from jobs.human_queue import file_request
from jobs.queue import holds
from jobs.queue.endings import end_run
from jobs.runner.api_errors import ending_for
from jobs.runner.event_log import EventLog
from jobs.runner.stop_hook import StopHook
from repos.policy import judge_command
from repos.secrets import Mask
from tests.jobs.admin import stage
from tests.support.catalogue import ROOT
from tests.support.helpers import write

JAPANESE = {"Accept-Language": "ja"}


def test_a_phrase_is_its_english_until_it_is_reworded():
    text = (
        joined(" ", ["100%", gettext_noop("The owner said: %(words)s") % {"words": gettext_noop("why")}])
        + "!"
    )

    assert text == "100% The owner said: why!"
    assert translations_of(text) == {"ja": "100% オーナーの回答: 理由!"}


def test_every_reason_of_the_policy_can_be_said_in_japanese(make_repo):
    rules = stage.start(stage.submit(make_repo())).workspace().rules()
    cases = (json.loads(line) for line in (ROOT / "tests/cases/commands-more.jsonl").read_text().splitlines())
    reasons = {judge_command(case["command"], rules).reason for case in cases} - {""}

    assert len(reasons) > 50
    for reason in reasons:
        prose = re.sub(r"`.*`", "", translations_of(reason).get("ja", reason))
        assert not re.search(r"[a-z]+ [a-z]+ [a-z]+", prose), reason


def test_no_verdict_is_made_of_a_plain_string():
    for file in (ROOT / "repos/policy").glob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            match node:
                case ast.Call(ast.Name("never" | "unlisted" | "opaque" | "ParseError"), [reason, *_]):
                    assert not isinstance(reason, ast.Constant | ast.JoinedStr), (file.name, node.lineno)


def test_what_was_written_in_one_language_reads_in_the_other(owner, make_repo):
    job = stage.start(stage.submit(make_repo()))
    workspace = job.workspace()
    log = EventLog(job.runs.get(), Mask(workspace.context.settings))
    log.record_refusal("1", "echo `git push`", judge_command("git push", workspace.rules()))
    write(workspace.path, {"left.txt": "x"})
    with translation.override("ja"):
        told = StopHook(job, workspace, log).reason_to_continue("Done.", Event())
        rejected = file_request(job, {"title": "Sign it"}).sentence
    end_run(log.run, ending_for("unknown", "Boom"))

    assert told.startswith("These files are not committed: left.txt. Commit them")
    assert rejected.startswith("Refused: A request needs why and steps.")
    assert "エラーが起きました：Boom" in owner.get("/admin/", headers=JAPANESE).text
    english, japanese = owner.get(job.page).text, owner.get(job.page, headers=JAPANESE).text
    for words, translated in {
        "<code>git push</code> publishes commits": "<code>git push</code> は、コミットを公開します",
        "Sent back (1 of 2). These files": "コミットされていないファイルがあります: left.txt",
        "A request needs why and steps": "依頼には理由と手順が必要です",
        "Claude Code failed: Boom": "エラーが起きました：Boom",
    }.items():
        assert (words in english, translated in english) == (True, False), words
        assert (words in japanese, translated in japanese) == (False, True), words
    assert "echo `git push`" in japanese


def test_a_hold_promises_only_a_reset_time_that_claude_gave(owner, make_repo):
    repo = make_repo()
    for until, promise in ((None, False), (timezone.now() + timedelta(hours=1), True)):
        holds.hold_queue("usage_limit", "Reached.", until=until, repo=repo)
        html = owner.get("/admin/").text
        assert ("resume by themselves" in html, "The next try" in html) == (promise, not promise)


def test_launchd_is_named_only_on_a_mac(monkeypatch):
    for platform in ("linux", "darwin"):
        monkeypatch.setattr("sys.platform", platform)
        assert ("launchd" in ending_for("authentication_failed", "No").reason) == (platform == "darwin")
