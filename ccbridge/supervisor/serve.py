"""Starting and stopping the service."""

import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings
from django.db import connection

from ccbridge.core import locks, paths, schema, version
from ccbridge.core.errors import Refusal, invalid
from ccbridge.ops.backup import backup_before_migration
from ccbridge.settings.environment import listening_url
from ccbridge.supervisor.children import Children, end_leftovers
from ccbridge.supervisor.sweep import Sweep
from ccbridge.web.login.links import ensure_owner, make_login_link
from jobs import wakeups
from jobs.queue import health

Say = Callable[[str], None]


def serve(*, host: str, port: int, public_port: int, say: Say) -> None:
    """Returns after Ctrl-C or SIGTERM. Running jobs go on: their runners are not our children."""
    with _only_service(), ExitStack() as stack:
        stopping = _stop_on_signal()
        end_leftovers()
        ports = [port, public_port] if public_port else [port]
        sockets = [stack.enter_context(_listen(host, each)) for each in ports]
        _adopt_address(host, sockets[0].getsockname()[1], public_port)
        _prepare_database(say)
        version.record_served()
        health.forget_beats()
        children = stack.enter_context(Children(sockets))
        threading.Thread(target=Sweep(children).repeat, args=[stopping], daemon=True).start()
        _greet(say)
        connection.close()
        while not stopping.wait(0.5):
            children.revive()
        say("Stopping. Jobs that are running go on.")


@contextmanager
def _only_service() -> Iterator[None]:
    if not (lock := locks.try_lock(locks.SERVE, patience=1)):
        folder = paths.data_folder()
        raise Refusal("running", f"cc-bridge is already running on {folder}; stop it, or set CCBRIDGE_HOME.")
    with lock:
        yield
    # The spare runner leaves when it finds that lock free.
    deadline = time.monotonic() + 3
    while locks.is_held(wakeups.SPARE) and time.monotonic() < deadline:
        wakeups.ring(wakeups.SPARE)
        time.sleep(0.05)


def _stop_on_signal() -> threading.Event:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            # From a thread: the handler may interrupt `wait` while that holds the event's lock.
            signal.signal(number, lambda *_: threading.Thread(target=stopping.set).start())
    return stopping


def _listen(host: str, port: int) -> socket.socket:
    """Bound here, so that a taken port is one sentence, and requests wait while the web server restarts."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        raise invalid(f"Cannot listen on {host}:{port} ({error}); choose another with --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _adopt_address(host: str, port: int, public_port: int) -> None:
    settings.HOST, settings.PORT, settings.PUBLIC_PORT = host, port, public_port
    settings.BASE_URL = settings.CONFIGURED_URL or listening_url(host, port)
    settings.SERVICE_ENVIRONMENT.update(
        CCBRIDGE_HOST=host, CCBRIDGE_PORT=str(port), CCBRIDGE_PUBLIC_PORT=str(public_port)
    )


def _prepare_database(say: Say) -> None:
    with locks.locked("migrate"):
        if not schema.is_new() and schema.is_behind():
            say(f"Backed up to {backup_before_migration()}; upgrading the database.")
            schema.migrate()
    schema.require_current()
    ensure_owner()


def _greet(say: Say) -> None:
    say(f"cc-bridge is listening on {listening_url(settings.HOST, settings.PORT)}")
    if settings.PUBLIC_PORT:
        say(f"MCP alone, for a tunnel: {listening_url(settings.HOST, settings.PUBLIC_PORT)}/mcp")
    say(f"Data and logs: {paths.data_folder()}")
    say(f"Log in (works once; `ccbridge login_link` makes another): {make_login_link()}")
