"""Real clients. The official one runs a job from consent to merge, with a real `serve` and Claude Code."""

import os
import re
import subprocess
from importlib.resources import files
from urllib.parse import parse_qsl, urlsplit

from anyio import to_thread
from mcp.client.oauth import BearerAuth, BrowserAuth, RegisteredClient, ServerSettings

from ccbridge.demo.model import say
from tests.ccbridge.web.api.helpers import open_chat
from tests.support.bridge import log_in
from tests.support.helpers import eventually
from tests.support.steps import bash, commit_file

QUESTION = "Added a greeting.\n\n## Decisions needed\n1. Which tone?\n   - A. Warm (recommended)\n   - B. Dry"


def submit_form(owner, url, **fields):
    page = owner.get(url)
    answer = owner.post(page.url, {**fields, "csrfmiddlewaretoken": owner.cookies["csrftoken"]})
    answer.raise_for_status()
    return answer


def oauth_for(bridge):
    """The owner adds a connector, and will give consent when the client opens the page."""
    owner = log_in(bridge.command("login_link").stdout.splitlines()[0])
    connector = {"name": "Desk", "callbacks": "http://127.0.0.1/callback"}
    listed = submit_form(owner, f"{bridge.url}/admin/web/connector/add/", **connector)
    client = RegisteredClient(
        issuer=bridge.public_url, client_id=re.search(r'id="client-1">(\w+)', listed.text)[1]
    )

    settings = ServerSettings(
        client=client, redirect_uri="http://127.0.0.1:0/callback", allow_fixed_redirect_uri=True
    )

    def consent(url):
        returned = submit_form(owner, url, allow="1", granted=["read", "write", "merge"])
        assert "code" in dict(parse_qsl(urlsplit(returned.url).query))

    return BrowserAuth(
        "Desk",
        server_settings={f"{bridge.public_url}/mcp": settings},
        open_url=lambda url: to_thread.run_sync(consent, url),
    )


def at_rest(chat, job):
    def look():
        return (now := chat("get_job", job_id=job["id"], wait=40))["status"] not in (
            "queued",
            "running",
        ) and now

    return eventually(look, 150)


def test_oauth_then_submit_wait_read_answer_and_merge(make_bridge):
    bridge = make_bridge(public=True)
    checkout = bridge.add_repo("app")
    first = bridge.script(commit_file("greeting.txt", "hello"), say(QUESTION))
    second = bridge.script(commit_file("tone.txt", "dry"), say("It is dry now."))

    with open_chat(bridge.public_url, oauth_for(bridge)) as chat:
        job = at_rest(chat, chat("submit_job", repo="app", brief=f"Add a greeting. {first}"))
        assert job["status"] == "waiting_decision", bridge.story(job)
        events = chat("get_job_events", job_id=job["id"])["items"]
        assert events[0]["by"] == "chat:Desk"
        assert any(event["kind"] == "tool_call" and "greeting.txt" in event["text"] for event in events)

        [decision] = job["decisions"]
        chat("answer_decision", decision_id=decision["id"], text=f"{decision['options'][1]} {second}")
        job = at_rest(chat, job)
        assert (job["status"], job["report"], len(job["commits"])) == ("done", "It is dry now.", 2)
        assert bridge.requests_of(second)[0].mentions("A: B. Dry")

        assert chat("merge_job", job_id=job["id"], expect_head=job["head"])["status"] == "merged"
    assert [(checkout / name).read_text() for name in ("greeting.txt", "tone.txt")] == ["hello\n", "dry\n"]
    assert "Traceback" not in bridge.logs()


def test_a_pipeline_of_three_stages_from_search_to_artifact(shared_bridge):
    bridge, name = shared_bridge, "digest"
    bridge.add_repo(name, {"articles/a.md": "Otters hold hands\n", "articles/b.md": "Taxes are due\n"})
    token = bridge.command("create_token", name).stdout.strip()

    with open_chat(bridge.url, BearerAuth(token)) as chat:
        chat("save_note", repo=name, title="Digest", text="The digest is about: Otters")
        [decided] = chat("search_repo", repo=name, q="digest is about")["items"]
        topic = decided["text"].rpartition(" ")[2]
        [source] = chat("search_repo", repo=name, q=topic, glob="articles")["items"]

        def stage(command, report, **fields):
            brief = bridge.script(bash(command), say(report))
            return chat("submit_job", repo=name, brief=brief, staged=True, labels={"digest": name}, **fields)[
                "id"
            ], brief

        collect, _ = stage(f"cp in/{source['path']} out/all.md", "Collected.", inputs=["articles/*.md"])
        pick, _ = stage(f"cp in/jobs/{collect}/all.md out/best.md", "Picked one.", depends_on=[collect])
        write, writing = stage(f"cp in/jobs/{pick}/best.md out/digest.md", "Written.", depends_on=[pick])

        active, finished = [collect, pick, write], []

        def all_finish():
            answer = chat("wait_for_jobs", job_ids=active)
            active[:] = answer["active"]
            finished.extend(answer["at_rest"])
            return not active

        eventually(all_finish, 200)
        assert finished == [collect, pick, write]
        assert chat("list_jobs", label=f"digest={name}", status="done")["count"] == 3
        assert bridge.requests_of(writing)[0].mentions("Picked one.")
        [digest] = chat("get_job", job_id=write)["artifacts"]
        assert chat("get_artifact", artifact_id=digest["id"])["text"] == "Otters hold hands\n"
        assert chat("get_usage")["total"]["output_tokens"] >= 600


def test_claude_code_connects_with_a_token(site, api, tmp_path):
    def claude(*arguments):
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(tmp_path),
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": site.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "MCP_TIMEOUT": "120000",
        }
        command = [files("claude_agent_sdk") / "_bundled/claude", "mcp", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    header = f"Authorization: Bearer {api.token}"
    claude(
        "add", "--transport", "http", "--scope", "user", "cc-bridge", f"{site.url}/mcp", "--header", header
    )
    assert re.search(r"cc-bridge: .* Connected$", claude("list"), re.MULTILINE)
