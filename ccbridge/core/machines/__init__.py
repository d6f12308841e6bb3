"""Several machines may share one PostgreSQL. On SQLite there is one, and every row is its own."""

from typing import Any

from django.conf import settings
from django.db import connection, models


def local() -> str:
    """Returns the name of this machine."""
    return settings.MACHINE


def is_shared() -> bool:
    """Says whether other machines could be using the database."""
    return connection.vendor == "postgresql"


def is_local(name: str) -> bool:
    return name == local() or not is_shared()


def are_same(one: str, other: str) -> bool:
    return one == other or not is_shared()


def here(field: str = "machine") -> models.Q:
    """Matches the rows whose `field` names this machine."""
    return models.Q(**{field: local()}) if is_shared() else models.Q()


class MachineField(models.CharField):
    """Holds a machine's name, and follows it when it is renamed. Rows of release 0.1 have none yet."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        fixed = {"max_length": 64, "default": local, "db_default": "", "blank": True}
        super().__init__(*args, **{**kwargs, **fixed})
