import json

import pytest

from jobs.reports import read_result


@pytest.mark.parametrize(
    "text",
    [
        '{"status": "blocked", "fail_type": "no_input", "reason": "記事がない"}',
        '\ufeff{\r\n"Status": " BLOCKED ",\r\n"FailType": "no_input",\r\n"REASON": "記事がない"}\r\n',
        '```json\n{"status": "failed", "fail-type": "no_input", "reason": "記事がない",}\n```\n',
        "{status: 'ｂｌｏｃｋｅｄ', // why\n failure_type: 'no_input', message: ['記事がない']}",
    ],
)
def test_spellings_read_alike(text):
    result = read_result(text.encode())
    assert (result.status, result.fail_type, result.reason) == ("blocked", "no_input", "記事がない")


@pytest.mark.parametrize(
    ("word", "status"),
    [("OK", "done"), ("完了", "done"), ("Partially done", "partial"), ("error", "blocked")],
)
def test_status_synonyms(word, status):
    result = read_result(json.dumps({"status": word, "fail_type": None}).encode())
    assert (result.status, result.fail_type, result.reason) == (status, "", "")


def test_data_is_safe_to_store():
    raw = rb'{"status": "done", "n": [NaN, -Infinity, 1.5], "a\u0000": "\u0000", "e": "\ud83c\udfa7"}'
    assert read_result(raw).data == {
        "status": "done",
        "n": [None, None, 1.5],
        "a\ufffd": "\ufffd",
        "e": "🎧",
    }


def test_a_large_file_may_have_comments_and_trailing_commas():
    rows = '{"url": "https://a/*b*/,]",}, // A "row"\n' * 20_000
    result = read_result(f'{{"status": "done", /* all\nrows */ "rows": [{rows}]}}'.encode())
    assert result.data["rows"] == [{"url": "https://a/*b*/,]"}] * 20_000


def test_json5_keeps_escaped_emoji_and_slashes():
    assert read_result(rb"{status: 'done', reason: '\ud83c\udfa7 a//b'}").reason == "🎧 a//b"


@pytest.mark.parametrize("escape", [rb"\ud800", rb"\udc00"])
def test_a_lone_surrogate_is_replaced(escape):
    assert read_result(b'{"status": "done", "reason": "a%sb"}' % escape).reason == "a\ufffdb"


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b" \r\n", "empty"),
        ('{"status": "done"}'.encode("utf-16"), "UTF-8"),
        (b'{"status": "done"', "not valid JSON"),
        (b'{"status": "done"} and more', "not valid JSON"),
        (b'["done"]', "one JSON object"),
        (b'{"reason": "x"}', "no status"),
        (b'{"status": "not done"}', "unknown status 'not done'"),
        (b"[" * 100_000, "nested"),
        (b"{a:" * 10_000, "nested"),
        (b'// Done\n{"status" "done",}', "line 2 column 11"),
        (b"{status: 'done', a: '%s'}" % (b"a" * 100_000), "double quotes"),
        (b'{"status": "done", "n": %s}' % (b"9" * 5000), "result.json"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_unreadable_file_names_the_cause(raw, cause):
    with pytest.raises(ValueError, match=cause):
        read_result(raw)
