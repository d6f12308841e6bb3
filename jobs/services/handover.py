"""Tells a routine's tick what the earlier ones have left: a report, answers and the memory file."""

from django.utils import timezone

from ccbridge.core.nofollow import open_regular
from ccbridge.core.text import storable, tail
from jobs.human_queue import allowance_left, questions_prompt
from jobs.models import Job, Run
from repos import bridge_files
from repos.settings import RepoSettings, settings_of

MAX_REPORT = 12_000
MAX_MEMORY = 20_000


def tick_preamble(job: Job) -> str:
    """Returns the text that precedes a tick's brief, or an empty string for any other job."""
    if not job.routine:
        return ""
    introduction = (
        f"[cc-bridge] This job is one tick of the routine {job.routine.name!r}, started on"
        f" {timezone.localtime():%A %Y-%m-%d %H:%M %Z}. Your questions and requests share a daily limit, of"
        f" which {allowance_left(job.repo)} is left; one beyond it is set aside. A question is put to the"
        " owner only once, so name its subject in it."
    )
    parts = [introduction, _last_report(job), questions_prompt(job.repo), _memory(settings_of(job.repo))]
    return storable("\n\n".join(filter(None, parts)))


def _last_report(job: Job) -> str:
    """Returns the report of the newest tick that has one, however lately an older one was answered."""
    earlier = Run.objects.filter(job__routine=job.routine_id).exclude(job=job).exclude(report="")
    if not (last := earlier.order_by("-job_id", "-number").first()):
        return "No earlier tick has left a report."
    when = timezone.localtime(last.job.created_at)
    heading = f"The last report (job {last.job_id} of {when:%Y-%m-%d %H:%M}, now {last.job.status}):"
    first = earlier.filter(job=last.job_id).earliest("number")
    # A plan is not what the tick has done.
    if first.report in last.report or (job.routine and job.routine.plan_first):
        return f"{heading}\n{_quoted(last.report, MAX_REPORT)}"
    reports = (_quoted(run.report, MAX_REPORT // 2) for run in (first, last))
    return f"{heading}\n" + "\nAfter the owner's reply:\n".join(reports)


def _quoted(report: str, room: int) -> str:
    if len(report) > room:  # Its questions are at the end.
        report = f"{report[: room // 2]}\n[…]\n{tail(report, room // 2)}"
    return f"<report>\n{report}\n</report>"


def _memory(settings: RepoSettings) -> str:
    path = settings.memory_file
    advice = (
        f"Your memory file is {path}. Before you end, rewrite it at that very path with what the next tick"
        " must know, and keep it short. It needs no commit and no merge."
    )
    try:
        bridge_files.make_folder(settings, path)
        with open_regular(*bridge_files.split_at_trusted_root(settings, path)) as file:
            text = file.read(4 * MAX_MEMORY + 4).decode("utf-8-sig", "replace")
    except FileNotFoundError:
        text = ""
    except OSError as error:
        return f"{advice} It cannot be read now ({error.strerror}); say so in your report."
    if not text.strip():
        return f"{advice} It is empty."
    cut = "\nThat is only its start: read the rest, and shorten it." if len(text) > MAX_MEMORY else ""
    return f"{advice} It holds:\n<memory>\n{text[:MAX_MEMORY].strip()}\n</memory>{cut}"
