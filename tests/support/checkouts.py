"""Ways to look at a checkout and a refusal."""

from pathlib import Path

import pytest

from ccbridge.core.actors import OWNER
from ccbridge.core.errors import Refusal
from jobs import merging
from jobs.lifecycle import get_job
from tests.support.helpers import git


def refusal_of(call, *arguments, **keywords):
    with pytest.raises(Refusal) as caught:
        call(*arguments, **keywords)
    return caught.value


def merge(job, **options):
    return merging.merge_job(job_id=job.pk, by=OWNER, **options)


def revert(job):
    return merging.revert_job(job_id=job.pk, by=OWNER)


def blockers(job):
    return [each.code for each in merging.merge_blockers(get_job(job.pk))]


def tip(repo, branch="main"):
    return git(repo.path, "rev-parse", branch)


def files_of(folder):
    found = (path for path in Path(folder).rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


def unfinished_work(folder):
    views = (("status", "--porcelain", "-uall", "--ignored"), ("diff",), ("diff", "--cached"))
    return [git(folder, *view) for view in views]


def everything(folder):
    """Equal only if no ref, file or index entry has changed."""
    return git(folder, "for-each-ref"), git(folder, "ls-files", "--stage"), files_of(folder)


def script(path, body):
    path = Path(path)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path
