"""Stores the files that are attached to a brief or a reply."""

import os
import re
import shutil
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone
from django.utils.translation import gettext as _

from artifacts.serving import file_response, relayed_response
from ccbridge.core import machines, paths
from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal, find, invalid, not_found, too_large
from ccbridge.core.machines import calls, files
from ccbridge.core.text import storable
from jobs.models import Attachment
from jobs.models.conversation import COPIES_FOLDER

MAX_BYTES = 500 * 1024 * 1024
MAX_PER_MESSAGE = 100
_UNUSED_RETENTION = timedelta(days=7)


def save_attachment(*, file: UploadedFile, by: Actor) -> Attachment:
    by.require("write")
    if (file.size or 0) > MAX_BYTES:
        raise too_large(
            _("An attachment may be 500 MB at most; put a larger file in one of the repo's paths.")
        )
    attachment = Attachment(name=_safe_name(file.name or ""), size=file.size or 0, created_by=by.name)
    try:
        with attachment.file.open("wb") as target:
            target.writelines(file.chunks())
    except OSError as error:
        attachment.file.unlink(missing_ok=True)
        sentence = _("The attachment could not be stored (%(cause)s); check the disk and send it again.")
        raise Refusal("not_stored", sentence % {"cause": error.strerror}) from None
    attachment.file.chmod(0o400)
    attachment.save()
    return attachment


def attachment_response(request: HttpRequest, *, attachment_id: int, by: Actor) -> HttpResponseBase:
    """Serves an attachment under the same rules as an artifact, so that no script in it runs."""
    by.require("read")
    attachment = find(Attachment.objects.all(), attachment_id)
    if not (attachment.is_here or attachment.file.exists()):
        return relayed_response(request, attachment.machine, _name_of(attachment))
    try:
        return file_response(request, attachment.file.open("rb"), attachment.name, download=False)
    except FileNotFoundError:
        raise not_found(_("This attachment is no longer in the data folder.")) from None


def find_attachments(ids: Iterable[int]) -> list[Attachment]:
    if len(wanted := list(dict.fromkeys(ids))) > MAX_PER_MESSAGE:
        raise invalid(_("Send at most 100 attachments at a time."))
    found = Attachment.objects.in_bulk([pk for pk in wanted if 0 < pk < 2**63])
    if missing := [pk for pk in wanted if pk not in found]:
        raise invalid(f"There is no attachment {missing[0]}; upload the file first and use the id you get.")
    return [found[pk] for pk in wanted]


def copy_to_job(attachment: Attachment, folder: Path) -> Path:
    """Puts the file where its job may read it. Refuses if it is on a machine that cannot send it."""
    target = folder / str(attachment.pk) / attachment.name
    if not (target.exists() or attachment.is_here or attachment.file.exists()):
        files.download(attachment.machine, _name_of(attachment), attachment.file)
    if not target.exists() and attachment.file.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(attachment.file, target)
        except OSError:  # A disk without hard links.
            shutil.copy(attachment.file, target)
    return target


def send_ahead(attachments: Iterable[Attachment], machine: str) -> None:
    """After the commit, has `machine` fetch its copies, since the one that has the uploads may soon sleep."""
    if elsewhere := [each for each in attachments if machines.is_shared() and each.machine != machine]:
        transaction.on_commit(lambda: calls.send(machine, _fetch_copies, elsewhere), robust=True)


def _fetch_copies(attachments: list[Attachment]) -> None:
    for attachment in attachments:
        if not attachment.file.exists():
            files.download_now(attachment.machine, _name_of(attachment), attachment.file)


def _name_of(attachment: Attachment) -> files.FileName:
    return {"kind": "attachment", "attachment_id": attachment.pk}


def remove_unused() -> None:
    copies = {copy.name: copy for copy in (paths.data_folder() / COPIES_FOLDER).glob("?" * 32)}
    for key in copies.keys() - set(Attachment.objects.filter(key__in=copies).values_list("key", flat=True)):
        copies[key].unlink()
    unused = Attachment.objects.filter(machines.here(), messages=None, routines=None)
    for attachment in unused.filter(created_at__lt=timezone.now() - _UNUSED_RETENTION):
        attachment.file.unlink(missing_ok=True)
        attachment.delete()


def _safe_name(name: str) -> str:
    name = re.sub(r"[\x00-\x1f/\\]", "_", storable(name)).strip(". ")
    # The end holds the extension.
    return name.encode()[-200:].decode(errors="ignore") or "attachment"
