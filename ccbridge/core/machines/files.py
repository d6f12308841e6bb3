"""File bytes travel between machines by HTTP, under a signature that is good for one file and two minutes."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.core import signing

from ccbridge.core import machines
from ccbridge.core.atomic_files import replacing_by_path
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.machines import calls, registry

if TYPE_CHECKING:
    from requests import Response

PATH = "machines/file/"
MODE_HEADER = "X-File-Mode"
CHUNK_BYTES = 1024 * 1024
LINK_SECONDS = 120
_SALT = "ccbridge.machines.files"
_CONNECT_SECONDS, _SILENCE_SECONDS = 4, 10

FileName = Mapping[str, Any]
"""Names a file by its `kind` and by the ids of its rows. A path on a disk is never a name."""


def sign(machine: str, file: FileName) -> str:
    return signing.dumps(dict(file), salt=f"{_SALT}:{machine}")


def read_signature(token: str) -> dict[str, Any]:
    """Returns the file that a token for this machine names."""
    try:
        return signing.loads(token, salt=f"{_SALT}:{machines.local()}", max_age=LINK_SECONDS)
    except signing.BadSignature:
        detail = _("The link to the file is wrong or too old; check that the machines' clocks agree.")
        raise Refusal("forbidden", detail, status=403) from None


def fetch(machine: str, file: FileName, method: str = "GET", headers: Mapping[str, str] = {}) -> "Response":
    """Returns the machine's answer with its body unread. The caller closes it."""
    import requests  # One machine on its own never needs it.

    row = registry.machine_named(machine)
    if not row.online:
        raise registry.away(machine)
    with suppress(requests.RequestException, KeyError, TypeError), requests.Session() as session:
        session.trust_env = False
        response = session.request(
            method,
            f"{row.url}/{PATH}{sign(machine, file)}",
            headers={**headers, "Accept-Encoding": "identity"},
            stream=True,
            allow_redirects=False,
            timeout=(_CONNECT_SECONDS, _SILENCE_SECONDS),
        )
        if response.status_code in (200, 206, 304, 412, 416) or method == "HEAD":
            return response
        with response:
            error = response.json()
        raise Refusal(error["code"], error["detail"], status=response.status_code)
    raise _unreachable(machine, row.url)


def download(machine: str, file: FileName, target: Path) -> None:
    """Copies the file to `target`, whole or not at all, through our web server: a fork must not use HTTP."""
    calls.call(machines.local(), download_now, machine, file, target)


def download_now(machine: str, file: FileName, target: Path) -> None:
    """Copies the file from this process. A machine that does not answer is away until its next heartbeat."""
    try:
        _download(machine, file, target)
    except Refusal as refusal:
        if refusal.code == registry.AWAY:  # Or a job would use up its tries before that is noticed.
            registry.note_away(machine)
        raise


def _download(machine: str, file: FileName, target: Path) -> None:
    from urllib3.exceptions import HTTPError

    with fetch(machine, file) as response:
        try:
            with replacing_by_path(target) as draft, draft.open("wb") as copy:
                shutil.copyfileobj(response.raw, copy, CHUNK_BYTES)
            target.chmod(0o444 | int(response.headers.get(MODE_HEADER, "0")) & 0o111)
        except HTTPError:
            raise registry.away(machine) from None
        except OSError as error:
            detail = _("A file from %(name)s could not be stored (%(cause)s); check the disk.")
            raise Refusal("not_stored", detail % {"name": machine, "cause": error.strerror}) from None


def _unreachable(machine: str, url: str) -> Refusal:
    detail = _("The machine %(name)s does not answer at %(url)s; check CCBRIDGE_MACHINE_URL there.")
    return Refusal(registry.AWAY, detail % {"name": machine, "url": url})
