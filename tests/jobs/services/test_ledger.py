import json
from importlib import import_module
from io import StringIO
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connection

from ccbridge.core.actors import OWNER, Actor
from ccbridge.core.errors import Refusal
from jobs.services.ledger import read_ledger


@pytest.fixture(autouse=True)
def history(make_repo, make_job):
    app, blog = make_repo("app"), make_repo("blog")
    for repo, labels, runs in [
        (app, {"kind": "記事", "2024": "1"}, [("failed", "timeout"), ("failed", "timeout"), ("done", "")]),
        (app, {}, [("cancelled", ""), ("held", ""), ("partial", "")]),
        (blog, {"kind": "記事"}, [("blocked", "blocked_by_input")]),
    ]:
        job = make_job(repo, labels=labels)
        for number, (status, fail_type) in enumerate(runs, 1):
            job.runs.create(number=number, status=status, fail_type=fail_type, reason="理由\nand more")


def test_it_counts_all_runs_whatever_the_page(django_assert_num_queries):
    with django_assert_num_queries(3):
        ledger = read_ledger(limit=2, offset=1, by=OWNER)

    assert ledger.count == 4
    assert [(entry.status, entry.run) for entry in ledger.items] == [("partial", 3), ("failed", 2)]
    assert list(ledger.counts.fail_type.items()) == [
        ("timeout", 2),
        ("blocked_by_input", 1),
        ("unspecified", 1),
    ]
    assert ledger.counts.repo == {"app": 3, "blog": 1}
    assert ledger.counts.label == {"kind=記事": 3, "2024=1": 2}


@pytest.mark.parametrize(
    ("filters", "count"),
    [
        ({"repo": "blog"}, 1),
        ({"fail_type": "timeout"}, 2),
        ({"fail_type": "unspecified"}, 1),
        ({"label": "2024=1"}, 2),
        ({"label": "kind", "repo": "app"}, 2),
        ({"label": "kind=other"}, 0),
    ],
)
def test_it_can_be_narrowed(filters, count):
    ledger = read_ledger(**filters, by=OWNER)
    assert ledger.count == len(ledger.items) == count


def test_failed_checks_are_counted_apart_and_listed_on_request(make_repo, make_job):
    job = make_job(make_repo("site"), labels={"kind": "fix"})
    job.runs.create(number=1, status="done", check_failure="2 tests failed")
    job.runs.create(number=2, status="done")

    ledger = read_ledger(by=OWNER)
    assert (ledger.count, ledger.failed_checks) == (4, 1)
    narrowed = [{"repo": "app"}, {"repo": "site"}, {"label": "kind=fix"}, {"fail_type": "timeout"}]
    assert [read_ledger(**each, by=OWNER).failed_checks for each in narrowed] == [0, 1, 1, 0]
    checks = read_ledger(fail_type="check_failed", by=OWNER)
    assert [(each.job, each.run, each.reason) for each in checks.items] == [(job.pk, 1, "2 tests failed")]
    assert checks.counts.fail_type == {"check_failed": 1}


def test_it_needs_the_read_scope():
    with pytest.raises(Refusal, match="read scope"):
        read_ledger(by=Actor("token:none", frozenset()))


def test_the_command_prints_a_line_for_each_run():
    call_command("ledger", stdout=(output := StringIO()))

    lines = [json.loads(line) for line in output.getvalue().splitlines()]

    assert [line["status"] for line in lines] == ["failed", "failed", "partial", "blocked"]
    last = {
        "fail_type": "blocked_by_input",
        "reason": "理由\nand more",
        "repo": "blog",
        "labels": {"kind": "記事"},
    }
    assert last.items() <= lines[-1].items() and isinstance(lines[-1]["job"], int)


def test_the_page_gives_a_reason_in_the_readers_language(make_repo, make_job, owner):
    job = make_job(make_repo("songs"), status="failed")
    job.runs.create(number=1, status="failed", reason="Out of time.", translations={"ja": "時間切れです。"})
    for language, reason in (("ja", "時間切れです。"), ("en", "Out of time.")):
        assert reason in owner.get("/admin/jobs/run/", headers={"Accept-Language": language}).text


def test_an_upgrade_gives_a_jobs_result_to_the_run_that_wrote_it(make_repo, make_job):
    repo, result = make_repo("songs"), {"status": "blocked", "input": "a.wav"}
    for statuses in (["blocked", "blocked", "failed"], ["partial", "done"]):
        job = make_job(repo, result=result)
        for number, status in enumerate(statuses, 1):
            job.runs.create(number=number, status=status)

    import_module("jobs.migrations.0013_pipelines").keep_results(apps, SimpleNamespace(connection=connection))

    entries = read_ledger(repo=repo.name, by=OWNER).items
    assert [entry.result for entry in reversed(entries)] == [None, result, None, None]
