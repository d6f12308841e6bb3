import shutil

import pytest

from tests.support.helpers import write


@pytest.fixture
def stand_in(settings, tmp_path):
    """Puts a shell script first on the service's PATH, for a fault that the real program won't produce."""
    folder = tmp_path / "bin"
    settings.SERVICE_ENVIRONMENT["PATH"] = f"{folder}:{settings.SERVICE_ENVIRONMENT['PATH']}"

    def install(name, script):
        write(folder, {name: f"#!/bin/sh\n{script}\n"})
        (folder / name).chmod(0o755)
        return folder / name

    return install


@pytest.fixture
def free_bytes(monkeypatch):
    """Sets what every disk reports as free."""
    usage = shutil.disk_usage("/")
    return lambda free: monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=free))
