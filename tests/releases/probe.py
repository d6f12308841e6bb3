"""Prints, as JSON, the signatures, flags and settings of whichever cc-bridge is on PYTHONPATH.

It runs as a script, beside released code too. Its arguments are the `module:name` words to describe.
"""

import dataclasses
import inspect
import json
import os
import runpy
import sys
from decimal import Decimal
from importlib import import_module
from unittest import mock

import django
from django.conf import settings
from django.core.management import BaseCommand, get_commands, load_command_class

# Each variable, with the setting that it fills and a value to try.
VARIABLES = {
    "CCBRIDGE_HOST": ("HOST", "127.0.0.2"),
    "CCBRIDGE_PORT": ("PORT", "8100"),
    "CCBRIDGE_PUBLIC_PORT": ("PUBLIC_PORT", "8101"),
    "CCBRIDGE_URL": ("BASE_URL", "https://phone.example"),
    "CCBRIDGE_PUBLIC_URL": ("PUBLIC_URL", "https://chat.example/mcp"),
    "CCBRIDGE_PING_URL": ("PING_URL", "https://monitor.example"),
    "CCBRIDGE_NOTIFY": ("NOTIFY_URLS", "json://one.example json://two.example"),
    "CCBRIDGE_CLAUDE_PATH": ("CLAUDE_PATH", "/opt/claude"),
    "CCBRIDGE_MAX_RUNNING": ("MAX_RUNNING", "7"),
    "CCBRIDGE_LINGER_MINUTES": ("LINGER_SECONDS", "2"),
    "CCBRIDGE_SILENCE_MINUTES": ("SILENCE_SECONDS", "3"),
}


def shown(value):
    return json.dumps(value, default=_plain).replace(str(settings.DATA_DIR), "DATA").replace('"', "'")


def _plain(value):
    """Returns a form that is the same in every process: no addresses, and sets in order."""
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    if dataclasses.is_dataclass(value):
        return getattr(value, "name", type(value).__name__)
    return str(value) if isinstance(value, os.PathLike | Decimal) else type(value).__name__


def describe(entry):
    module, name = entry.split(":")
    if module == "command":
        return _flags(name)
    found = getattr(import_module(module), name)
    if hasattr(found, "_meta"):
        return {each.name: _column(each) for each in found._meta.concrete_fields}
    return _arguments(found) if callable(found) else {}


def _column(field):
    return f"= {shown(field.default)}" if field.has_default() and not callable(field.default) else ""


def _arguments(function):
    described = {}
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        place = f"#{position}" if each.kind == each.POSITIONAL_OR_KEYWORD else each.kind.name.lower()
        is_variadic = each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        need = "required" if each.default is each.empty else f"= {shown(each.default)}"
        described[each.name] = place if is_variadic else f"{place} {need}".removeprefix("keyword_only ")
    return described


def _flags(name):
    parser = load_command_class(get_commands()[name], name).create_parser("ccbridge", name)
    djangos = BaseCommand().create_parser("ccbridge", name)._option_string_actions
    positional = [each for each in parser._actions if not each.option_strings]
    actions = {**{f"#{n}": each for n, each in enumerate(positional)}, **parser._option_string_actions}
    return {flag: _flag(each) for flag, each in actions.items() if flag not in djangos}


def _flag(action):
    need = "required" if action.required else f"= {shown(action.default)}"
    return need if action.nargs is None else f"nargs {action.nargs} {need}"


def repo_settings():
    from repos.models import Repo, RepoDefaults
    from repos.settings import settings_of

    values = dataclasses.asdict(settings_of(Repo(pk=1, name="app", path="/app"), RepoDefaults()))
    return {key: shown(value) for key, value in values.items()}


def service_settings():
    with mock.patch.dict(os.environ, {variable: value for variable, (_, value) in VARIABLES.items()}):
        changed = runpy.run_module("ccbridge.settings.base")
    return {
        variable: f"{shown(getattr(settings, name))}, or {shown(changed[name])} from {value}"
        for variable, (name, value) in VARIABLES.items()
    }


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "ccbridge.settings"
    django.setup()
    found = {entry: describe(entry) for entry in sys.argv[1:]}
    print(json.dumps({**found, "settings:repo": repo_settings(), "settings:service": service_settings()}))
