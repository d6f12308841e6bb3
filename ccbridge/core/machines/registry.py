"""Each machine has a row, which it keeps up to date while it is online."""

import secrets
import socket
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db import connection, transaction
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.crypto import salted_hmac

import ccbridge
from ccbridge.core import language, machines, paths, version
from ccbridge.core.env_file import read_value_file
from ccbridge.core.errors import Refusal, not_found
from ccbridge.core.language import gettext as _
from ccbridge.core.models import Machine
from ccbridge.core.text import storable
from ccbridge.core.tokens import digest

AWAY = "machine_away"


def exists() -> bool:
    """Says whether the database has the machines' table, which a new or older one lacks."""
    return Machine._meta.db_table in connection.introspection.table_names()


def require_welcome() -> None:
    """Refuses if this machine has another secret key than the others, or the name of one of them."""
    if not (machines.is_shared() and exists()):
        return
    name, key = machines.local(), stored_key()
    # Only these columns, since this is asked before a migration.
    rows = list(Machine.objects.in_service().with_state().only("name", "key", "place", "secret_digest"))
    others = [row for row in rows if row.key != key]
    if other := next((row for row in others if row.secret_digest != _secret_digest()), None):
        detail = _("This machine's secret key differs from that of %(name)s; copy its %(file)s here.")
        raise Refusal("wrong_key", detail % {"name": other.name, "file": "secret_key"})
    if any(row.name == name for row in others):
        detail = _(
            "Another machine is named %(name)s; set CCBRIDGE_MACHINE to a name of this one's own. "
            "If this one replaces it, first run `ccbridge retire_machine %(name)s`."
        )
        raise Refusal("name_in_use", detail % {"name": name})
    if twin := next((row for row in rows if row.key == key and row.online and row.place != place()), None):
        detail = _(
            "This data folder is a copy of that of %(name)s, which is online; start from an empty one."
        )
        raise Refusal("name_in_use", detail % {"name": twin.name})


def join() -> None:
    """Records this machine as `serve` starts. It is online from its first heartbeat."""
    require_welcome()
    name, key = machines.local(), stored_key() or secrets.token_hex(16)
    has_served = paths.run_file("version").exists()
    if key != stored_key():
        _key_file().write_text(key)
    with transaction.atomic():
        if machines.is_shared():
            former = list(Machine.objects.filter(key=key).values_list("name", flat=True))
            is_first = not Machine.objects.exists()
            take_over([*former, ""] if is_first or has_served else former)
        else:
            take_over(None)
        Machine.objects.filter(key=key).exclude(name=name).delete()
        Machine.objects.update_or_create(name=name, defaults={"key": key, **_description()})
    if not _name_file().exists() or _name_file().read_bytes() != name.encode():
        _name_file().write_bytes(name.encode())


def take_over(names: list[str] | None) -> None:
    """Makes the rows of the machines with these names, or of all machines, this one's."""
    for model in apps.get_models():
        for field in model._meta.fields:
            if isinstance(field, machines.MachineField):
                rows = model._base_manager.exclude(**{field.name: machines.local()})
                chosen = rows if names is None else rows.filter(**{f"{field.name}__in": names})
                chosen.update(**{field.name: machines.local()})
    if names is None:
        Machine.objects.exclude(name=machines.local()).delete()


def beat() -> None:
    """Says that this machine is online, and takes over the owner's language from the others."""
    own = Machine.objects.filter(name=machines.local())
    own.update(seen_at=Now(), is_up=True, retired_at=None)
    if code := own.values_list("language", flat=True).first():
        language.keep_language(code)


def note_away(name: str) -> None:
    """Counts the machine as away until its next heartbeat."""
    Machine.objects.filter(name=name).update(is_up=False)


def is_online(name: str) -> bool:
    return machines.is_local(name) or has_heartbeat(name)


def has_heartbeat(name: str) -> bool:
    return Machine.objects.online().filter(name=name).exists()


def are_several() -> bool:
    """Says whether the owner has more than one machine, and so needs to be told which is meant."""
    return machines.is_shared() and Machine.objects.count() > 1


def away_names() -> set[str]:
    """Returns the names of the other machines that are away, and not retired."""
    if not machines.is_shared():
        return set()
    rows = Machine.objects.in_service().away().exclude(name=machines.local())
    return set(rows.values_list("name", flat=True))


def shared_time_zone() -> str:
    """Returns the zone of the machine that joined first, for schedules that any machine may work out."""
    zones = (
        Machine.objects.in_service().exclude(time_zone="").order_by("pk").values_list("time_zone", flat=True)
    )
    return (machines.is_shared() and zones.first()) or timezone.get_current_timezone_name()


def require_here(name: str, what: str) -> None:
    """Refuses a command that works only in a terminal of the machine `name`."""
    if not machines.is_local(name):
        detail = _("%(what)s is on the machine %(name)s; run this command there.")
        raise Refusal("other_machine", detail % {"what": what, "name": name})


def machine_named(name: str) -> Machine:
    if machine := Machine.objects.with_state().filter(name=storable(name)).first():
        return machine
    known = ", ".join(Machine.objects.in_service().values_list("name", flat=True)) or machines.local()
    detail = _("There is no machine named %(name)s; choose one of: %(known)s.")
    raise not_found(detail % {"name": name[:100], "known": known})


def is_retired(name: str) -> bool:
    return not machines.is_local(name) and Machine.objects.filter(name=name).exclude(retired_at=None).exists()


def away(name: str) -> Refusal:
    """Returns the refusal for work that needs the disk of a machine that is not online."""
    if is_retired(name):
        detail = _("This needs the machine %(name)s, which is retired.")
    else:
        detail = _("This needs the machine %(name)s, which is away; try again when it is back.")
    return Refusal(AWAY, detail % {"name": name})


def _description() -> dict[str, object]:
    return {
        "place": place(),
        "secret_digest": _secret_digest(),
        "url": settings.CONFIGURED_MACHINE_URL or settings.BASE_URL,
        "release": ccbridge.__version__,
        "code_digest": version.on_disk(),
        "alert_targets": [digest(url) for url in settings.NOTIFY_URLS],
        "time_zone": settings.TIME_ZONE,
        "slots": settings.MAX_RUNNING,
        "data_folder": storable(str(paths.data_folder())),
        "home": storable(str(Path.home())),
        "language": Machine.objects.exclude(language="").values_list("language", flat=True).first()
        or language.owners_language(),
        "is_up": False,
        "retired_at": None,
    }


def place() -> str:
    return storable(f"{socket.gethostname()}:{paths.data_folder()}")


def _secret_digest() -> str:
    return salted_hmac("ccbridge.machines", "", algorithm="sha256").hexdigest()


def stored_key() -> str:
    """Returns what tells this machine from another of its name, or "" before its first `serve`."""
    return read_value_file(_key_file())


def _key_file() -> Path:
    return paths.data_folder() / "machine_key"


def _name_file() -> Path:
    return paths.data_folder() / "machine"
