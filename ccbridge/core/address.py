"""`serve` may run on another port than the settings name, so it tells the commands beside it."""

from contextlib import suppress

from django.conf import settings

from ccbridge.core import locks
from ccbridge.core.paths import run_file


def record_served() -> None:
    run_file("address").write_text(settings.BASE_URL)


def adopt_served() -> None:
    """Makes this process's links lead to the running service, unless CCBRIDGE_URL says where it is."""
    if not settings.CONFIGURED_URL and locks.is_held(locks.SERVE):
        with suppress(FileNotFoundError):
            settings.BASE_URL = run_file("address").read_text() or settings.BASE_URL
