"""Provides a CLAUDE.md template for each mode, and the brief of a job that puts it in place."""

from importlib.resources import files

from repos.models import Mode
from repos.settings import RepoSettings

_IN_THE_REPO = """\
Give this repository a CLAUDE.md, starting from the template below.

If a CLAUDE.md or .claude/CLAUDE.md exists already, do not overwrite or edit it. Say in your report which
of the template's rules it lacks, and ask as a decision whether to add them.

Otherwise write the template to CLAUDE.md. Replace each <placeholder> with what the repository shows, and
drop a line that you cannot fill in: do not guess. Commit that one file, and change nothing else."""

_AS_AN_OUTPUT = """\
Draft a CLAUDE.md for this repo's staged jobs from the template below, and write it to out/CLAUDE.md.
Replace each <placeholder> with what the inputs show, and drop a line that you cannot fill in: do not guess.

If a CLAUDE.md is among the inputs, do not overwrite or replace it: say which of the rules it lacks instead.

Tell the owner in your report to copy the file into the repo's folder and add CLAUDE.md to the repo's
`inputs`, since a staged job sees nothing else."""

_STEPS = {Mode.WORKTREE: _IN_THE_REPO, Mode.DIRECT: _IN_THE_REPO, Mode.STAGED: _AS_AN_OUTPUT}


def template(mode: str) -> str:
    return (
        files("repos.services").joinpath("claude_md_templates", f"{Mode(mode).value}.md").read_text("utf-8")
    )


def starter_brief(settings: RepoSettings) -> str:
    return f"{_STEPS[Mode(settings.mode)]}\n\n````markdown\n{template(settings.mode)}````\n"
