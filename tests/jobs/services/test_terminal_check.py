from jobs.lifecycle import get_job
from jobs.services.terminal_check import check_new_commits
from tests.support.helpers import commit


def test_only_a_commit_that_passes_is_recorded(make_repo, done_job):
    job, said = done_job(make_repo(check_command="test -e b"), {"a": "a"}), []
    check_new_commits(job, said.append)
    assert ("failed" in said[-1], get_job(job.pk).passed_head) == (True, "")
    commit(job.workspace().path, {"b": "b"})
    check_new_commits(job, said.append)
    assert ("passed" in said[-1], get_job(job.pk).passed_head) == (True, job.workspace().head())
