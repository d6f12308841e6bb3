import json
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client

from artifacts.collection import collect_artifacts


def report_files(job, *names):
    """Makes them the artifacts of the job's last Run."""
    artifacts = collect_artifacts(job.workspace(), names)
    for artifact in artifacts:
        artifact.job, artifact.run = job, job.runs.last()
        artifact.save()
    return artifacts


class Chat:
    """The official MCP client, called without `await`."""

    def __init__(self, portal, client):
        self.run, self.client = portal.call, client

    def raw(self, tool, **arguments):
        return self.run(self.client.call_tool, tool, arguments)

    def text(self, tool, **arguments):
        result = self.raw(tool, **arguments)
        assert not result.is_error, result.content
        return result.content[0].text

    def __call__(self, tool, **arguments):
        return json.loads(self.text(tool, **arguments))

    def refusal(self, tool, **arguments):
        result = self.raw(tool, **arguments)
        assert result.is_error, result.content
        return result.content[0].text

    def pages(self, tool, cursor="offset", **arguments):
        pages = [self(tool, **arguments)]
        while position := pages[-1].get(f"next_{cursor}"):
            pages.append(self(tool, **arguments, **{cursor: position}))
        return pages


@contextmanager
def open_chat(url, auth, **options):
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(f"{url}/mcp", auth=auth, **options)) as client,
    ):
        yield Chat(portal, client)
