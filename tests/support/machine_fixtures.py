import pytest
from django.utils import timezone

from ccbridge.core import locks, machines
from ccbridge.core.models import Machine


@pytest.fixture
def studio(db, settings, monkeypatch):
    """The row of a second machine that is online, though nothing runs there. This one is `laptop`."""
    settings.MACHINE = "laptop"
    monkeypatch.setattr(machines, "is_shared", lambda: True)
    monkeypatch.setattr(locks, "_advisory", lambda action, name: None)  # SQLite has no such lock.
    facts = {"slots": 3, "is_up": True, "seen_at": timezone.now(), "data_folder": "/data", "home": "/home"}
    Machine.objects.create(name="laptop", **facts)
    return Machine.objects.create(name="studio", **facts)
