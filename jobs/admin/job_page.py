"""Supplies what the job page shows. Each piece is worked out only if the template asks for it."""

import time
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db.models import Max, Q
from django.utils.translation import gettext_lazy

from ccbridge.core.errors import Refusal
from ccbridge.core.machines import registry
from ccbridge.core.text import quoted_output, tail
from ccbridge.core.tokens import digest
from jobs import merging
from jobs.admin.job_files import OutsideFiles
from jobs.admin.job_players import PAGE_PLAYERS, Player, Playlist
from jobs.admin.job_refusals import Refusals
from jobs.admin.job_turns import Conversation, Turn, TurnReport
from jobs.app_previews.process import AppPreview
from jobs.app_previews.service import obstacle_to_preview, preview_of
from jobs.merging.snapshots import Snapshot
from jobs.models import (
    AnyHold,
    Decision,
    DecisionKind,
    DecisionStatus,
    Job,
    PullRequest,
    Push,
    QueuedMerge,
    Run,
    Status,
)
from jobs.queue.holds import all_holds
from jobs.services import chains, denials
from repos.models import Effort
from repos.workspaces.base import Commit, FileChange, ResetHint, Workspace

PAGE_FILES = 50
_COMMITS_SHOWN = 50
# How often git is asked about a running job. At rest it is asked when the job changes or the page wakes.
_GIT_SECONDS = 15

# For a merge refusal that the job can mend: the button, and what it says to the job.
_NEXT_STEPS = {
    "uncommitted_changes": (
        gettext_lazy("Ask it to commit"),
        gettext_lazy("Commit the files that you left uncommitted, or remove those that are not needed."),
    ),
    "conflict": (
        gettext_lazy("Ask it to resolve the conflict"),
        gettext_lazy("Merge %(base)s into your branch, resolve the conflicts and commit."),
    ),
    "check_failed": (
        gettext_lazy("Ask it to fix the check"),
        gettext_lazy("The repo's check has not passed on your last commit. Make it pass and commit."),
    ),
    "base_rewritten": (
        gettext_lazy("Move it onto the new base"),
        gettext_lazy(
            "%(base)s was rewritten. Check your work on top of it, resolve any conflicts and commit."
        ),
    ),
    "branch_mismatch": (
        gettext_lazy("Ask it to restore its folder"),
        gettext_lazy("See that your work is committed on the branch %(branch)s, and report."),
    ),
}
_FIX_MERGE = gettext_lazy(
    "The repo's check fails on the merge of your branch and %(base)s. Merge %(base)s into your branch, make"
    " the check pass and commit. It printed:"
)
_AWAY = gettext_lazy("%(name)s is away. Its files, and the job's next steps, wait until it is back.")
_RETIRED = gettext_lazy("%(name)s is retired. The job's reports and log remain.")
_OUTPUT_IN_REPLY = 4000
_NOTHING_TO_MERGE = {"not_mergeable", "no_commits"}
_UNEXPLAINED = {*_NOTHING_TO_MERGE, registry.AWAY}


@dataclass(frozen=True)
class Blocker:
    refusal: Refusal
    button: str = ""
    reply: str = ""
    may_retry: bool = False
    """Merging again may get past it."""


