import re
from html import unescape

from jobs.admin.job_diff import LINE_CHARACTERS, PAGE_LINES, diff_page
from tests.jobs.admin import stage

HEADER = "diff --git a/x b/x\nindex 1..2 100644\n--- a/x\n+++ b/x\n"


def rows(path, patch):
    lines = diff_page(path, patch, 0).lines
    return [(line.kind, line.number, unescape(re.sub("<[^>]*>", "", line.text))) for line in lines]


def test_lines_that_look_like_headers_are_lines_and_a_file_may_come_twice():
    first = "@@ -7,2 +9,2 @@\n same\r\n--- a comment\n+++ more\n\\ No newline at end of file\n"

    assert rows("x.sql", HEADER + first + HEADER + "@@ -1 +1 @@\n+\n+a\x0cb\u2028c\n") == [
        ("note", None, "@@ -7,2 +9,2 @@"),
        ("same", 9, "same"),
        ("removed", 8, "-- a comment"),
        ("added", 10, "++ more"),
        ("note", None, "No newline at end of file"),
        ("note", None, "@@ -1 +1 @@"),
        ("added", 1, ""),
        ("added", 2, "a\x0cb\u2028c"),
    ]


def test_a_string_is_highlighted_across_lines_and_stays_text():
    _, _, inside, _ = diff_page("x.py", HEADER + '@@ -0,0 +1,3 @@\n+x = """\n+<b>\n+"""\n', 0).lines

    assert inside.text == '<span class="s2">&lt;b&gt;</span>'


def test_a_very_long_line_says_how_much_is_left_out():
    _, line = diff_page("x.js", HEADER + "@@ -0,0 +1 @@\n+" + "<" * 900_000 + "\n", 0).lines

    assert (len(line.text), line.left_out) == (LINE_CHARACTERS, 900_000 - LINE_CHARACTERS)


def test_a_huge_file_comes_in_pages_and_a_binary_one_has_no_lines(owner, repo):
    name, count = "音源/a&b #1.txt", PAGE_LINES + 50
    job = stage.finished(repo, files={name: "<x>\n" * count, "take.wav": b"\0\1"})
    binary, address = re.findall(r'hx-get="([^"]*/diff/[^"]*)"', owner.get(job.page).text)

    first = owner.get(address).text
    rest = owner.get(unescape(re.search(r'hx-get="([^"]+)"', first)[1])).text

    assert re.findall(r'data-line="(\d+)"><code>&lt;x&gt;<', first + rest) == [
        str(n + 1) for n in range(count)
    ]
    assert "hx-get" not in rest
    assert "A binary file" in owner.get(binary).text
