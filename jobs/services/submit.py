"""Turns a brief into a queued job."""

import re
from collections.abc import Iterable, Mapping
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from ccbridge.core.actors import Actor
from ccbridge.core.errors import invalid
from ccbridge.core.machines import calls, registry
from ccbridge.core.text import checked_text, shorten, storable, storable_json
from jobs import lifecycle
from jobs.models import EventKind, Job, Routine, Status
from jobs.services import messages
from jobs.services.attachments import find_attachments
from jobs.services.terminal_sessions import checked_session
from repos.inputs.patterns import check_patterns
from repos.models import Effort, Mode
from repos.settings import RepoSettings, repo_named, settings_of
from repos.workspaces import workspace_class

MAX_TITLE = 1000
MAX_LABELS = 50
MAX_DEPENDENCIES = 100
_MODEL_NAME = re.compile(r"\w[\w.:@/\[\]-]{0,199}", re.ASCII)


def submit_job(
    *,
    repo: str,
    brief: str,
    title: str = "",
    model: str = "",
    effort: str = "",
    base_branch: str = "",
    plan_first: bool = False,
    inputs: Iterable[str] | None = None,
    staged: bool = False,
    depends_on: Iterable[int] = (),
    labels: Mapping[str, str] | None = None,
    attachments: Iterable[int] = (),
    from_session: str = "",
    routine: Routine | None = None,
    by: Actor,
) -> Job:
    by.require("write")
    if earlier := messages.already_posted(by):
        return earlier
    job = Job(repo=repo_named(repo), brief=checked_text(brief, "brief"), routine=routine, created_by=by.name)
    settings, job.machine = settings_of(job.repo), job.repo.machine
    job.title = _title(title, job.brief)
    job.model = checked_model(model)
    job.effort = checked_effort(effort)
    job.labels = checked_labels(labels or {})
    job.planning = plan_first
    job.mode = Mode.STAGED if staged else settings.mode
    job.sandboxed = settings.sandbox
    job.inputs = [storable(pattern) for pattern in inputs or settings.inputs]
    job.base_branch, job.from_session = _checked_on_disk(
        job, settings, storable(base_branch).strip(), from_session
    )
    files, dependencies = find_attachments(attachments), checked_dependencies(depends_on)
    with transaction.atomic():
        job.save()
        job.depends_on.add(*dependencies)
        lifecycle.log(job.pk, EventKind.STATUS, Status.QUEUED.value, by=by, status=Status.QUEUED.value)
        messages.post(job, job.brief, attachments=files, by=by)
    return lifecycle.get_job(job.pk)


@calls.on_machine(lambda job, *_rest: job.machine, or_here=True)
def _checked_on_disk(job: Job, settings: RepoSettings, base: str, session: str) -> tuple[str, UUID | None]:
    """Returns the base branch and the session. While the machine is away, the first Run does the checking."""
    if not job.is_here:
        if session.strip() or (base and job.mode != Mode.WORKTREE):
            raise registry.away(job.machine)
        return base, None
    session_id = checked_session(session, settings.path)
    check_patterns(settings, job.inputs)
    return workspace_class(job.mode).choose_base(settings, base), session_id


def _title(title: str, brief: str) -> str:
    if len(title) > MAX_TITLE:
        raise invalid(_("A title may have 1,000 characters at most; put the rest in the brief."))
    first_line = brief.strip().partition("\n")[0].strip()
    return storable(title).strip() or shorten(first_line.lstrip("# ") or first_line, 80)


def checked_model(name: str) -> str:
    if (name := name.strip()) and not _MODEL_NAME.fullmatch(name):
        raise invalid(_("Name the model as Claude Code does, such as sonnet or opus."))
    return name


def checked_effort(level: str) -> str:
    if (level := level.strip().lower()) and level not in Effort.values:
        raise invalid(_("Choose an effort of %(choices)s.") % {"choices": ", ".join(Effort.values)})
    return level


def checked_labels(labels: Mapping[str, str]) -> dict[str, str]:
    if len(labels) > MAX_LABELS or any(
        len(key) > 100 or len(str(text)) > 500 for key, text in labels.items()
    ):
        raise invalid(_("Use at most 50 labels, with names of up to 100 and values of up to 500 characters."))
    return storable_json(dict(labels))


def checked_dependencies(ids: Iterable[int]) -> set[int]:
    if len(wanted := set(ids)) > MAX_DEPENDENCIES:
        raise invalid(_("A job may depend on 100 others at most."))
    found = Job.objects.filter(pk__in=[pk for pk in wanted if 0 < pk < 2**63]).values_list("pk", flat=True)
    if missing := wanted.difference(found):
        raise invalid(_("There is no job %(id)s to depend on; check the id.") % {"id": min(missing)})
    return wanted
