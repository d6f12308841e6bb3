"""Released names, commands, routes, tools and settings keep working."""

import dataclasses
import inspect
from importlib import import_module

import pytest
from django.core.management import get_commands, load_command_class

from tests.releases import interface
from tests.releases.history import RELEASED, RELEASES, listed
from tests.support.commands import Installation

IMPORTS = {
    "import": "import {module}; {module}.{name}",
    "from-package": "from {package} import {last}; {last}.{name}",
    "from-module": "from {module} import {name}",
    "importlib": "import importlib; importlib.import_module('{module}').{name}",
}
SET_UP_DJANGO = "import django; django.setup()"


def words_taken_by(entry):
    module, name = entry.split(":")
    if module == "command":
        parser = load_command_class(get_commands()[name], name).create_parser("ccbridge", name)
        return set(parser._option_string_actions)
    found = getattr(import_module(module), name)
    if hasattr(found, "_meta"):
        return {field.name for field in found._meta.get_fields()}
    if dataclasses.is_dataclass(found) and isinstance(found, type):
        return {field.name for field in dataclasses.fields(found)}
    return set(inspect.signature(found).parameters) if callable(found) else set()


def import_statements(style, prefixes=("",)):
    entries = [entry.split(":") for release in RELEASES for entry in listed(release)]
    for module, name in entries:
        if module != "command" and module.startswith(prefixes):
            package, _, last = module.rpartition(".")
            yield IMPORTS[style].format(module=module, name=name, package=package, last=last)


@pytest.mark.parametrize("release", RELEASES)
def test_every_name_keeps_its_arguments_or_fields_and_every_command_its_flags(release):
    missing = {entry: set(words) - words_taken_by(entry) for entry, words in listed(release).items()}

    assert missing
    assert {entry: words for entry, words in missing.items() if words} == {}


@pytest.mark.parametrize("style", IMPORTS)
def test_every_name_imports_in_a_fresh_process(style, tmp_path):
    installation = Installation(tmp_path, DJANGO_SETTINGS_MODULE="ccbridge.settings")

    done = installation.python("-c", "\n".join([SET_UP_DJANGO, *import_statements(style)]))

    assert (done.returncode, done.stderr) == (0, ""), done.stderr


@pytest.mark.parametrize("module", ["repos.policy", "jobs.reports"])
def test_the_policy_and_the_report_reader_import_without_django(module, tmp_path):
    statements = [*import_statements("from-module", (module,)), "import sys; print('django' in sys.modules)"]

    done = Installation(tmp_path).python("-c", "\n".join(statements))

    assert len(statements) > 1
    assert (done.stdout, done.stderr) == ("False\n", "")


@pytest.mark.parametrize("file", sorted(RELEASED.glob("*.json")), ids=lambda file: file.stem)
def test_routes_tools_settings_and_defaults_are_as_released(file, shared_bridge):
    today = interface.of_code(shared_bridge, listed(file.stem))
    today |= interface.of_rest(shared_bridge) | interface.of_mcp(shared_bridge)

    assert interface.breaches(interface.load(file), today) == []


@pytest.mark.parametrize(
    ("today", "is_breach"),
    [
        ({"f": {"a": "#0 required", "b": "= 1", "c": "= 2"}, "g": {"a": "required"}}, False),
        ({"f": {"a": "#0 = 0", "b": "= 1"}}, False),
        ({"f": {"a": "#0 required", "b": "= 1", "c": "required"}}, True),
        ({"f": {"a": "#1 required", "b": "= 1"}}, True),
        ({"f": {"a": "#0 required", "b": "= 2"}}, True),
        ({"f": {"a": "#0 required"}}, True),
        ({}, True),
    ],
)
def test_only_an_optional_addition_is_no_breach(today, is_breach):
    assert bool(interface.breaches({"f": {"a": "#0 required", "b": "= 1"}}, today)) is is_breach
