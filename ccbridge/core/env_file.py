"""Reads `.env`, `claude.env` and the files that hold one setting each.

A line that would be skipped or misread is refused by its number. The line itself is never shown, since it
may hold a secret.
"""

import io
import re
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from dotenv.parser import Binding, parse_stream

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_UPPER_CASE_ONLY = ("CCBRIDGE_", "ANTHROPIC_", "CLAUDE_")
_TYPOGRAPHIC_QUOTES = tuple("“”‘’＂＇「")


class BadEnvFile(ImproperlyConfigured):
    """Reports an unusable settings file with a sentence that names the fix."""


def read_env_file(path: Path) -> dict[str, str]:
    """Returns the file's variables, or none if there is no such file. `$` is not expanded."""
    values = {}
    for binding in parse_stream(io.StringIO(_text(path))):
        if fix := _fix(binding):
            raise BadEnvFile(f"Line {_line_number(binding)} of {path} cannot be used; {fix}.")
        if binding.key:
            values[binding.key] = binding.value or ""
    return values


def read_value_file(path: Path) -> str:
    """Returns the one value in a file such as `secret_key`, or "" if there is no such file."""
    return _text(path).strip()


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise BadEnvFile(f"{path} cannot be read ({error.strerror}); check its permissions.") from None
    except UnicodeError:
        raise BadEnvFile(f"{path} is not UTF-8; save it as UTF-8.") from None


def _fix(binding: Binding) -> str | None:
    name, value, line = binding.key, binding.value, binding.original.string
    if name is None and not binding.error:
        return None
    if "\0" in line:
        return "save the file as UTF-8"
    if name is None or value is None or not _NAME.fullmatch(name):
        if re.search("[\uff01-\uff5e]", line.partition("=")[0]):
            return "type its full-width letters and marks in half width"
        return "write it as NAME=value, close its quotes, or start it with #"
    if name.upper().startswith(_UPPER_CASE_ONLY) and not name.isupper():
        return f"write the name as {name.upper()}"
    if line.partition("=")[2].lstrip().startswith(_TYPOGRAPHIC_QUOTES):
        return 'replace its typographic quotes with plain ones (")'
    return None


def _line_number(binding: Binding) -> int:
    # A binding starts at the blank lines before it.
    text = binding.original.string
    return binding.original.line + text[: len(text) - len(text.lstrip())].count("\n")
