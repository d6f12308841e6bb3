"""Markdown from a model is rendered as it was meant, and no shape of it costs more than its length."""

import subprocess
import sys

import pytest

from ccbridge.ui import markdown

REPEATED = [
    *(
        "user_id, ",
        "*a ",
        "a* ",
        "*a_ ",
        "**あ「",
        "~~a ",
        "~a ",
        "_",
        "`a``",
        "\\",
        "&",
        "&#",
        "<",
        "<a ",
        "<!--",
    ),
    *("[", "]", "![", "[a]", "[a](", "[a](<b", "[ (](", '[]( "', "[a\n", "[a]: b\n", "![[]()", "http://a "),
    *(">", "> a\n", "> # a\nb\n", "- ", "- a\n", "1. ", "a\n", "#\n", "|", "-|\n", " ", "\t", "```\n"),
]


def hostile_texts(size):
    yield from (piece * (size // len(piece)) for piece in REPEATED)
    yield "*a **a " * (size // 14) + "b" + " a** a*" * (size // 14)
    yield from (start * (size // 2) + "a" + end * (size // 2) for start, end in ("**", "[]"))
    yield "".join("a" + "`" * length for length in range(1, int((2 * size) ** 0.5)))
    for end in ("\n", "\r"):
        yield "|a" * (size // 8) + end + "|-" * (size // 8) + end + f"b{end}" * (size // 4)
    yield ("> " + "|a" * 250 + "\n> " + "|-" * 250 + "\n" + "> b\n" * 250 + "\n") * (size // 2000)
    yield "[a]: http://a/" + "b" * (size // 2) + "\n\n" + "[a] " * (size // 8)
    yield ">" * 90 + " a\n" + "b\n" * (size // 2)
    yield "".join("  " * depth + "- a\n" for depth in range(int(size**0.5)))
    yield "- " * (size // 4) + "a" + "\n" * (size // 2)
    yield '[a]: b "' + "c\n" * (size // 2)


def test_hostile_shapes_take_little_memory_and_give_html_in_proportion():
    script = f"""
import django, psutil
django.setup()
from {__name__} import hostile_texts, markdown
before = psutil.Process().memory_info().rss
for text in hostile_texts(99_000):
    for render in (markdown.render, markdown.render_inline, markdown.render_code_spans):
        assert len(render(text)) < 20 * len(text), text[:40]
        assert psutil.Process().memory_info().rss - before < 100 * 2**20, text[:40]
"""
    grown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert grown.returncode == 0, grown.stderr


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("user_id, a_b_c", "<p>user_id, a_b_c</p>"),
        ("3~5 s と 6~8 s, ~~old~~", "<p>3~5 s と 6~8 s, <del>old</del></p>"),
        ("<details>\n**a**", "<p>&lt;details&gt;<br>\n<strong>a</strong></p>"),
        ("- <!-- a\n- b", "<ul>\n<li>&lt;!-- a</li>\n<li>b</li>\n</ul>"),
        ("```\n<b> ~/a\n```", "<pre><code>&lt;b&gt; ~/a\n</code></pre>"),
        (">" * 200 + "<b>", "<pre>" + "&gt;" * 200 + "&lt;b&gt;</pre>"),
    ],
)
def test_text_stays_as_it_was_meant(text, html):
    assert markdown.render(text).strip() == html


def test_links_and_tables_are_kept_and_an_image_becomes_a_link():
    html = markdown.render("![cover](https://example.com/~a.png) [b](javascript:x)\n\n|a|b|\n|-|-|\n|1|")

    assert 'href="https://example.com/~a.png"' in html
    assert ">cover</a>" in html
    assert html.count("<td>") == 2
    assert "<img" not in html
    assert "javascript" not in html


def test_a_title_has_no_blocks():
    assert markdown.render_inline("1. **Use** `a`\n# b") == "1. <strong>Use</strong> <code>a</code><br>\n# b"


def test_a_cut_leaves_no_stray_backtick():
    assert (
        markdown.render_code_spans(markdown.cut_at("<a> `git status`", 10)) == "&lt;a&gt; <code>git …</code>"
    )
