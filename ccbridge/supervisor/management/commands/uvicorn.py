import asyncio
import socket
from typing import Any, cast

import uvicorn
from django.conf import settings
from django.core.management.base import BaseCommand, CommandParser

from ccbridge.core.lean_imports import import_with_deferred_models
from ccbridge.core.machines import answering
from jobs.preview_marks import end_all_app_previews


def _websocket_protocol(**arguments: Any) -> asyncio.Protocol:
    """Loads the WebSocket library on the first such connection, since only app previews make them."""
    from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

    return WebSocketsSansIOProtocol(**arguments)


class Command(BaseCommand):
    help = "Internal: the web server, on sockets that `serve` has opened."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--fd", type=int, action="append", required=True)

    def handle(self, *args: Any, fd: list[int], **options: Any) -> None:
        end_all_app_previews()  # A web server that crashed has left its own unwatched.
        config = uvicorn.Config(
            "ccbridge.web.asgi:application",
            log_config=None,
            access_log=False,  # A login link's secret is in its path.
            server_header=False,
            ws=cast(Any, _websocket_protocol),
            timeout_graceful_shutdown=2,
        )
        for module in ("ccbridge.web.asgi.app", settings.ROOT_URLCONF):
            import_with_deferred_models(module)  # Most of the API's schemas are seldom used.
        config.load()  # The others may call as soon as this machine is online.
        answering.start()
        uvicorn.Server(config).run([socket.socket(fileno=each) for each in fd])
