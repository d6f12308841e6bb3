"""Runs inside `ccbridge shell`: fills the database, and counts each page's queries."""

import json
from itertools import cycle

from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from ccbridge.web.login.links import ensure_owner
from jobs.models import Event, Job, Run, Usage


def fill(jobs, events, paths, token):
    first = Job.objects.get()
    kinds = cycle(["agent", "tool_call", "tool_result", "tool_call", "tool_result"])
    Event.objects.bulk_create(
        Event(job=first, seq=seq, kind=next(kinds), text=f"Line {seq} " * 10, data={"tool": "Bash"})
        for seq in range(first.last_seq + 1, events + 1)
    )
    Job.objects.update(last_seq=events)
    statuses = cycle(["merged", "done", "merged", "cancelled", "failed"])
    fields = {"repo": first.repo, "mode": "worktree", "brief": "A brief. " * 100, "base_branch": "main"}
    made = Job.objects.bulk_create(
        Job(**fields, title=f"Job {number}", status=next(statuses), unread=number > jobs - 10)
        for number in range(2, jobs + 1)
    )
    runs = Run.objects.bulk_create(
        Run(job=job, number=1, status="done", report="A report. " * 100) for job in made
    )
    Usage.objects.bulk_create(
        Usage(repo=first.repo, run=run, model="sonnet", cost_usd=0.1) for run in runs[-50:]
    )
    client = Client(headers={"Host": "127.0.0.1", "Authorization": f"Bearer {token}"})
    client.force_login(ensure_owner(), backend="django.contrib.auth.backends.ModelBackend")
    print(json.dumps([count_queries(client, path) for path in paths]))


def count_queries(client, path):
    client.get(path)  # The first visit also marks things as read.
    with CaptureQueriesContext(connection) as queries:
        assert client.get(path).status_code == 200
    return len(queries)
