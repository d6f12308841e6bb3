"""These functions tell a runner or the cluster that there is work. The sweep repeats a lost wake-up."""

import psutil
from django.db import transaction

from ccbridge.core import locks, paths, processes, tasks, wakeup_pipe

# Named and not imported, since the runner's imports are heavy.
_START_RUNNERS = "jobs.runner.main.start_runners"


def runner_name(job_id: int) -> str:
    """Names the lock that a job's runner holds, and the pipe that it listens on."""
    return f"job-{job_id}"


def runner_of(job_id: int) -> psutil.Process | None:
    name = runner_name(job_id)
    return processes.by_identity(paths.run_file(f"{name}.lock").read_text()) if locks.is_held(name) else None


def live_runners() -> dict[int, psutil.Process]:
    """Returns every runner on this machine by the id of its job."""
    job_ids = (int(pipe.stem.removeprefix("job-")) for pipe in paths.folder("run").glob("job-*.pipe"))
    return {job_id: runner for job_id in job_ids if (runner := runner_of(job_id))}


def notify_runner(job_id: int) -> bool:
    """Has the job's runner look at the job now, and returns whether one was listening."""
    return wakeup_pipe.notify(runner_name(job_id))


def nudge_runner(job_id: int) -> None:
    """After the commit, has the job's runner look at the job again, if it has one."""
    transaction.on_commit(lambda: notify_runner(job_id))


def wake_job(job_id: int, machine: str = "") -> None:
    """After the commit, has the job's runner look at it, or has its machine's cluster start one."""

    def wake() -> None:
        if not notify_runner(job_id):
            tasks.enqueue(_START_RUNNERS, job_id, machine=machine)

    transaction.on_commit(wake, robust=True)


def wake_queue() -> None:
    """After the commit, has the cluster start whatever can start. Other machines look once a second."""
    tasks.enqueue(_START_RUNNERS)
