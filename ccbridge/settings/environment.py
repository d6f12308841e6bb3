"""Reads and checks the CCBRIDGE_* variables, from the environment or the data folder's `.env`."""

import math
import os
import re
import secrets
import socket
import tempfile
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import dj_database_url
from django.core.exceptions import ImproperlyConfigured
from tzlocal import get_localzone_name

from ccbridge.core.env_file import read_env_file, read_value_file

INHERITED = "CCBRIDGE_SETTINGS_OF"

# A machine that sleeps closes no connection. The server must free its locks, and it must notice on waking.
_SERVER_TIMEOUTS = (
    "-c idle_in_transaction_session_timeout=30s"
    " -c tcp_keepalives_idle=30 -c tcp_keepalives_interval=10 -c tcp_keepalives_count=3"
)
_CLIENT_TIMEOUTS = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}


def open_data_folder() -> Path:
    folder = Path(text("CCBRIDGE_HOME", "~/.ccbridge")).expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
    except OSError as error:
        raise ImproperlyConfigured(f"Set CCBRIDGE_HOME to a folder that you can write to: {error}.") from None
    # The service's children keep its settings, whatever has been typed into the file since it started.
    if os.environ.get(INHERITED) != str(folder):
        for name, value in read_env_file(folder / ".env").items():
            os.environ.setdefault(name, value)
    return folder


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def number(name: str, default: float, least: float = 0) -> float:
    with suppress(ValueError):
        if least <= (value := float(text(name, str(default)))) < math.inf:
            return value
    raise ImproperlyConfigured(f"Set {name} to a number of at least {least}, not {text(name)!r}.")


def url(name: str) -> str:
    value = text(name).rstrip("/")
    with suppress(ValueError):
        parts = urlsplit(value)
        if not value or (parts.scheme in ("http", "https") and parts.hostname):
            return value
    raise ImproperlyConfigured(f"Set {name} to an address that starts with https:// or http://.")


def own_origin(name: str, *, apart_from: tuple[str, ...]) -> str:
    """Reads an address that has no path, and shares its origin with none of the others."""
    value = url(name)
    if value and (urlsplit(value).path or _origin(value) in map(_origin, apart_from)):
        raise ImproperlyConfigured(f"Set {name} to an address with a port or host of its own, and no path.")
    return value


def _origin(address: str) -> str:
    parts = urlsplit(address.lower())
    return f"{parts.scheme}://{parts.netloc.removesuffix(':443' if parts.scheme == 'https' else ':80')}"


def listening_url(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def time_zone() -> str:
    name = text("CCBRIDGE_TIME_ZONE") or get_localzone_name() or "UTC"
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ImproperlyConfigured(
            f"Set CCBRIDGE_TIME_ZONE to a name like Asia/Tokyo, not {name!r}."
        ) from None


def machine_name(folder: Path) -> str:
    """Returns the name that is set, or else the one of the last `serve`, or else the host's."""
    name = text("CCBRIDGE_MACHINE") or read_value_file(folder / "machine") or socket.gethostname()[:64]
    name = unicodedata.normalize("NFKC", name)
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise ImproperlyConfigured(
            f"Set CCBRIDGE_MACHINE to up to 64 letters, digits, dots and hyphens, not {name!r}."
        )
    return name


def secret_key(folder: Path) -> str:
    path = folder / "secret_key"
    if not path.exists():
        # Linked into place, so that of two first commands both read the same, whole key.
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.link(draft.name, path)
    if key := read_value_file(path):
        return key
    raise ImproperlyConfigured(f"{path} is empty; copy it again, or delete it to get a new key.")


def database(folder: Path) -> dict[str, Any]:
    if address := text("CCBRIDGE_DATABASE_URL"):
        return database_at(address)
    return _with_options({"ENGINE": "django.db.backends.sqlite3", "NAME": folder / "db.sqlite3"})


def database_at(address: str) -> dict[str, Any]:
    try:
        return _with_options(dict(dj_database_url.parse(address)))
    except ValueError:
        raise ImproperlyConfigured(
            "Set CCBRIDGE_DATABASE_URL to an address like postgres://user:password@host/name."
        ) from None


def _with_options(config: dict[str, Any]) -> dict[str, Any]:
    if config["ENGINE"].endswith("sqlite3"):
        # IMMEDIATE: a transaction that reads and then writes would otherwise fail instead of waiting.
        config["OPTIONS"] = {
            "timeout": 60,
            "transaction_mode": "IMMEDIATE",
            "init_command": "PRAGMA journal_mode=WAL;PRAGMA synchronous=NORMAL;",
        }
    elif config["ENGINE"].endswith("postgresql"):
        given = config.get("OPTIONS", {})
        server_options = f"{_SERVER_TIMEOUTS} {given.get('options', '')}".strip()
        config["OPTIONS"] = {**_CLIENT_TIMEOUTS, **given, "options": server_options}
    return config
