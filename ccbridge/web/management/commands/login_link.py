from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from ccbridge.core.commands import BridgeCommand
from ccbridge.core.errors import invalid
from ccbridge.settings.environment import listening_url
from ccbridge.web.login.links import LINK_MINUTES, make_login_link, qr_code


class _NotGiven(int):
    """Tells the default port from the same number typed, since the default yields to a running `serve`."""


class Command(BridgeCommand):
    help = f"Prints a link that logs you in once within {LINK_MINUTES} minutes, and its QR code."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--port",
            type=int,
            default=_NotGiven(settings.PORT),
            help="another port than that of `serve`, if CCBRIDGE_URL is not set",
        )

    def handle(self, *args: Any, port: int, **options: Any) -> str:
        if not 0 < port < 65536:
            raise invalid(f"Give --port a number from 1 to 65535, not {port}.")
        chosen = settings.BASE_URL if isinstance(port, _NotGiven) else listening_url(settings.HOST, port)
        link = make_login_link(settings.CONFIGURED_URL or chosen)
        return f"{link}\n{qr_code(link)}"
