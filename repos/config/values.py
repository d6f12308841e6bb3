"""Validates each setting by itself. A parser returns the value to store, or raises `BadValue`."""

import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from ccbridge.core import processes
from ccbridge.core.language import in_active_language
from ccbridge.core.text import shorten, storable
from ccbridge.core.unicode_paths import as_on_disk
from repos.launcher import FORGE_TOKEN, NEVER_INHERITED
from repos.models import Effort, ForgeKind, Land, Mode, Unlisted
from repos.policy import shape_problem
from repos.settings import PATH_LISTS, SINGLE_PATHS

UNSAFE_IN_NAME = re.compile(r'[/\\?#%:*"<>|\x00-\x1f\x7f]')
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_UNSAFE_IN_BRANCH = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|^[-/.]|([/.]|\.lock)$")
_QUOTED_OR_COMMENT = re.compile(r"""'[^']*'|"[^"]*"|(?<!\S)#.*""")
# Claude Code's timers overflow at 2**31 milliseconds.
_MAX_COMMAND_MINUTES = 35_000
_MAX_NUMBER = 1_000_000


class BadValue(Exception):
    """A setting's value is invalid. The message is a sentence that names the fix."""


def short_repr(value: Any) -> str:
    return shorten(repr(value), 200)


def folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word).strip().casefold()


def is_unset(value: Any) -> bool:
    return value is None or value == ""


def _raw_text(value: Any, limit: int = 100_000) -> str:
    if not isinstance(value, str):
        raise BadValue(_("Write text in quotes, not %(value)s.") % {"value": short_repr(value)})
    if len(value) > limit:
        raise BadValue(_("Use at most %(limit)d characters.") % {"limit": limit})
    if storable(value) != value:
        raise BadValue(_("%(value)s has a NUL or a byte that is not UTF-8.") % {"value": short_repr(value)})
    return value


def _script(value: Any) -> str:
    # Browsers send CRLF, and bash takes the CR for part of a word.
    script = "" if is_unset(value) else _raw_text(value).replace("\r\n", "\n").strip()
    if re.search("[\u00a0\u3000]", _QUOTED_OR_COMMENT.sub("", script)):
        sentence = _("%(value)s has a no-break or full-width space; type a plain one, or quote the word.")
        raise BadValue(sentence % {"value": short_repr(script)})
    return script


def _line(value: Any, limit: int = 1000) -> str:
    text = "" if is_unset(value) else _raw_text(value, limit).strip()
    if re.search(r"[\x00-\x1f]", text):
        raise BadValue(
            _("%(value)s has a line break or a control character; remove it.") % {"value": short_repr(text)}
        )
    return text


def _choice(value: Any, choices: Sequence[str]) -> str:
    if (word := folded(_line(value))) and word not in choices:
        names = {"choices": ", ".join(choices), "value": short_repr(value)}
        raise BadValue(_("Choose one of %(choices)s, not %(value)s.") % names)
    return word


def _flag(value: Any) -> bool | None:
    if is_unset(value):
        return None
    if not isinstance(value, bool):
        raise BadValue(_("Write true or false without quotes, not %(value)s.") % {"value": short_repr(value)})
    return value


def _number(value: Any, maximum: int = _MAX_NUMBER) -> float | None:
    if is_unset(value):
        return None
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise BadValue(_("Write a number without quotes, not %(value)s.") % {"value": short_repr(value)})
    if not 0 <= value <= maximum:
        names = {"most": maximum, "value": short_repr(value)}
        raise BadValue(_("Use a positive number of at most %(most)d, not %(value)s.") % names)
    return value


def _minutes(value: Any, maximum: int = _MAX_NUMBER) -> float | None:
    if (minutes := _number(value, maximum)) == 0:
        raise BadValue(_("Use more than 0 minutes."))
    return minutes


def _count(value: Any) -> int | None:
    if (number := _number(value)) is None:
        return None
    if number != int(number):
        raise BadValue(_("Use a whole number, not %(value)s.") % {"value": short_repr(value)})
    return int(number)


def _name(value: Any) -> str:
    # NFC, since macOS lists a folder's name decomposed and nobody types it so.
    name = unicodedata.normalize("NFC", _line(value))
    if not name or len(name) > 100 or len(name.encode()) > 255:
        raise BadValue(_("Give the repo a name of 1 to 100 characters and at most 255 bytes."))
    if UNSAFE_IN_NAME.search(name) or name.startswith((".", "-")):
        sentence = _("%(value)s cannot name a folder or an address; use letters, digits, - and _.")
        raise BadValue(sentence % {"value": short_repr(name)})
    return name


def _branch(value: Any) -> str:
    if _UNSAFE_IN_BRANCH.search(name := _line(value, 250)):
        raise BadValue(_("%(value)s is not a branch name; use one like main.") % {"value": short_repr(name)})
    return name


def _model(value: Any) -> str:
    if (name := _line(value, 200)).startswith("-") or not name.isascii() or " " in name:
        raise BadValue(_("%(value)s is not a model name; use one like sonnet.") % {"value": short_repr(name)})
    return name


