"""Names the files and folders in the data folder."""

from pathlib import Path

from django.conf import settings


def data_folder() -> Path:
    return settings.DATA_DIR


def folder(*parts: str) -> Path:
    """Returns a folder in the data folder, and creates it on first use."""
    path = data_folder().joinpath(*parts)
    path.mkdir(parents=True, exist_ok=True)
    return path


def run_file(name: str) -> Path:
    """Returns the path of a lock, pipe or record of the running service. None of them needs a backup."""
    return folder("run") / name


def log_file(name: str) -> Path:
    return folder("logs") / f"{name}.log"


def claude_env() -> Path:
    return data_folder() / "claude.env"