class JobPage:
    efforts = Effort.choices

    def __init__(self, job: Job) -> None:
        self.job = job
        # This comes first, since a merge by hand changes the status that the page shows.
        self._refreshed = merging.refresh_if_changed(job)

    # These are cheap, since every poll asks for them.

    @cached_property
    def run(self) -> Run | None:
        return self.job.runs.defer("report", "reason", "drafts").last()

    @cached_property
    def activity(self) -> dict[str, Any] | None:
        if self.job.status != Status.RUNNING or not (self.run and self.run.activity):
            return None
        return {**self.run.activity, "started_at": datetime.fromisoformat(self.run.activity["started_at"])}

    @cached_property
    def holds(self) -> list[AnyHold]:
        holds = all_holds(self.job.machine) if self.job.status == Status.QUEUED else []
        return [hold for hold in holds if hold.covers(self.job.chosen_model)]

    @cached_property
    def shows_machine(self) -> bool:
        return registry.are_several()

    @cached_property
    def absence(self) -> str:
        """Says that the job's machine is away, since only then does another one draw this page."""
        if self.job.is_here:
            return ""
        text = _RETIRED if registry.is_retired(self.job.machine) else _AWAY
        return text % {"name": self.job.machine}

    @cached_property
    def push(self) -> Push | None:
        return self.job.pushes.last()

    @cached_property
    def app_preview(self) -> AppPreview | None:
        return preview_of(self.job.pk)

    @cached_property
    def offers_app_preview(self) -> bool:
        return self.job.is_here and obstacle_to_preview(self.job, self.workspace) is None

    @cached_property
    def queued_merge(self) -> QueuedMerge | None:
        return merging.latest_merge(self.job)

    @cached_property
    def pull_request(self) -> PullRequest | None:
        return self.job.latest_pull_request()

    @property
    def pull_request_branch(self) -> str:
        return self.workspace.on_remote(self.pull_request.branch) if self.pull_request else ""

    @cached_property
    def chain(self) -> list[chains.Stage]:
        return chains.chain_of(self.job)

    @cached_property
    def status_stamp(self) -> str:
        job, holds = self.job, [(hold.reason, hold.until) for hold in self.holds]
        facts = (
            job.is_here,
            job.waiting_on,
            job.waiting_detail,
            job.cancel_requested_by,
            job.cost_usd,
            self.activity,
            self.app_preview and self.app_preview.state,
            self.run and self.run.background_commands,
            holds,
            [(stage.job.pk, stage.job.status) for stage in self.chain],
        )
        return digest(repr(facts))[:12]

    @cached_property
    def result_stamp(self) -> str:
        """Returns a digest that changes when the part below the status, which needs git, may have."""
        job = self.job
        facts = (
            (
                job.status,
                job.status_at,
                job.closed,
                job.planning,
                job.merge_intent is None,
                job.cancel_requested_by,
            ),
            list(job.decisions.filter(status=DecisionStatus.OPEN).values_list("pk", flat=True)),
            list(job.messages.filter(delivered_at=None, seen=False).values_list("pk", flat=True)),
            job.merge_blocker and sorted(job.merge_blocker.items()),
            job.messages.aggregate(Max("pk")),
            job.denials.aggregate(Max("pk")),
            job.artifacts.filter(preview_tries_left__gt=0).count(),
            self.push and (self.push.pk, self.push.state, self.push.at),
            self.queued_merge and (self.queued_merge.pk, self.queued_merge.state, self.queued_merge.ahead),
            self.pull_request and self.pull_request.stamp,
            job.is_here and self.workspace.checkpoints.stamp(),
            job.status == Status.RUNNING and time.time() // _GIT_SECONDS,
        )
        return digest(repr(facts))[:12]

    @cached_property
    def merge_was_reverted(self) -> bool:
        return self.job.merges.exclude(reverted_by_commit="").exists()

    @property
    def is_reverted(self) -> bool:
        """Returns whether the job rests where a revert left it. A row of release 0.1 has no flag for it."""
        return self.job.status == Status.CANCELLED and (self.job.reverted or self.merge_was_reverted)

    @property
    def error(self) -> str:
        """Returns why the job failed, in the reader's language if its Run has that."""
        is_runs = self.run and self.run.reason == self.job.error
        return self.run.translated_reason if self.run and is_runs else self.job.error

    @property
    def labels(self) -> list[tuple[str, Any]]:
        return list(self.job.labels.items())

    # The conversation

    @cached_property
    def conversation(self) -> Conversation:
        return Conversation(self.job)

    @cached_property
    def turn(self) -> Turn | None:
        """Returns the turn that is shown open."""
        turns = self.conversation.turns
        return turns[-1] if turns and self.job.status != Status.QUEUED else None

    @property
    def report(self) -> TurnReport | None:
        if self.turn is None:
            return None
        return TurnReport.of(self.turn.run, artifacts=self.playlist.latest(), cards=self.decisions)

    @property
    def earlier_turns(self) -> list[Turn]:
        return [turn for turn in self.conversation.turns if turn is not self.turn]

    @cached_property
    def decisions(self) -> list[Decision]:
        """Returns the open decisions, and the answered ones that wait for the rest to be answered."""
        given = [DecisionStatus.ANSWERED, DecisionStatus.DECLINED]
        untold = Q(kind=DecisionKind.QUESTION, status__in=given, passed_on=False)
        found = list(self.job.decisions.filter(Q(status=DecisionStatus.OPEN) | untold))
        still_open = [each for each in found if each.status == DecisionStatus.OPEN]
        return found if any(each.kind != DecisionKind.REQUEST for each in still_open) else still_open

    @property
    def holding(self) -> list[Decision]:
        open_ones = (each for each in self.decisions if each.status == DecisionStatus.OPEN)
        return [each for each in open_ones if each.kind != DecisionKind.REQUEST]

    @property
    def questions(self) -> list[Decision]:
        return [each for each in self.holding if each.kind == DecisionKind.QUESTION]

    @property
    def recommended(self) -> list[Decision]:
        """Returns the questions that Accept all answers. Plans and refusals have buttons of their own."""
        questions = [] if self.job.planning else self.questions
        return [each for each in questions if each.recommended and not denials.asked_for(each)]

    @property
    def asks_permission(self) -> bool:
        return any(each.kind == DecisionKind.PERMISSION for each in self.holding)

    @property
    def asks_about_plan(self) -> bool:
        return self.job.planning and bool(self.questions)

    @cached_property
    def refusals(self) -> Refusals:
        return Refusals(self.job, self.turn.run.number if self.turn else None)

    @property
    def refusals_need_a_look(self) -> bool:
        is_settled = self.job.closed or self.job.status in (Status.MERGED, Status.CANCELLED)
        return not is_settled and bool(self.refusals.present.allowable)

    @cached_property
    def playlist(self) -> Playlist:
        return Playlist(self.job)

    @cached_property
    def players(self) -> list[Player]:
        return self.playlist.players(self.playlist.latest()[:PAGE_PLAYERS])

    @property
    def more_players(self) -> int | None:
        return PAGE_PLAYERS if len(self.playlist.latest()) > PAGE_PLAYERS else None

    @cached_property
    def outside_files(self) -> OutsideFiles | None:
        return OutsideFiles(self.job) if self.job.is_here else None

    # From git

    @cached_property
    def workspace(self) -> Workspace:
        return self.job.workspace_layout()

    @cached_property
    def _snapshot(self) -> Snapshot:
        return self._refreshed or merging.refresh_job(self.job)

    @property
    def head(self) -> str | None:
        return self._snapshot.head

    @property
    def commits(self) -> list[Commit]:
        return self._snapshot.commits

    @property
    def latest_commits(self) -> list[Commit]:
        return self.commits[-_COMMITS_SHOWN:]

    @property
    def changes(self) -> list[FileChange]:
        return self._snapshot.changes

    @property
    def first_changes(self) -> list[FileChange]:
        return self.changes[:PAGE_FILES]

    @property
    def more_changes(self) -> int | None:
        return PAGE_FILES if len(self.changes) > PAGE_FILES else None

    @property
    def uncommitted(self) -> list[str]:
        return self._snapshot.uncommitted if self.job.at_rest else []

    @cached_property
    def _merge_refusals(self) -> list[Refusal]:
        return merging.merge_blockers(self.job, self._snapshot.blockers)

    @cached_property
    def finish(self) -> str:
        """Returns which button stands beside Send: merge, close, or none."""
        job = self.job
        if not job.at_rest or job.status == Status.MERGED:
            return ""
        codes = {refusal.code for refusal in self._merge_refusals} - {registry.AWAY}
        if "reverted" not in codes and not (codes and codes <= _NOTHING_TO_MERGE):
            return "merge"
        # Beside a permission or a plan, "This is fine" would read as granting it.
        asks_consent = self.asks_permission or self.asks_about_plan
        return "" if job.closed or job.status == Status.CANCELLED or asks_consent else "close"

    @property
    def needs_pull_request(self) -> bool:
        """Returns whether the Merge button gives way to the one that opens a pull request."""
        is_open = self.pull_request and self.pull_request.is_open
        return self.workspace.lands_by_pull_request and not is_open

    @property
    def can_open_pull_request(self) -> bool:
        return self.job.is_here and all(blocker.refusal.code == "conflict" for blocker in self.blockers)

    @cached_property
    def blockers(self) -> list[Blocker]:
        refusals = self._merge_refusals if self.finish == "merge" else []
        return [self._blocker(refusal) for refusal in refusals if refusal.code not in _UNEXPLAINED]

    @property
    def can_merge(self) -> bool:
        is_pending = self.queued_merge and self.queued_merge.is_open
        return self.job.is_here and not is_pending and all(blocker.may_retry for blocker in self.blockers)

    @property
    def merge_failure(self) -> bool:
        """Returns whether a queued merge has failed for a cause that no blocker shows."""
        return bool(self.queued_merge and self.queued_merge.error and not self.blockers)

    def _blocker(self, refusal: Refusal) -> Blocker:
        button, reply = _NEXT_STEPS.get(refusal.code, ("", ""))
        if refusal.code == "check_failed" and self.job.passed_head == self.head:
            request = str(_FIX_MERGE) % {"base": self.workspace.base_name}
            output = quoted_output(tail(self.job.check_output, _OUTPUT_IN_REPLY))
            return Blocker(refusal, str(button), f"{request}\n\n{output}", may_retry=True)
        return Blocker(
            refusal, str(button), str(reply) % {"base": self.workspace.base_name, "branch": self.job.branch}
        )

    @cached_property
    def can_revert(self) -> bool:
        return self.job.at_rest and self.job.is_here and merging.can_revert(self.job)

    @cached_property
    def reset_hint(self) -> ResetHint | None:
        return merging.reset_hint(self.job) if self.job.at_rest and self.job.is_here else None
