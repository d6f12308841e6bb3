"""A queue file of any size holds the write lock only for a bounded amount of work."""

import pytest
from django.db import connection

from jobs.human_queue import matching, reconcile, requests
from jobs.models import Decision

ENTRIES = 1000
TEXT = "".join(f"## [ ] key-{number}: Errand {number}\n\nPlease.\n\n" for number in range(ENTRIES))


@pytest.fixture
def queue(transactional_db, queue):
    return queue


def test_entries_are_compared_outside_any_transaction(queue, monkeypatch):
    under_lock, fold = [], matching.fold
    for module in (matching, requests):
        monkeypatch.setattr(
            module, "fold", lambda name: under_lock.append(connection.in_atomic_block) or fold(name)
        )

    queue.save(TEXT)
    assert queue.ask().accepted

    assert len(under_lock) > ENTRIES
    assert sum(under_lock) < 10


def test_no_transaction_writes_more_than_a_batch(queue, monkeypatch):
    rows, commit = [0], connection.commit
    monkeypatch.setattr(connection, "commit", lambda: rows.append(0) or commit())

    def count(execute, sql, params, many, context):
        result = execute(sql, params, many, context)
        if sql.startswith("UPDATE"):
            rows[-1] += context["cursor"].rowcount
        elif sql.startswith("INSERT"):
            # SQLite counts the rows only once they are fetched, and PostgreSQL is sent arrays.
            rows[-1] += max(sql.count("), (") + 1, context["cursor"].rowcount)
        return result

    with connection.execute_wrapper(count):
        queue.save(TEXT)
        queue.edit("[ ]", "[x]")
        queue.save("")

    assert Decision.objects.filter(status="answered", in_file="answered").count() == ENTRIES
    assert sum(rows) >= 3 * ENTRIES
    assert max(rows) <= 200


def test_an_answer_given_while_the_file_is_compared_is_kept(queue, monkeypatch):
    queue.save("## [ ] sign: Sign it\n")

    def match_and_answer(entries, stored):
        Decision.objects.update(status="declined", answer="Too dear", answered_by="owner")
        return matching.match(entries, stored)

    monkeypatch.setattr(reconcile, "match", match_and_answer)
    queue.edit("Sign it", "Sign it today")

    assert queue.states() == [("sign", "declined", "Too dear")]
