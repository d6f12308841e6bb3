"""Runs the repo's check on what the owner has committed in a job's terminal."""

from collections.abc import Callable

import psutil
from django.utils.translation import gettext as _

from ccbridge.core import processes
from ccbridge.core.text import storable
from jobs.models import Job, Status
from repos.secrets import Mask


def check_new_commits(job: Job, say: Callable[[str], None]) -> None:
    """Checks a head that has not passed and records the result, unless files are left uncommitted."""
    workspace = job.workspace()
    repo = workspace.context.settings
    if not (repo.check and workspace.mergeable) or job.status == Status.RUNNING:
        return
    head = workspace.head()
    if not head or head == job.passed_head or not workspace.has_work_to_check() or workspace.uncommitted():
        return
    facts = {"commit": head[:10], "check": repo.check}
    say(_("Running the check on %(commit)s: %(check)s") % facts)
    try:
        finished = workspace.launcher().shell(repo.check)
    except KeyboardInterrupt:  # It does not reach the check, which has a session of its own.
        processes.end(psutil.Process().children(recursive=True), 2)
        return
    output = storable(Mask(repo)(finished.output))
    Job.objects.filter(pk=job.pk).update(
        check_output=output, **({"passed_head": head} if finished.ok else {})
    )
    if finished.ok:
        say(_("The check passed on %(commit)s: %(check)s") % facts)
    else:
        say(output)
        say(_("The check failed on %(commit)s: %(check)s") % facts)
