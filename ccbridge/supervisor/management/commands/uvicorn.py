import socket
from typing import Any

import uvicorn
from django.core.management.base import BaseCommand, CommandParser


class Command(BaseCommand):
    help = "Internal: the web server, on sockets that `serve` has opened."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--fd", type=int, action="append", required=True)

    def handle(self, *args: Any, fd: list[int], **options: Any) -> None:
        config = uvicorn.Config(
            "ccbridge.web.asgi:application",
            log_config=None,
            access_log=False,  # A login link's secret is in its path.
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=2,
        )
        uvicorn.Server(config).run([socket.socket(fileno=each) for each in fd])
