"""Serves the tools through the official SDK, over stateless Streamable HTTP."""

import asyncio
import base64
import logging
import time
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import Receive, Scope, Send

from ccbridge.core import reconnecting
from ccbridge.core.actors import Actor
from ccbridge.core.api.withholding import answer_for, refusal_for
from ccbridge.core.errors import Refusal, not_found
from ccbridge.core.text import listing, shorten
from ccbridge.web.asgi.threads import in_thread
from ccbridge.web.asgi.waiting import MAX_WAIT_SECONDS, job_poller
from ccbridge.web.mcp import (  # noqa: F401 (each registers its tools)
    app_preview_tools,
    compact,
    file_tools,
    machine_tools,
    pull_request_tools,
    reading_tools,
    repo_tools,
    writing_tools,
)
from ccbridge.web.mcp.artifact_content import ImageResult
from ccbridge.web.mcp.card import content as card
from ccbridge.web.mcp.card import page as card_page
from ccbridge.web.mcp.registry import TOOLS, Effect, Tool, Waiting
from ccbridge.web.oauth import addresses, connectors

logger = logging.getLogger(__name__)

DEADLINE_SECONDS = MAX_WAIT_SECONDS - 0.5
_SECONDS_TO_READ_A_JOB = 4
_TOO_SLOW = "This is taking long and goes on in the background; look at the result before you try again."
_CRASHED = "cc-bridge failed; the log of `serve` has the cause."


async def list_tools(context: ServerRequestContext[Any, Any], params: Any) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[_describe(name, tool) for name, tool in TOOLS.items()])


def _describe(name: str, tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=tool.effect == Effect.READS,
        destructive_hint=tool.effect in (Effect.RUNS, Effect.ENDS),
        open_world_hint=tool.effect == Effect.RUNS,
    )
    title = name.replace("_", " ").capitalize()
    return types.Tool(
        name=name,
        title=title,
        description=tool.description,
        input_schema=tool.input_schema(),
        annotations=hints,
        _meta={"ui": {"resourceUri": card_page.URI}} if tool.has_card else None,
    )


async def list_resources(context: ServerRequestContext[Any, Any], params: Any) -> types.ListResourcesResult:
    listed = types.Resource(
        uri=card_page.URI, name="job-card", mime_type=card_page.MEDIA_TYPE, _meta=card_page.metadata()
    )
    return types.ListResourcesResult(resources=[listed])


async def read_resource(
    context: ServerRequestContext[Any, Any], params: types.ReadResourceRequestParams
) -> types.ReadResourceResult:
    if params.uri != card_page.URI:
        raise MCPError(types.INVALID_PARAMS, f"The only resource is {card_page.URI}.")
    html = await in_thread(card_page.html)
    page = types.TextResourceContents(
        uri=card_page.URI, mime_type=card_page.MEDIA_TYPE, text=html, _meta=card_page.metadata()
    )
    return types.ReadResourceResult(contents=[page])


async def call_tool(
    context: ServerRequestContext[Any, Any], params: types.CallToolRequestParams
) -> types.CallToolResult:
    assert context.request is not None
    try:
        result = await _run(params.name, params.arguments or {}, context.request.auth)
    except Refusal as refusal:
        return _refused(refusal_for(context.request.auth, refusal))
    except Exception as error:
        if outage := reconnecting.outage(error):
            return _refused(outage)
        logger.exception("The tool %s failed.", params.name)
        return _refused(Refusal("server_error", _CRASHED))
    if isinstance(result, card.CardResult):
        text = types.TextContent(text=compact.dumps(result.facts))
        return types.CallToolResult(content=[text], _meta={card.KEY: result.card})
    if not isinstance(result, ImageResult):
        return types.CallToolResult(content=[types.TextContent(text=compact.dumps(result))])
    image = types.ImageContent(data=base64.b64encode(result.data).decode(), mime_type=result.media_type)
    return types.CallToolResult(content=[types.TextContent(text=compact.dumps(result.facts)), image])


async def _run(name: str, arguments: dict[str, Any], by: Actor) -> Any:
    deadline = time.monotonic() + DEADLINE_SECONDS
    if (tool := TOOLS.get(name)) is None:
        raise not_found(f"There is no tool {shorten(name, 100)!r}; list the tools again.")
    by.require(tool.scope)
    given = tool.read_arguments(arguments)
    if isinstance(given, Waiting):
        await job_poller.until_at_rest(
            given.awaited(), min(given.wait, MAX_WAIT_SECONDS - _SECONDS_TO_READ_A_JOB)
        )
    work = asyncio.ensure_future(in_thread(tool.function, given, by))
    # Not wait_for, which would cancel: a merge that has begun is left to finish.
    await asyncio.wait([work], timeout=deadline - time.monotonic())
    if not work.done():
        raise Refusal("still_working", _TOO_SLOW)
    return answer_for(by, work.result(), keep=("note", *tool.shown_without_read))


def _refused(refusal: Refusal) -> types.CallToolResult:
    unnamed = [name for name in refusal.files if name not in refusal.detail]
    lines = [shorten(refusal.detail, compact.PAGE // 2), f"code: {refusal.code}"]
    lines += [shorten(f"files: {listing(unnamed, 50)}", compact.PAGE // 2)] if unnamed else []
    return types.CallToolResult(content=[types.TextContent(text="\n".join(lines))], is_error=True)


server: Server[Any] = Server(
    "cc-bridge",
    version="1",
    instructions=files(__package__).joinpath("instructions.md").read_text("utf-8"),
    on_list_tools=list_tools,
    on_call_tool=call_tool,
    on_list_resources=list_resources,
    on_read_resource=read_resource,
    get_tool_input_schema=lambda name: None,  # No argument travels in a header.
)
server.extensions[card_page.EXTENSION] = {}


async def serve(scope: Scope, receive: Receive, send: Send) -> None:
    """Serves one request, whose caller is `scope["auth"]`.

    There is no session to keep, so each request gets its own manager.
    """
    manager = StreamableHTTPSessionManager(
        server,
        stateless=True,
        json_response=True,
        security_settings=TransportSecuritySettings(validate_host=False, allowed_origins=_origins()),
        max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
    )
    async with manager.run():
        await manager.handle_request(scope, receive, send)


def _origins() -> list[str]:
    """The Host is not checked: a tunnel may rewrite it, and a page on a rebound name has no token."""
    urls = map(urlsplit, (settings.BASE_URL, addresses.issuer(), *connectors.KNOWN_HOSTS))
    return [f"{url.scheme}://{url.netloc}" for url in urls] + ["http://localhost:*", "http://127.0.0.1:*"]
