"""Holds the source to the regular expressions that every supported Python runs correctly."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ESCAPES_AND_SETS = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]", re.S)
# Possessive quantifiers and atomic groups misbehave before Python 3.11.5.
UNRELIABLE = re.compile(r"[*+?]\+|\{\d*,?\d*\}\+|\(\?>")
NOT_PATTERNS = re.compile(r"\b(c|g|clang|C)\+\+|^\+\+\+( |$)")


def is_unreliable(text):
    return bool(UNRELIABLE.search(ESCAPES_AND_SETS.sub("_", NOT_PATTERNS.sub("", text))))


def strings_in(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.JoinedStr):
            yield (
                node.lineno,
                "".join(
                    getattr(part, "value", "") if isinstance(part, ast.Constant) else "_"
                    for part in node.values
                ),
            )
        elif isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            yield node.lineno, node.value if isinstance(node.value, str) else node.value.decode("latin-1")


@pytest.mark.parametrize("pattern", [r"a*+", r"\w++", r"(ab)?+", r"[a]{1,3}+", r"(?>a)"])
def test_each_unreliable_form_is_recognised(pattern):
    assert is_unreliable(pattern)
    assert not is_unreliable(re.escape(pattern))


def test_the_source_has_no_possessive_quantifier_or_atomic_group():
    files = [
        file for name in ("ccbridge", "jobs", "artifacts", "repos") for file in (ROOT / name).rglob("*.py")
    ]
    assert len(files) > 100
    found = [f"{file}:{line}" for file in files for line, text in strings_in(file) if is_unreliable(text)]
    assert found == []
