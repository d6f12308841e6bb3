"""Runs inside `ccbridge shell`: fills the database, and counts each page's queries."""

import json
import random
from itertools import cycle
from string import ascii_lowercase

from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from ccbridge.web.login.links import ensure_owner
from jobs.models import Event, Job, Run, Usage

chance = random.Random(0)
WORDS = ["".join(chance.choices(ascii_lowercase, k=chance.randint(3, 9))) for _ in range(20_000)]


def prose(opening):
    """Returns about 1 kB of varied words, since search stores a repeated word once."""
    return " ".join([opening, *chance.choices(WORDS, k=140)])


def fill(jobs, events, paths, token):
    first = Job.objects.get()
    kinds = cycle(["agent", "tool_call", "tool_result", "tool_call", "tool_result"])
    Event.objects.bulk_create(
        Event(job=first, seq=seq, kind=next(kinds), text=f"Line {seq} " * 10, data={"tool": "Bash"})
        for seq in range(first.last_seq + 1, events + 1)
    )
    Job.objects.update(last_seq=events)
    statuses = cycle(["merged", "done", "merged", "cancelled", "failed"])
    fields = {"repo": first.repo, "mode": "worktree", "base_branch": "main"}
    made = Job.objects.bulk_create(
        Job(
            **fields,
            title=f"Job {number}",
            brief=prose("A brief."),
            status=next(statuses),
            unread=number > jobs - 10,
        )
        for number in range(2, jobs + 1)
    )
    runs = Run.objects.bulk_create(
        Run(
            job=job,
            number=1,
            status="done",
            report=prose("A report." if job.pk % (jobs // 50) else "A report on the chorus."),
        )
        for job in made
    )
    Usage.objects.bulk_create(
        Usage(repo=first.repo, run=run, model="sonnet", cost_usd=0.1) for run in runs[-50:]
    )
    client = Client(headers={"Host": "127.0.0.1", "Authorization": f"Bearer {token}"})
    client.force_login(ensure_owner(), backend="django.contrib.auth.backends.ModelBackend")
    print(json.dumps([count_queries(client, path) for path in paths]))


def count_queries(client, path):
    client.get(path)  # The first visit also marks things as read, and indexes them.
    with CaptureQueriesContext(connection) as queries:
        assert client.get(path).status_code == 200
    return len(queries)
