"""The manual's links lead somewhere, and its examples and lists are those of the product."""

import re
from functools import cache
from urllib.parse import unquote, urlsplit

import comrak
import pytest
from django.core.management import get_commands

from ccbridge import cli
from jobs.reports import Question, read_notes, read_report
from tests.support.commands import PROJECT

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
REPORTS = (PROJECT / "docs/reports.md").read_text()


@cache
def rendered(page):
    """The page as GitHub shows it, with the same ids on its headings."""
    extensions, options = comrak.ExtensionOptions(), comrak.RenderOptions()
    extensions.table, extensions.header_id_prefix, options.unsafe_ = True, "", True
    return comrak.render_markdown(page.read_text(), extension_options=extensions, render_options=options)


def links(page):
    for address in map(urlsplit, re.findall(r'<[^<>]* (?:href|src)="([^"]*)"', rendered(page))):
        if not address.scheme:
            file = (page.parent / unquote(address.path)).resolve() if address.path else page
            yield file, unquote(address.fragment)


def test_every_relative_link_and_anchor_resolves():
    broken = [
        f"{page.name} -> {file.name}#{anchor}"
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and f' id="{anchor}"' not in rendered(file))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) - {file for file, _anchor in links(PAGES[0])} == set()


def test_help_lists_every_command_of_ours_that_the_manual_names():
    named = {name for page in PAGES for name in re.findall(r"ccbridge (\w+)", page.read_text())}
    assert named & set(get_commands()) == set(re.findall(r"^  (\w+)", cli._usage(), re.MULTILINE))


def test_the_example_report_gives_what_the_manual_says():
    [example] = re.findall(r"```markdown\n(.*?)```", REPORTS, re.DOTALL)
    report = read_report([example])
    assert report.questions == (
        Question("Which take goes on the album?", "", ("A. Take 3", "B. Take 5"), "A. Take 3"),
        Question("What is the track called?", "", (), None),
    )
    assert read_notes(example, report.artifacts) == {"out/mix_v2.wav": "vocal up 1.5 dB; listen at 1:20"}


@pytest.mark.parametrize(
    ("shown", "report", "decisions"),
    [
        ("## Open questions", "{}\n- Pick a date.\n- Pick a name.", [(0, None)] * 2),
        ("**Your call:**", "{}\n- Pick a date.\n- Pick a name.", [(0, None)] * 2),
        ("【要確認】", "{}\n- 発売日\n- 曲名", [(0, None)] * 2),
        ("Which format? A) WAV B) FLAC ★", "## Decisions needed\n- {}", [(2, "B) FLAC")]),
        ("## Blockers", "{}\n- The API is down.\n- Which key should I use?", [(0, None)]),
        ("Should I use WAV or FLAC?", "Mixed.\n\n{}", [(2, None)]),
        ("None", "## Decisions needed\n{}", []),
        ("Let me know if you want anything else.", "Mixed.\n\n{}", []),
    ],
)
def test_the_other_forms_of_a_report_give_what_the_manual_says(shown, report, decisions):
    assert f"`{shown}`" in REPORTS
    questions = read_report([report.format(shown)]).questions
    assert [(len(each.options), each.recommended) for each in questions] == decisions
