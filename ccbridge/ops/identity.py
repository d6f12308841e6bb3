"""Tells this machine from the others for backup and restore, when the schema may be behind the code."""

import shutil
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.models import Model, Q

from ccbridge.core import machines, paths, schema
from ccbridge.core.env_file import read_value_file
from ccbridge.core.errors import Refusal
from ccbridge.core.machines import registry
from ccbridge.core.models import Machine
from ccbridge.core.text import listing
from ccbridge.settings.environment import machine_name

NAME_FILE, KEY_FILE = "machine", "machine_key"


def names_by_key() -> dict[str, str]:
    """Returns the machines that have not been retired."""
    return dict(Machine.objects.in_service().values_list("key", "name")) if registry.exists() else {}


def own_name() -> str:
    """Returns the name on this machine's rows, which follows CCBRIDGE_MACHINE only at the next `serve`."""
    return names_by_key().get(registry.stored_key(), machines.local())


def other_names() -> list[str]:
    return sorted(set(names_by_key().values()) - {own_name()}) if machines.is_shared() else []


def own_rows(model: type[Model]) -> Q:
    """Matches this machine's rows, and those from before there were machines."""
    if not machines.is_shared():
        return Q()
    with connection.cursor() as cursor:
        columns = connection.introspection.get_table_description(cursor, model._meta.db_table)
    return Q(machine__in=[own_name(), ""]) if any(each.name == "machine" for each in columns) else Q()


def save(folder: Path) -> None:
    """Writes this machine's name and key, unless the database is of a release that would refuse them."""
    if registry.exists():
        (folder / NAME_FILE).write_bytes(own_name().encode())
        if registry.stored_key():
            shutil.copyfile(paths.data_folder() / KEY_FILE, folder / KEY_FILE)


def require_others_stopped() -> None:
    if not (machines.is_shared() and registry.exists()):
        return
    online = Machine.objects.online().exclude(key=registry.stored_key(), place=registry.place())
    if names := list(online.values_list("name", flat=True)):
        detail = (
            f"Other machines are using the database ({listing(names)}); stop cc-bridge there, then restore."
        )
        raise Refusal("running", detail)


def is_from_another_machine(backup: Path, keys_before: set[str]) -> bool:
    """Tells a backup of a machine that works beside this one from that of one that this one replaces."""
    own, theirs = registry.stored_key(), read_value_file(backup / KEY_FILE)
    return machines.is_shared() and own != theirs and (own in names_by_key() or {own, theirs} <= keys_before)


def take_place_of(name: str) -> None:
    """Gives this machine the rows of the one whose files it has been given, if it goes by another name."""
    settings.MACHINE = machine_name(paths.data_folder())
    if not schema.is_behind() and not Machine.objects.filter(name=machines.local()).exists():
        registry.take_over([name])
        Machine.objects.filter(name=name).update(name=machines.local())
