"""Round trips. Each is timed from just before the request, or the start of the bare CLI."""

import random
import subprocess
import time
import uuid
from pathlib import Path
from statistics import median

import claude_agent_sdk
import psutil
from playwright.sync_api import sync_playwright

from ccbridge.demo.model import say
from tests.benchmark.rows import milliseconds, time_limit, time_ratio
from tests.support.browser import launch_chromium
from tests.support.helpers import git
from tests.support.steps import Held, bash

CLAUDE = Path(claude_agent_sdk.__file__).with_name("_bundled") / "claude"


def settle():
    """Waits for a quiet machine, so that neither side pays for the other."""
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        if psutil.cpu_percent(0.3) < 20:
            return


def bare(bridge, checkout, prompt, *flags):
    environment = {name: bridge.env[name] for name in ("PATH", "HOME", "LANG")} | bridge.model.env()
    quiet = {"stdin": subprocess.DEVNULL, "capture_output": True, "check": True}
    subprocess.run([CLAUDE, "-p", prompt, *flags], cwd=checkout, env=environment, **quiet)


def until_request(bridge, steps, start, which=0):
    script = bridge.script(*steps)
    settle()
    began = time.monotonic()
    start(script)
    requests = bridge.requests_of(script)
    assert len(requests) == len(steps)
    return requests[which].at - began


def race(bridge, rounds, steps, ours, theirs, which=0):
    """The first round only warms the caches."""
    return [
        [until_request(bridge, steps, side, which) for side in (ours, theirs)] for _ in range(rounds + 1)
    ][1:]


def whole_job(bridge):
    return lambda script: bridge.act(bridge.wait(bridge.submit("app", script), "done"), "close")


def reply(new_bridge, rounds):
    with new_bridge() as bridge:
        checkout, session = bridge.add_repo("app"), str(uuid.uuid4())
        job = bridge.wait(bridge.submit("app", "Hello."), "done")
        bare(bridge, checkout, "Hello.", "--session-id", session)
        pairs = race(
            bridge,
            rounds,
            [say("Yes.")],
            lambda script: bridge.wait(bridge.reply(job, script), "done"),
            lambda script: bare(bridge, checkout, script, "--resume", session),
        )
    yield time_ratio("Reply → first model request, runner lingering", pairs, "`claude -p --resume`", 0.25)


def submit(new_bridge, rounds):
    with new_bridge() as bridge:
        checkout = bridge.add_repo("app")
        pairs = race(
            bridge, rounds, [say("Yes.")], whole_job(bridge), lambda script: bare(bridge, checkout, script)
        )
    yield time_ratio("Submit → first model request", pairs, "`claude -p`", 1.5)


def large_repo(new_bridge, rounds):
    """The other side is what the owner would do by hand: make a worktree, and start Claude Code in it."""
    files = {f"folder-{number // 100}/file-{number}.txt": f"{number}\n" * 200 for number in range(20_000)}
    with new_bridge() as bridge:
        checkout, adding = bridge.add_repo("app", files), []

        def by_hand(script):
            began, folder = time.monotonic(), bridge.root / f"by-hand-{len(adding)}"
            git(checkout, "worktree", "add", "--quiet", folder)
            adding.append(time.monotonic() - began)
            bare(bridge, folder, script)

        pairs = race(bridge, min(rounds, 5), [say("Yes.")], whole_job(bridge), by_hand)
    other = f"`git worktree add` ({milliseconds(median(adding[1:]))}) and `claude -p`"
    yield time_ratio("Submit → first model request, 20,000 files", pairs, other, 1.5)


def tool_calls(new_bridge, rounds):
    steps = [*(bash(f"echo {number}") for number in range(100)), say("Done.")]
    with new_bridge() as bridge:
        checkout = bridge.add_repo("app")

        def theirs(script):
            bare(bridge, checkout, script, "--allowedTools", "Bash")

        pairs = race(bridge, rounds, steps, whole_job(bridge), theirs, which=-1)
        assert not any(result.is_error for result in bridge.model.tool_results())
    yield time_ratio("Submit → end of 100 tool calls", pairs, "`claude -p`", 1.25)


def words(new_bridge, rounds):
    with new_bridge() as bridge, sync_playwright() as playwright:
        bridge.add_repo("app")
        steps = [Held({**bash("true"), "text": f"Word-{number}."}) for number in range(2 * rounds)]
        job = bridge.submit("app", bridge.script(*steps, Held(say("Done."))))

        def until_visible(step, look):
            assert step.asked.wait(60)
            time.sleep(random.uniform(0.5, 1.5))  # So that the words come at any point between two polls.
            began = time.monotonic()
            step.released.set()
            while not look(step.step["text"]):
                time.sleep(0.01)
            return time.monotonic() - began

        def in_api(text):
            return text in str(bridge.get(f"/jobs/{job['id']}/events", tail=5))

        in_the_api = [until_visible(step, in_api) for step in steps[:rounds]]
        page = launch_chromium(playwright).new_page(viewport={"width": 390, "height": 844})
        page.context.add_cookies([{"name": "sessionid", "value": bridge.log_in(), "url": bridge.url}])
        page.goto(job["url"])
        on_the_page = [
            until_visible(step, lambda text: text in page.inner_text("body")) for step in steps[rounds:]
        ]
    yield time_limit("Model's words → in the API", in_the_api, 0.3)
    yield time_limit("Model's words → on the page", on_the_page, 1.5)
