"""Renders what a model writes as safe HTML, in time and memory that grow only with its length."""

import re

import comrak
import nh3
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from ccbridge.core.text import shorten, storable

MAX_CHARACTERS = 100_000
_MAX_DEPTH = 100

_extensions = comrak.ExtensionOptions()
_extensions.table = _extensions.strikethrough = _extensions.cjk_friendly_emphasis = True
_options = comrak.RenderOptions()
_options.hardbreaks = _options.escape = True
_blocks = nh3.Cleaner(
    attributes={"a": {"href"}, "ol": {"start"}},
    tags=nh3.ALLOWED_TAGS - {"img"},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
    set_tag_attribute_values={"a": {"target": "_blank"}, "table": {"tabindex": "0"}},
)
_inline = nh3.Cleaner(tags={"strong", "em", "code", "del", "br"})

# A tag that starts a line would make the lines after it one block of HTML, and a lone tilde, as in
# "3~5 s" or "~/out", a strikethrough. Each is hidden from the parser behind a noncharacter.
_LEADING_TAG = re.compile(r"^([ \t>*+.)\d-]*)<(?!\w+://)", re.MULTILINE)
_LONE_TILDE = re.compile(r"(?<![~\\])~(?!~)")
_TAG_MARK, _TILDE_MARK = "\ufdd0", "\ufdd1"
_REVEALED = {_TAG_MARK: "&lt;", _TILDE_MARK: "~", "%EF%B7%91": "~"}

_TABLE_RULE = re.compile(r"[\s>|:-]+")
_IMAGE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"[^>]*>')
_TAG = re.compile(r"<(/?)[^>]*?(/?)>")
_CODE_SPAN = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")


def render(text: str) -> SafeString:
    """Renders Markdown without raw HTML or images. Text past a limit is shown as it was written."""
    start, rest = text[:MAX_CHARACTERS], text[MAX_CHARACTERS:]
    if (html := _as_html(start)) is None:
        return format_html("<pre>{}</pre>", text)
    cleaned = mark_safe(_blocks.clean(html))
    return format_html("{}<pre>{}</pre>", cleaned, rest) if rest else cleaned


def render_inline(text: str) -> SafeString:
    """Renders only emphasis and code, for a heading or the inside of a button."""
    # After a no-break space, no line can start a list, a heading or any other block.
    html = _as_html("\n".join(f"\xa0{line}" for line in text[:MAX_CHARACTERS].splitlines()))
    if html is None:
        return escape(text)
    return mark_safe(_inline.clean(html.replace("\xa0", "", 1).replace("\n\xa0", "\n")).strip())


def render_code_spans(text: str) -> SafeString:
    """Renders plain text, such as one of our own sentences, with what is between backticks as code."""
    return mark_safe(_CODE_SPAN.sub(r"<code>\1</code>", escape(str(text))))


def cut_at(text: str, limit: int) -> str:
    """Shortens a text, and closes a code span that the cut would leave open."""
    short = shorten(text, limit)
    is_open = len(text) > limit and short.rpartition("\n")[2].replace("```", "").count("`") % 2
    return f"{short}`" if is_open else short


def _as_html(text: str) -> str | None:
    """Returns uncleaned HTML, or None for a shape that would cost far more than its length."""
    text = storable(text).replace("\r\n", "\n").replace("\r", "\n")
    if _table_cells(text) > len(text):
        return None
    text = _LONE_TILDE.sub(_TILDE_MARK, _LEADING_TAG.sub(rf"\1{_TAG_MARK}", text))
    html = comrak.render_markdown(text, _extensions, None, _options)
    if _is_too_deep(html):
        return None
    for mark, character in _REVEALED.items():
        html = html.replace(mark, character)
    return _IMAGE.sub(lambda image: f'<a href="{image[1]}">{image[2] or image[1]}</a>', html)


def _table_cells(text: str) -> int:
    """Returns the most cells that the text's tables can have, since a short row is filled up with cells."""
    cells = columns = 0
    for line in text.split("\n"):
        if not line.strip(" \t"):
            columns = 0
        elif "-" in line and _TABLE_RULE.fullmatch(line):
            columns = max(columns, line.count("|") + 1)
        cells += columns
    return cells


def _is_too_deep(html: str) -> bool:
    """Says whether elements nest so deeply that an HTML parser would take quadratic time."""
    depth = 0
    for tag in _TAG.finditer(html):
        depth += -1 if tag[1] else 0 if tag[2] else 1
        if depth > _MAX_DEPTH:
            return True
    return False
