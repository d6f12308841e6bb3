"""An attempt is one try at a Run: it prepares the workspace, opens the session and follows it."""

from dataclasses import replace

from ccbridge.core import disk, machines
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.machines import registry
from ccbridge.core.text import shorten
from ccbridge.core.wakeup_pipe import WakeupPipe
from jobs import transcripts
from jobs.merging.rewritten_base import rebase_if_blocked
from jobs.models import Attachment, FailType, Run, RunStatus
from jobs.queue.endings import Ending, failure
from jobs.runner import prompt
from jobs.runner.delivery import MessageDelivery
from jobs.runner.event_log import EventLog
from jobs.runner.launch import Launch
from jobs.runner.permissions import ToolPermissions
from jobs.runner.session import Session
from jobs.runner.stop_hook import StopHook
from jobs.runner.turn_loop import DeadEnd, Interrupted, TurnLoop, UnreadableTranscript
from jobs.runner.watchdog import Watchdog
from jobs.services import chains, handover
from jobs.services.attachments import copy_to_job
from repos.checkpoints import unprotected
from repos.secrets import Mask

_WAITS_FOR_MACHINE = 3
_MAY_LINGER = (RunStatus.DONE, RunStatus.PARTIAL)


class Attempt:
    def __init__(self, run: Run, session: Session, wakeup: WakeupPipe) -> None:
        self.run, self.session = run, session
        self.job = run.job
        self.workspace = self.job.workspace()
        self.log = EventLog(run, Mask(self.workspace.context.settings))
        self.stop_hook = StopHook(self.job, self.workspace, self.log)
        self.watchdog = Watchdog(run, session, wakeup)
        self._loop: TurnLoop | None = None

    def execute(self) -> Ending:
        """Returns how the Run ended, once its commands have. Raises Interrupted to have it tried again."""
        try:
            return self._execute()
        finally:
            self.log.calls.close()

    def _execute(self) -> Ending:
        with self.watchdog:
            try:
                ending = self._work()
            except Refusal as refusal:
                ending = failure(refusal.code if refusal.code in FailType else FailType.SETUP, refusal.detail)
                if self._may_wait_for_machine(refusal):
                    ending = Ending(RunStatus.HELD, reason=refusal.detail)
            except UnreadableTranscript:  # Even a fresh session has one if it carries on the owner's.
                reason = _("Claude Code cannot read the session to carry on; submit the job without it.")
                ending = failure(FailType.AGENT_ERROR, reason)
            except Interrupted as interruption:
                if not self.watchdog.ending:
                    raise Interrupted(self.log.mask(str(interruption))) from None
                ending = self.watchdog.ending
        ending = self.watchdog.ending or ending
        repo = self.workspace.context.settings
        # A repo's own hooks, and MCP servers, could go on working, unwatched, in a Claude Code left open.
        may_linger = ending.status in _MAY_LINGER and not self.session.may_start_a_turn
        if may_linger and not (repo.trust_repo_settings or repo.mcp_servers):
            self.session.end_commands()
        else:
            self.session.close()
        self.log.calls.end_all()
        return self._with_full_reason(self.stop_hook.complete(ending))

    def _work(self) -> Ending:
        self._prepare()
        launch = Launch.of(self.job, self.workspace)
        try:
            return self._run_session(launch)
        except UnreadableTranscript:
            self.session.close()
            self.session.abandon(self.job)
            return self._run_fresh_session(launch)
        except DeadEnd as dead_end:
            return self._leave_dead_end(launch, shorten(str(dead_end), 500))

    def _leave_dead_end(self, launch: Launch, said: str) -> Ending:
        notice = _(
            "The session cannot go on (%(said)s). A fresh one is given the brief, reports and answers."
        )
        self.log.notice(notice % {"said": said})
        earlier = self.job.session_id
        self.session.close()
        self.session.abandon(self.job)
        ending = self._run_fresh_session(launch, prompt.DEAD_END.format(said=said))
        if ending.status == RunStatus.FAILED and not (self._loop and self._loop.model_has_answered):
            # The history was not to blame, so it is kept for the next reply.
            self.job.session_id = earlier
            self.job.save(update_fields=["session_id"])
        return ending

    def _run_fresh_session(self, launch: Launch, cause: str = "") -> Ending:
        """Runs the attempt's last session, so that a fault which comes back cannot make a loop."""
        try:
            return self._run_session(launch, cause)
        except DeadEnd as dead_end:
            return dead_end.ending

    def _prepare(self) -> None:
        if disk.is_full():
            raise Refusal(FailType.SETUP, disk.full_message())
        self._adopt_sandbox_setting()
        is_first = not self.job.workspace_state
        self.workspace.prepare(self.job.remember)
        if self.job.inputs_changed:
            self.workspace.verify_inputs()
            self.job.inputs_changed = False
            self.job.save(update_fields=["inputs_changed"])
        if news := rebase_if_blocked(self.job, self.workspace):
            self.log.notice(news)
        if is_first and (start := self.workspace.starting_point()):
            self.log.notice(start)
        for folder in (self.workspace.context.scratch, self.workspace.context.attachments):
            folder.mkdir(parents=True, exist_ok=True)
        self.workspace.hand_out_files()
        self._fetch_attachments()
        self._take_checkpoint()

    def _fetch_attachments(self) -> None:
        """Refuses if an attachment's machine has gone away since the claim. Delivery reports other faults."""
        if not machines.is_shared():
            return
        for attachment in Attachment.objects.filter(messages__job=self.job, messages__seen=False):
            try:
                copy_to_job(attachment, self.workspace.context.attachments)
            except Refusal as refusal:
                if self._may_wait_for_machine(refusal):
                    raise

    def _may_wait_for_machine(self, refusal: Refusal) -> bool:
        """Says whether to go back to the queue. A machine that is online may still never be reached."""
        if refusal.code != registry.AWAY:
            return False
        latest = self.job.runs.filter(number__gte=self.run.number - _WAITS_FOR_MACHINE)
        return latest.filter(status=RunStatus.HELD).count() < _WAITS_FOR_MACHINE

    def _take_checkpoint(self) -> None:
        checkpoints = self.workspace.checkpoints
        checkpoints.start(self.run.number)
        self.log.calls = checkpoints.record_calls()
        for warning in unprotected.warnings(checkpoints.unprotected()):
            self.log.notice(warning)

    def _adopt_sandbox_setting(self) -> None:
        """Keeps a job from running bare in a repo that has turned the sandbox on since it was submitted."""
        if self.job.sandboxed or not self.workspace.context.settings.sandbox:
            return
        if self.job.workspace_state:
            reason = _("The repo now uses the sandbox, and this job began without it; submit a new job.")
            raise Refusal(FailType.SANDBOX, reason)
        self.job.sandboxed = True
        self.job.save(update_fields=["sandboxed"])
        self.workspace = self.stop_hook.workspace = self.job.workspace()

    def _run_session(self, launch: Launch, cause: str = "") -> Ending:
        if self.watchdog.ending:
            return self.watchdog.ending
        claude, has_history = self.session.open(self.job, launch)
        delivery = MessageDelivery(
            self.job, claude, self.workspace.context.attachments, has_history=has_history
        )
        notes = [] if has_history else self._preamble(delivery, cause)
        has_sent = delivery.send(*notes, prompt.INTERRUPTED if self.run.recoveries else "")
        permissions = ToolPermissions(self.job.pk, self.log)
        # A session that stopped at a call takes it up again by itself.
        if not has_sent and not permissions.settled:
            delivery.send(prompt.CONTINUE)
        elif not has_sent and self._ends_in_terminal(launch):
            delivery.send(prompt.CALL_AGAIN)
        self._loop = TurnLoop(self.job, delivery, permissions, self.stop_hook, self.watchdog)
        return self._loop.follow()

    def _ends_in_terminal(self, launch: Launch) -> bool:
        transcript = launch.transcript(str(self.job.session_id))
        return transcript is not None and transcripts.ends_in_terminal(transcript)

    def _preamble(self, delivery: MessageDelivery, cause: str) -> list[str]:
        if (recap := delivery.recap()) and not cause:
            self.log.notice(
                _("The transcript was lost. This is a fresh session, given the brief and reports.")
            )
        reports = chains.dependency_reports(self.job, self.workspace.context.attachments)
        return [handover.tick_preamble(self.job), reports, *recap, cause]

    def _with_full_reason(self, ending: Ending) -> Ending:
        reason = ending.reason
        if disk.is_full():
            disk.maintain_reserve()
            if ending.status == RunStatus.FAILED and disk.full_message() not in reason:
                reason = disk.full_message() + "\n" + reason
        return replace(ending, reason=self.log.mask(reason))
