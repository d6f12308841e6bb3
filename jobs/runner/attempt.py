"""One try at a Run: prepare the workspace, open the session, follow it, and say how it ended."""

from dataclasses import replace

from django.utils.translation import gettext as _

from ccbridge.core import disk
from ccbridge.core.errors import Refusal
from jobs import lifecycle, routines
from jobs.endings import Ending, failure
from jobs.models import FailType, Run, RunStatus
from jobs.runner import prompt
from jobs.runner.dialogue import Dialogue, Interrupted, UnreadableTranscript
from jobs.runner.gate import Gate
from jobs.runner.journal import Journal
from jobs.runner.launch import Launch
from jobs.runner.mail import Mail
from jobs.runner.review import Review
from jobs.runner.secrets import Mask
from jobs.runner.session import Session
from jobs.runner.watch import Bell, Watch

_MAY_LINGER = (RunStatus.DONE, RunStatus.PARTIAL)


class Attempt:
    def __init__(self, run: Run, session: Session, bell: Bell) -> None:
        self.run, self.session = run, session
        self.job = run.job = lifecycle.get_job(run.job_id)
        self.workspace = self.job.workspace()
        self.journal = Journal(run, Mask(self.workspace.site.settings))
        self.review = Review(self.job, self.workspace, self.journal)
        self.watch = Watch(run, session, bell)

    def make(self) -> Ending:
        """Returns with the job's commands ended. Raises Interrupted if the Run should be tried again."""
        with self.watch:
            try:
                ending = self._work()
            except Refusal as refusal:
                ending = failure(refusal.code if refusal.code in FailType else FailType.SETUP, refusal.detail)
            except Interrupted as interruption:
                if not self.watch.ending:
                    raise Interrupted(self.journal.mask(str(interruption))) from None
                ending = self.watch.ending
        ending = self.watch.ending or ending
        # A repo's own hooks and servers could go on working, unwatched, in a Claude Code left open.
        if ending.status in _MAY_LINGER and not self.workspace.site.settings.trust_repo_settings:
            self.session.end_commands()
        else:
            self.session.close()
        return self._explained(self.review.complete(ending))

    def _work(self) -> Ending:
        self._prepare()
        launch = Launch.of(self.job, self.workspace)
        try:
            return self._converse(launch)
        except UnreadableTranscript:
            self.session.close()
            self.session.abandon(self.job)
            return self._converse(launch)

    def _prepare(self) -> None:
        if disk.is_full():
            raise Refusal(FailType.SETUP, disk.full_advice())
        self._keep_up_with_sandbox()
        is_first = not self.job.workspace_state
        self.workspace.prepare(self.job.remember)
        if is_first and (start := self.workspace.starting_point()):
            self.journal.notice(start)
        for folder in (self.workspace.site.scratch, self.workspace.site.attachments):
            folder.mkdir(parents=True, exist_ok=True)

    def _keep_up_with_sandbox(self) -> None:
        """A repo that asks for the sandbox never has a job run bare, even one submitted earlier."""
        if self.job.sandboxed or not self.workspace.site.settings.sandbox:
            return
        if self.job.workspace_state:
            reason = _("The repo now uses the sandbox, and this job began without it; submit a new job.")
            raise Refusal(FailType.SANDBOX, reason)
        self.job.sandboxed = True
        self.job.save(update_fields=["sandboxed"])
        self.workspace = self.review.workspace = self.job.workspace()

    def _converse(self, launch: Launch) -> Ending:
        if self.watch.ending:
            return self.watch.ending
        claude, remembers = self.session.open(self.job, launch)
        mail = Mail(self.job, claude, self.workspace.site.attachments)
        notes = [] if remembers else self._introduction(mail)
        has_sent = mail.send(*notes, prompt.INTERRUPTED if self.run.recoveries else "")
        gate = Gate(self.job.pk, self.journal)
        # A session that stopped at a call takes it up again by itself.
        if not has_sent and not gate.settled:
            mail.send(prompt.CONTINUE)
        return Dialogue(self.job, mail, gate, self.review, self.watch).follow()

    def _introduction(self, mail: Mail) -> list[str]:
        if recap := mail.recap():
            self.journal.notice(
                _("The transcript was lost. This is a fresh session, given the brief and reports.")
            )
        return [routines.handover(self.job), *recap]

    def _explained(self, ending: Ending) -> Ending:
        reason = ending.reason
        if disk.is_full():
            disk.tend_reserve()
            if ending.status == RunStatus.FAILED and disk.full_advice() not in reason:
                reason = f"{disk.full_advice()}\n{reason}"
        return replace(ending, reason=self.journal.mask(reason))
