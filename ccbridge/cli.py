"""This is the `ccbridge` command, which is also `manage.py`."""

import atexit
import gc
import io
import os
import shutil
import sys
import tempfile

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class

_COMMANDS = (
    *("demo", "serve", "login_link", "add_repo", "submit", "attach", "create_token"),
    *("import_config", "export_config", "sandbox_policy", "ledger"),
    *("doctor", "install_service", "restart_service", "cleanup", "backup", "restore"),
    *("move_database", "retire_machine"),
)


def main() -> None:
    is_worker = sys.argv[1:2] in (["supervise"], ["task"])
    # Not setdefault: a shell set up for another Django project must not redirect us.
    os.environ["DJANGO_SETTINGS_MODULE"] = "ccbridge.settings.workers" if is_worker else "ccbridge.settings"
    # Imports make many objects and little garbage, so collecting often only slows the start.
    gc.set_threshold(10_000)
    if isinstance(sys.stdout, io.TextIOWrapper):  # An export must be UTF-8, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    if sys.argv[1:2] == ["demo"]:
        _use_throwaway_folder()
    try:
        import ccbridge.settings
    except ImproperlyConfigured as problem:
        sys.exit(str(problem))
    atexit.register(gc.freeze)  # Or the exit walks them all once more.
    if sys.argv[1:] in ([], ["help"], ["--help"], ["-h"]):
        print(_usage())
    elif sys.argv[1:] in (["version"], ["--version"]):
        print(f"cc-bridge {ccbridge.__version__}")
    else:
        execute_from_command_line(["ccbridge", *sys.argv[1:]])


def _usage() -> str:
    """Lists our commands alone, which Django's own help would bury among dozens of others."""
    django.setup()
    lines = (f"  {name:<17}{load_command_class(get_commands()[name], name).help}" for name in _COMMANDS)
    return "\n".join(["usage: ccbridge COMMAND [--help]", "", *lines])


def _use_throwaway_folder() -> None:
    """Moves the demo away from the owner's data, database and alerts, before the settings are read."""
    kept = ("CCBRIDGE_URL", "CCBRIDGE_HOST", "CCBRIDGE_PORT", "CCBRIDGE_TIME_ZONE", "CCBRIDGE_CLAUDE_PATH")
    for name in [name for name in os.environ if name.startswith("CCBRIDGE_") and name not in kept]:
        del os.environ[name]
    folder = tempfile.mkdtemp(prefix="ccbridge-demo-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ.update(CCBRIDGE_HOME=f"{folder}/data", CCBRIDGE_DEMO="1")
