import pytest


@pytest.fixture
def job(hosted_repo, done_job):
    job = done_job(hosted_repo, {"a.txt": "1\n"}, title="Add a", has_unmerged_commits=True)
    job.runs.create(number=1, status="done", report="Added `a.txt`. 日本語")
    return job
