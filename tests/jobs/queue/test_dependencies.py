import pytest

from jobs.queue import dispatch


@pytest.mark.parametrize(
    ("status", "unmerged", "outcome"),
    [
        ("merged", False, "starts"),
        ("done", False, "starts"),
        ("done", True, ("queued", "dependency", "")),
        ("waiting_decision", False, ("queued", "dependency", "")),
        ("failed", False, ("queued", "dependency", "")),
        ("cancelled", False, ("failed", "", "dependency")),
    ],
)
def test_a_job_follows_the_one_it_depends_on(make_repo, make_job, status, unmerged, outcome):
    repo = make_repo()
    job = make_job(repo)
    job.depends_on.add(make_job(repo, status=status, has_unmerged_commits=unmerged))

    started = dispatch.jobs_needing_runner()

    job.refresh_from_db()
    assert ("starts" if started == [job.pk] else (job.status, job.waiting_on, job.fail_type)) == outcome
