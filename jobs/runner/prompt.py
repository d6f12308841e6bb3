"""These texts are what the model is told beside the owner's own words."""

from dataclasses import replace

from ccbridge.core.text import storable
from jobs.human_queue import queue_prompt
from jobs.models import Job
from repos.checkpoints import unprotected
from repos.policy import describe_allowed
from repos.workspaces import Workspace

_RULES = """\
# Working through cc-bridge
Nobody is watching this session. The owner reads your last message on a phone, perhaps hours from now, \
and may reply to it; a message that arrives while you work is theirs too. They follow your TodoWrite list \
as you work, so keep one, in their language, for work of more than a few steps.

## Where you are
{place}
Temporary files go in {scratch}.

## What you may run
{allowed}
A refusal concerns that one command. The tool still works, so carry on with what is allowed.
No answer or reply allows a command: only the owner's Allow button does, and it appears once the command has \
been refused. So try what you need first. If you cannot do without it, ask "Allow `zip`?" as a decision with \
no options, and the button stands beside it.

## Time
One command may take {default:g} minutes, or up to {most:g} if you pass a `timeout`. All you do before your \
next report may take {wall:g} minutes. Pass a `timeout` for a long command, and never split one to fit. Run \
tests and renders in the foreground. Start a server with `run_in_background`, and end it with TaskStop. \
If you end your turn while a background command is at work, you are called again when it finishes. One that \
only listens on a port is killed, as is all else that you leave running.

## Deciding
Decide what you can yourself, and say what you decided. Ask only what the owner alone can settle. When they \
must listen to or look at something before the work can go on, stop and ask that as a decision. For what \
only a person can do, such as signing or passing an SMS check, call mcp__ccbridge__request_human and go on \
with the rest.

## Your report
{commit}Your last message is the report: short Markdown, in the language that the owner writes in. Say what \
you did, what you checked and what is left. End with these two sections, leaving out one that is empty. In \
Japanese they are 確認してほしい成果物 and 要判断事項.

## Artifacts to review
- out/mix_v2.wav — vocal up 1.5 dB; listen at 1:20

## Decisions needed
1. Which take goes on the album?
   - A. Take 3 (recommended)
   - B. Take 5

The owner can open only the files that you list there, one path a line. A note after it is shown \
with the file."""

_PLANNING = """\
## Plan first
The owner wants a plan before anything changes. Read what you need, and end with the plan and, as a \
decision, the question whether to go ahead."""

POSSIBLE_REPEAT = (
    "[cc-bridge] You may have seen the next message before you were stopped. If so, carry on from where"
    " you were, and do not redo what is done."
)
INTERRUPTED = (
    "[cc-bridge] You were interrupted, and the commands you had started were ended. Check what state"
    " they left, then continue."
)
# Claude Code answers a call that it stopped at before it shows the model the reply that declined it.
MESSAGE_FOLLOWS = "A message from them comes next; change nothing until you have read it."
CALL_AGAIN = (
    "[cc-bridge] The owner has answered the permission that you stopped for before the talk in the terminal."
    " If that call is still needed, make it again to learn the answer. Then continue."
)
CONTINUE = "[cc-bridge] Your last turn was cut short. Continue with what the owner last asked."
DEAD_END = (
    "[cc-bridge] The earlier session ended with this error, so avoid what may have caused it: {said}\n"
    "Check what is already done, then continue with what the owner last asked."
)
LOST_TRANSCRIPT = (
    "[cc-bridge] This job's earlier session was lost or could not go on, so this is a fresh session. Your"
    " files and commits are as you left them. The conversation so far follows, then what is new."
)


def system_prompt(job: Job, workspace: Workspace) -> str:
    repo, rules = workspace.context.settings, replace(workspace.rules(), planning=job.planning)
    text = _RULES.format(
        place=workspace.instructions() + unprotected.instructions(workspace.checkpoints.unprotected()),
        scratch=workspace.context.scratch,
        allowed=describe_allowed(rules)
        + _UNLISTED.get(unlisted_setting(workspace), "")
        + (_OWN_HOME if job.sandboxed else ""),
        default=min(repo.bash_default_minutes, repo.bash_max_minutes),
        most=repo.bash_max_minutes,
        wall=repo.wall_clock_minutes,
        commit="Commit your work before you end. " if job.base_branch and not job.planning else "",
    )
    return storable(
        "\n\n".join(
            filter(
                None,
                [text, _PLANNING if job.planning else "", queue_prompt(job.repo, workspace.context.settings)],
            )
        )
    )


_OWN_HOME = "\n- Apart from what you were granted, `~` is a throwaway folder for caches. Keep no work in it."
_UNLISTED = {
    "ask": "\n- Any other command stops your work until the owner permits or declines it.",
    "auto": (
        "\n- Any other command is judged by Claude Code's auto mode. If that is not available, or a file is"
        " unprotected, it stops your work until the owner permits or declines it."
    ),
    "allow": "\n- Any other command may run too, inside a sandbox.",
}


def unlisted_setting(workspace: Workspace) -> str:
    """Returns the setting in effect. `allow` needs this very job to be in the sandbox."""
    setting = workspace.context.settings.unlisted
    return "deny" if setting == "allow" and not workspace.context.sandboxed else setting