def path_text(value: Any) -> str:
    path = re.sub(r"^[～〜](?=/|$)", "~", _line(value))
    if re.match(r"[～〜~.]{0,2}／", path):
        raise BadValue(_("%(value)s has a full-width slash; use /.") % {"value": short_repr(path)})
    if re.match(r"\$[{A-Z]", path):
        raise BadValue(_("Variables are not expanded in %(value)s; use ~/.") % {"value": short_repr(path)})
    if re.match(r"([A-Za-z]:|~|\.\.?)\\", path):
        raise BadValue(_("%(value)s is a Windows path; write it with /.") % {"value": short_repr(path)})
    try:
        os.fsencode(path)
    except UnicodeEncodeError:
        sentence = _("This locale cannot name %(value)s; run cc-bridge with PYTHONUTF8=1.")
        raise BadValue(sentence % {"value": short_repr(path)}) from None
    if os.path.expanduser(path).startswith("~"):  # noqa: PTH111 (never raises)
        raise BadValue(_("%(value)s names no user's home; start it with ~/.") % {"value": short_repr(path)})
    return path


def _checkout(value: Any) -> str:
    if not (path := os.path.expanduser(path_text(value))).startswith("/"):  # noqa: PTH111
        raise BadValue(_("Give the checkout's full path, such as ~/code/app."))
    return _line(os.path.realpath(as_on_disk(Path(path))))


def _without_parent_escape(value: Any) -> str:
    if os.path.normpath(path := path_text(value)).split("/")[0] == "..":
        raise BadValue(_("%(value)s leaves the repo; name a path inside it.") % {"value": short_repr(path)})
    return path


def _inside_repo(value: Any) -> str:
    if (path := _without_parent_escape(value)).startswith(("/", "~")):
        raise BadValue(_("Write %(value)s relative to the checkout.") % {"value": short_repr(path)})
    return path


def _shape(value: Any) -> str:
    if (shape := _line(value).replace("\u00a0", " ")) and (problem := shape_problem(shape)):
        raise BadValue(in_active_language(problem))
    return shape


def _feature(value: Any) -> str:
    if not re.fullmatch(r"([a-z0-9][a-z0-9-]*)?", name := folded(_line(value))):
        raise BadValue(
            _("%(value)s is not a Safehouse feature; list one an entry.") % {"value": short_repr(name)}
        )
    return name


def _server(value: Any) -> str:
    if not re.fullmatch(r"[\w.-]*", name := _line(value, 200), re.ASCII) or name == "ccbridge":
        sentence = _("%(value)s cannot be used; name one server an entry, as `claude mcp list` shows it.")
        raise BadValue(sentence % {"value": short_repr(name)})
    return name


def _variable(value: Any) -> str:
    if not _VARIABLE.fullmatch(name := _line(value)):
        sentence = _("%(value)s is not a variable name; use half-width letters, digits and _.")
        raise BadValue(sentence % {"value": short_repr(name)})
    if name in ("CCBRIDGE_HOME", processes.MARK):
        raise BadValue(_("cc-bridge sets %(name)s for each job; leave it out.") % {"name": name})
    return name


def _passed_variable(value: Any) -> str:
    if (name := _line(value) and _variable(value)).startswith(NEVER_INHERITED):
        raise BadValue(_("%(name)s is never passed on; put it in claude.env.") % {"name": name})
    if name == FORGE_TOKEN:
        raise BadValue(_("%(name)s is never passed to a job; leave it out.") % {"name": name})
    return name


def _variables(value: Any) -> dict[str, str]:
    if not isinstance(table := {} if is_unset(value) else value, dict):
        raise BadValue(_('Write a table, such as { NAME = "value" }.'))
    return {_variable(name): _raw_text(text) for name, text in table.items()}


def _list(value: Any, read: Callable[[Any], str]) -> list[str]:
    if not isinstance(items := [] if is_unset(value) else value, list | tuple):
        raise BadValue(_('Write a list, such as ["a", "b"], not %(value)s.') % {"value": short_repr(value)})
    return list(dict.fromkeys(filter(None, map(read, items))))


PARSERS: dict[str, Callable[[Any], Any]] = {
    "name": _name,
    "path": _checkout,
    "machine": _line,
    "mode": partial(_choice, choices=Mode.values),
    "unlisted": partial(_choice, choices=Unlisted.values),
    "land": partial(_choice, choices=Land.values),
    "forge": partial(_choice, choices=ForgeKind.values),
    "base_branch": _branch,
    "model": _model,
    "effort": partial(_choice, choices=Effort.values),
    "mcp_servers": partial(_list, read=_server),
    "allow": partial(_list, read=_shape),
    "bash_default_minutes": partial(_minutes, maximum=_MAX_COMMAND_MINUTES),
    "bash_max_minutes": partial(_minutes, maximum=_MAX_COMMAND_MINUTES),
    "wall_clock_minutes": _minutes,
    "daily_budget_usd": _number,
    "checkpoint_gb": _number,
    "daily_request_limit": _count,
    "setup": _script,
    "check": _script,
    "preview": _script,
    "copy_files": partial(_list, read=_inside_repo),
    "inputs": partial(_list, read=_without_parent_escape),
    "env": _variables,
    "env_pass": partial(_list, read=_passed_variable),
    "sandbox_enable": partial(_list, read=_feature),
    **dict.fromkeys(PATH_LISTS, partial(_list, read=path_text)),
    **dict.fromkeys(SINGLE_PATHS, path_text),
    **dict.fromkeys(("web", "trust_repo_settings", "use_my_setup", "auto_push", "sandbox"), _flag),
    **dict.fromkeys(("notify_decision", "notify_done", "notify_failed", "notify_held"), _flag),
}
