import json
from pathlib import Path

import pytest

from jobs.reports import read_report

CASE_FILES = sorted((Path(__file__).parents[2] / "cases").glob("reports*.jsonl"))
CASES = [json.loads(line) for file in CASE_FILES for line in file.read_text(encoding="utf-8").splitlines()]
SAVED_AS = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\r\n", "\n").replace("\n", "\r\n"),
    "airy": lambda text: text if "|" in text else text.replace("\n", "  \n\n"),
}


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_labelled_report(case, saved_as):
    report = read_report([SAVED_AS[saved_as](case["report"])])

    assert len(report.questions) == case["decisions"]
    assert list(report.artifacts) == case["artifacts"]
    if "options" in case:
        assert [len(question.options) for question in report.questions] == case["options"]
    if "recommended" in case:
        for question, word in zip(report.questions, case["recommended"], strict=True):
            assert word in question.recommended if word else question.recommended is None
