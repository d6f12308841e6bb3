"""When the service stops or starts, only the processes of running jobs may remain."""

from contextlib import suppress

import psutil
from django.db import DatabaseError

from ccbridge.core import paths, processes
from ccbridge.core.spawning import SERVICE_MARK
from jobs import wakeups
from jobs.models import Job, Status
from jobs.preview_marks import end_all_app_previews
from repos.workspaces.merge_check import remove_abandoned_checks

_GRACE_SECONDS = 3
_LEAVING_SECONDS = 8


def end_service_processes() -> None:
    """Ends web servers, clusters, sweeps, tasks, merge checks and previews. The caller holds the lock."""
    for grace in (_GRACE_SECONDS, 0, 0, 0, 0):  # One may start another just before it ends.
        if not (found := _service_processes()):
            break
        processes.end(found, grace)
    remove_abandoned_checks()
    end_all_app_previews()


def dismiss_idle_runners() -> None:
    """Waits for the lingering runners, which leave once they find the service's lock free."""
    runners = wakeups.live_runners()
    for job_id in runners:
        wakeups.notify_runner(job_id)
    with suppress(DatabaseError):
        running = Job.objects.filter(pk__in=runners, status=Status.RUNNING).values_list("pk", flat=True)
        processes.wait_for_exit([runners[pk] for pk in runners.keys() - set(running)], _LEAVING_SECONDS)


def _service_processes() -> list[psutil.Process]:
    folder = str(paths.data_folder())
    marked = [each for each in psutil.process_iter() if processes.mark_of(each, SERVICE_MARK) == folder]
    # A runner has the mark from the worker that forked it, and so has its child until that execs.
    runners = {runner.pid for runner in wakeups.live_runners().values()}
    found = []
    for process in marked:
        with suppress(psutil.Error):
            if process != psutil.Process() and runners.isdisjoint({process.pid, process.ppid()}):
                found.append(process)
    return found
