"""The same service on SQLite and on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from ccbridge.demo.model import say
from tests.support.postgres import postgres_server
from tests.support.steps import bash, commit_file


@pytest.fixture(params=["sqlite", "postgres"])
def either_bridge(request):
    with ExitStack() as stack:
        if request.param == "sqlite":
            yield request.getfixturevalue("shared_bridge")
            return
        url = stack.enter_context(postgres_server())
        bridge = request.getfixturevalue("make_bridge")(env={"CCBRIDGE_DATABASE_URL": url})
        yield bridge
        bridge.stop()


def test_racing_jobs_with_unstorable_text(either_bridge, name):
    bridge = either_bridge
    bridge.add_repo(name, {"odd.bin": b"a\0b\xed\xa0\x80c"}, mode="direct")

    def submit(number):
        odd = bash("cat odd.bin"), bash("nothing \ud800 \0"), commit_file(f"{number}.txt")
        return bridge.submit(name, bridge.script(*odd, say("## Decisions needed\n1. Keep \0 and \udfff?")))

    with ThreadPoolExecutor(3) as pool:
        jobs = [bridge.wait(job, "waiting_decision") for job in list(pool.map(submit, range(3)))]

    assert [len(job["commits"]) for job in jobs] == [1, 1, 1]
    assert jobs[0]["decisions"][0]["title"] == "Keep \ufffd and \ufffd?"
    assert bridge.events(jobs[0], "tool_result")[0]["text"].endswith("c")
    bridge.wait(bridge.reply(jobs[0], f"Yes \0 {bridge.script(say('Kept.'))}"), "done")
