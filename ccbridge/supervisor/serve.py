"""`serve` takes the data folder, migrates it and opens the ports, then becomes the supervisor."""

import signal
import socket
from collections.abc import Callable
from typing import BinaryIO, NoReturn

from django.conf import settings
from django.db import connection

from ccbridge.core import address, health, locks, paths, schema, spawning, version
from ccbridge.core.errors import Refusal, invalid
from ccbridge.core.machines import registry
from ccbridge.ops.backup import backup_before_migration
from ccbridge.settings.environment import listening_url
from ccbridge.supervisor.leftovers import end_service_processes
from ccbridge.web.login.links import ensure_owner, make_login_link
from jobs.services.search import update_index

Say = Callable[[str], None]


def serve(*, host: str, port: int, public_port: int, say: Say) -> NoReturn:
    """Runs until Ctrl-C or SIGTERM. Running jobs then go on, since their runners are detached."""
    lock = _take_data_folder()
    # The supervisor handles a stop, so that none cuts a migration short.
    signal.pthread_sigmask(signal.SIG_BLOCK, spawning.STOP_SIGNALS)
    end_service_processes()
    sockets = [_listen(host, each) for each in ([port, public_port] if public_port else [port])]
    _adopt_address(host, sockets[0].getsockname()[1], public_port)
    sockets.append(_listen(host, settings.PREVIEW_PORT, option="CCBRIDGE_PREVIEW_PORT"))
    _adopt_preview_address(host, sockets[-1].getsockname()[1])
    _prepare_database(say)
    version.record_served()
    address.record_served()
    health.forget_beats()
    _greet(say)
    connection.close()
    # A fresh interpreter leaves out the migrations and the pages' apps, which every fork would carry.
    descriptors = [each.fileno() for each in sockets]
    arguments = (f"--lock={lock.fileno()}", *(f"--fd={each}" for each in descriptors))
    spawning.exec_command("supervise", *arguments, keep=[lock.fileno(), *descriptors])


def _take_data_folder() -> BinaryIO:
    if lock := locks.try_lock(locks.SERVE, patience=1):
        return lock
    folder = paths.data_folder()
    raise Refusal("running", f"cc-bridge is already running on {folder}; stop it, or set CCBRIDGE_HOME.")


def _listen(host: str, port: int, option: str = "--port") -> socket.socket:
    """Binds the port here, so that a taken one is one sentence and requests wait out a web restart."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        raise invalid(f"Cannot listen on {host}:{port} ({error}); choose another with {option}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _adopt_address(host: str, port: int, public_port: int) -> None:
    settings.HOST, settings.PORT, settings.PUBLIC_PORT = host, port, public_port
    settings.BASE_URL = settings.CONFIGURED_URL or listening_url(host, port)
    settings.SERVICE_ENVIRONMENT.update(
        CCBRIDGE_MACHINE=settings.MACHINE,
        CCBRIDGE_HOST=host,
        CCBRIDGE_PORT=str(port),
        CCBRIDGE_PUBLIC_PORT=str(public_port),
    )


def _adopt_preview_address(host: str, port: int) -> None:
    settings.PREVIEW_PORT = port
    settings.PREVIEW_URL = settings.CONFIGURED_PREVIEW_URL or listening_url(host, port)
    settings.SERVICE_ENVIRONMENT.update(CCBRIDGE_PREVIEW_PORT=str(port))


def _prepare_database(say: Say) -> None:
    with locks.locked_everywhere("migrate"):
        registry.require_welcome()
        if not schema.is_new() and schema.is_behind():
            say(f"Backed up to {backup_before_migration()}; upgrading the database.")
            schema.migrate()
            update_index()  # Or the first search would wait for it.
    schema.require_current()
    with locks.locked_everywhere("join"):
        registry.join()
        ensure_owner()


def _greet(say: Say) -> None:
    say(f"cc-bridge is listening on {listening_url(settings.HOST, settings.PORT)}")
    if settings.PUBLIC_PORT:
        say(f"MCP alone, for a tunnel: {listening_url(settings.HOST, settings.PUBLIC_PORT)}/mcp")
    if settings.CONFIGURED_PREVIEW_URL:
        say(f"Previews, for {settings.PREVIEW_URL}: {listening_url(settings.HOST, settings.PREVIEW_PORT)}")
    say(f"Data and logs: {paths.data_folder()}")
    say(f"Log in (works once; `ccbridge login_link` makes another): {make_login_link()}")
