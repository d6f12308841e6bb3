"""Tells whether a job's head, merged with a commit of the base, passes the repo's check."""

from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.text import listing, tail
from jobs.models import Job
from repos.git.command import Git
from repos.git.landing import merge_trees
from repos.workspaces.merge_check import Progress, check_merge, needs_check

_OUTPUT_IN_REFUSAL = 4000


def require_merge_passes(job: Job, *, head: str, base: str, progress: Progress = lambda _step: None) -> None:
    """Refuses with `check_failed` or `conflict` unless the merge of the commits `head` and `base` passes.

    `head` itself must have passed. It returns at once if the repo has no check or the base adds nothing.
    Otherwise it takes as long as `setup` and `check`, so the caller must not hold the repo's lock.
    """
    workspace = job.workspace()
    context, git = workspace.context, Git(workspace.context.settings.path)
    if not context.settings.check:
        return
    tree, conflicts = merge_trees(git, base, head, workspace.queue_files())
    if conflicts is not None:
        detail = _("The job conflicts with %(base)s in %(files)s; reply and ask it to merge %(base)s in.")
        names = {"base": workspace.base_name, "files": listing(conflicts)}
        raise Refusal("conflict", detail % names, files=conflicts)
    if not needs_check(git, head=head, base=base, tree=tree):
        return
    try:
        finished = check_merge(context, head=head, base=base, tree=tree, progress=progress)
    except OSError as error:
        detail = _("The folder for checking the merge could not be made (%(error)s); fix that, then merge.")
        raise Refusal("setup", detail % {"error": error}) from None
    Job.objects.filter(pk=job.pk, passed_head=head).update(check_output=finished.output)
    if not finished.ok:
        output = tail(finished.output, _OUTPUT_IN_REFUSAL)
        detail = f"{merge_check_failed(job).detail}\n{output}"
        if run := job.runs.only("job").last():
            job.runs.filter(pk=run.pk).update(check_failure=detail)
        raise Refusal("check_failed", detail)


def merge_check_failed(job: Job) -> Refusal:
    detail = _(
        "The repo's check failed on the merge with %(base)s; reply and ask the job to merge %(base)s in"
        " and make it pass."
    )
    return Refusal("check_failed", detail % {"base": job.workspace().base_name})
