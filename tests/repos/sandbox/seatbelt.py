"""Reads a macOS sandbox policy on the assumption that the last rule that matches wins."""

import json
import re
from pathlib import Path

_TOKEN = re.compile(r';[^\n]*|#?"(?:\\.|[^"\\])*"|[()]|[^\s()]+')


def parse(text):
    stack = [[]]
    for token in _TOKEN.findall(text):
        if token == "(":
            stack.append([])
        elif token == ")":
            finished = stack.pop()
            stack[-1].append(finished)
        elif not token.startswith(";"):
            stack[-1].append(json.loads(token) if token[0] == '"' else token)
    (forms,) = stack
    return [form for form in forms if form[0] in ("allow", "deny")]


def allows(rules, operation, subject=""):
    for verdict, named, *filters in reversed(rules):
        applies = named == "default" or operation.startswith(named.removesuffix("*"))
        if applies and (not filters or any(_matches(each, str(subject)) for each in filters)):
            return verdict == "allow"
    raise AssertionError("The policy has no default")


def _matches(condition, subject):
    match condition:
        case ["subpath", folder]:
            return Path(subject).is_relative_to(folder)
        case ["literal", name] | ["remote", "ip", name]:
            return subject == name
        case ["regex", pattern]:
            return bool(re.search(pattern[2:-1], subject))
        case ["require-all", *parts]:
            return all(_matches(part, subject) for part in parts)
        case ["require-not", part]:
            return not _matches(part, subject)
    raise AssertionError(f"Unknown filter: {condition}")
