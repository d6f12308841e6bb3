"""When the model would stop, the Stop hook sends it back or makes the Run's ending of its report."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from threading import Event

from artifacts.collection import collect_artifacts, file_test, missing_artifacts, scratch_artifacts
from ccbridge.core.language import gettext as _
from ccbridge.core.phrases import gettext_noop, joined
from ccbridge.core.text import listing_for_model, storable, tail
from jobs.models import EventKind, FailType, Job, RunStatus
from jobs.queue.endings import Ending, failure
from jobs.reports import StagedResult, read_artifacts, read_report, read_result
from jobs.runner.event_log import EventLog
from repos.workspaces import Workspace

MAX_SEND_BACKS = 2
_STATUSES = {"done": RunStatus.DONE, "partial": RunStatus.PARTIAL, "blocked": RunStatus.BLOCKED}


class StopHook:
    def __init__(self, job: Job, workspace: Workspace, log: EventLog) -> None:
        self.job = job
        self.workspace = workspace
        self.log = log
        self.run = log.run
        self.send_backs = 0

    def save_draft(self, text: str) -> None:
        """Stores a would-be last message at once, so that a crash loses none of its questions."""
        text = storable(self.log.mask(text)).strip()
        if text and self.run.drafts[-1:] != [text]:
            self.run.drafts.append(text)
            self.run.save(update_fields=["drafts"])

    def reason_to_continue(self, last_message: str, stopping: Event) -> str:
        """Returns what the model is sent back for, or nothing if it may stop."""
        self.save_draft(last_message)
        self.job.refresh_from_db(fields=["planning"])
        problems = "" if self.job.planning or stopping.is_set() else joined("\n\n", self._problems(stopping))
        if not problems or self.send_backs >= MAX_SEND_BACKS or stopping.is_set():
            return ""
        self.send_backs += 1
        notice = _("Sent back (%(number)s of %(limit)s).") % {
            "number": self.send_backs,
            "limit": MAX_SEND_BACKS,
        }
        self.log.notice(joined(" ", [notice, problems]))
        return (
            f"{problems}\n\nYour report stands. Add only what has changed; a section you repeat replaces it."
        )

    def _problems(self, stopping: Event) -> Iterator[str]:
        files = self.workspace.left_to_commit()
        if not files and self._check_is_due():
            yield from self._check(stopping)
            files = self.workspace.left_to_commit()
        if files:
            facts = {"names": listing_for_model(files, 50), "advice": self.workspace.commit_advice()}
            yield gettext_noop("These files are not committed: %(names)s. %(advice)s") % facts
        yield from self._artifact_problems()
        try:
            self._staged_result()
        except ValueError as problem:
            yield str(problem)

    def _artifacts(self) -> tuple[str, ...]:
        return read_artifacts(self.run.drafts, file_test(self.workspace))

    def _artifact_problems(self) -> Iterator[str]:
        listed = self._artifacts()
        if missing := missing_artifacts(self.workspace, listed):
            problem = gettext_noop("These artifacts do not exist: %(names)s. Make them, or correct the list.")
            yield problem % {"names": listing_for_model(missing)}
        if temporary := scratch_artifacts(self.workspace, listed):
            yield gettext_noop(
                "These artifacts are in the scratch folder, where the owner cannot open them: "
                "%(names)s. Move them to your workspace, and list all artifacts again."
            ) % {"names": listing_for_model(temporary)}

    def _check_is_due(self) -> bool:
        has_check = bool(self.workspace.context.settings.check)
        return (
            has_check and self.workspace.has_work_to_check() and self.workspace.head() != self.job.passed_head
        )

    def _check(self, stopping: Event) -> Iterator[str]:
        repo, head = self.workspace.context.settings, self.workspace.head() or ""
        self.log.begin_command("check", repo.check, repo.bash_max_minutes * 60)
        self.log.show_activity()
        self.log.calls.begin("check")
        finished = self.workspace.launcher().shell(repo.check)
        self.log.calls.end("check")
        self.log.end_command("check")
        if stopping.is_set():  # We ended it, so its exit status says nothing about the work.
            return
        self.job.check_output = storable(self.log.mask(finished.output))
        self.job.passed_head = head if finished.ok else self.job.passed_head
        self.job.save(update_fields=["check_output", "passed_head"])
        facts = {"commit": head[:10], "check": repo.check}
        output = tail(self.job.check_output, 4000)
        heading = _("The check failed on %(commit)s: %(check)s") % facts
        self.run.check_failure = "" if finished.ok else joined("\n", [heading, output])
        self.run.save(update_fields=["check_failure"])
        if finished.ok:
            self.log.notice(_("The check passed on %(commit)s: %(check)s") % facts)
        else:
            self.log.write(EventKind.ERROR, self.run.check_failure)
            problem = gettext_noop("The check `%(check)s` failed. Fix that and commit.") % facts
            yield joined("\n", [problem, output])

    def _staged_result(self) -> StagedResult | None:
        if (raw := self.workspace.result_file()) is None:
            return None
        masked = self.log.mask(raw.decode(errors="surrogateescape"))
        return read_result(masked.encode(errors="surrogateescape"))

    def outcome(self) -> Ending:
        """Returns how the Run ends after a turn that had no error."""
        try:
            result = self._staged_result()
        except ValueError as problem:
            self.log.notice(str(problem))
            if self.run.drafts:
                return Ending(RunStatus.PARTIAL, FailType.NO_REPORT, str(problem))
            return failure(FailType.NO_REPORT, str(problem))
        if result:
            return _ending_of(result)
        if self.run.drafts:
            return Ending(RunStatus.DONE)
        return failure(FailType.NO_REPORT, _("Claude Code ended without a report; reply to ask for one."))

    def complete(self, ending: Ending) -> Ending:
        """Adds the report, however the Run ended. Call it once the job's commands have ended."""
        report = read_report(self.run.drafts)
        with suppress(ValueError):  # A Run that ran out of time, say, may have written one too.
            if ending.result is None and (result := self._staged_result()):
                ending = replace(ending, result=result.data)
        listed = [*self._artifacts(), *self.workspace.outputs()]
        return replace(
            ending,
            report=report.text or ending.report,
            questions=report.questions,
            artifacts=collect_artifacts(self.workspace, listed) if listed else [],
        )


def _ending_of(result: StagedResult) -> Ending:
    status = _STATUSES[result.status]
    ending = Ending(status, report=f"{result.status}: {result.reason}".rstrip(": "), result=result.data)
    if status == RunStatus.DONE:
        return ending
    fallback = FailType.BLOCKED_BY_INPUT if status == RunStatus.BLOCKED else ""
    silence = _("Its result.json says %(status)s, and gives no reason.") % {"status": result.status}
    reason = result.reason or silence
    return replace(ending, fail_type=result.fail_type or fallback, reason=reason)
