import pytest

from ccbridge.core.actors import OWNER
from jobs.models import Run
from jobs.services.usage import read_usage, record_turn


@pytest.mark.parametrize(
    "turns",
    [
        [(100, 100), (300, 200), (350, 50)],
        [(100, 100), (300, 200), (150, 50)],  # Killed after the second turn, it forgot that share.
        [(100, 100), (300, 200), (50, 50)],  # A fresh session.
        [(100, 100), (100, 0), (350, 250)],
    ],
)
def test_running_totals_become_what_each_turn_spent(make_repo, make_job, turns):
    job = make_job(make_repo())
    for number, (total, spent) in enumerate(turns, 1):
        run = Run.objects.create(job=job, number=number)
        record_turn(run, {"sonnet": {"inputTokens": total, "costUSD": total / 100}}, {"input_tokens": spent})

    usage = read_usage(by=OWNER)

    job.refresh_from_db()
    assert (usage.total.input_tokens, usage.total.cost_usd, job.cost_usd) == (350, 3.5, 3.5)
    assert {row.name: row.input_tokens for row in usage.by_run} == {
        f"{job.pk}.{number}": spent for number, (_, spent) in enumerate(turns, 1) if spent
    }
