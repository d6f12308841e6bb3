"""The two django-q2 clusters, forked from one process, which saves a third of their memory."""

import gc
import os
import uuid
from importlib import import_module
from threading import Event

from django.db import connection
from django.utils import translation
from django_q.cluster import Sentinel
from django_q.conf import Conf
from django_q.models import OrmQ


def run_clusters() -> None:
    """Runs until its process group is killed. Tasks are only wake-ups, so there is nothing to drain."""
    _load_what_all_need()
    gc.collect()
    gc.freeze()
    if os.fork() == 0:
        Conf.CLUSTER_NAME, Conf.SCHEDULER = "sessions", False
    Sentinel(stop_event=Event(), start_event=Event(), cluster_id=uuid.uuid4())


def _load_what_all_need() -> None:
    """Before the forks, so that it is shared."""
    import_module("jobs.queue.dispatch")
    translation.activate("en")
    OrmQ.objects.all().query.get_compiler(connection=connection)
