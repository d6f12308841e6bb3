"""Defines the policy's rules and verdicts, and combines many findings into one verdict."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ccbridge.core.phrases import gettext_noop as _
from repos.policy.presets import tables_in
from repos.policy.repo_rules import NO_RULES, RuleList

# Stands for text that is known only when the line runs. No real argument can hold a NUL.
UNKNOWN = "\0"
# Stands for a name that a command such as `find` prints: some file below the folder that precedes it.
FOUND = "\ue000"


@dataclass(frozen=True, kw_only=True)
class Rules:
    mode: str  # "worktree", "direct" or "staged"
    workspace: Path
    data_folder: Path  # Closed, except for the job's own roots inside it.
    home: Path
    writable: tuple[Path, ...] = ()  # Folders or single files.
    read_only: tuple[Path, ...] = ()  # The most specific path wins; a tie is read-only.
    memory_file: Path | None = None  # A temporary file that is to replace it may lie beside it.
    allow: tuple[str, ...] = ()
    base_branch: str = ""
    pushed_branch: str = ""
    """The job may also merge this remote copy of its branch, whose name may have gained a suffix."""
    web: bool = False
    trusted_mcp: bool = False
    mcp_servers: tuple[str, ...] = ()
    skill_folders: tuple[Path, ...] = ()  # They may be read, wherever they lie.
    deny: RuleList = NO_RULES  # These two come from the repo's own Claude Code settings.
    repo_allow: RuleList = NO_RULES
    git_names: Callable[[str, Sequence[str]], list[str]] = lambda cwd, arguments: []  # Runs a git listing.
    planning: bool = False
    # Direct mode. These ask git, so they are called only when a command needs the answer.
    owner_dirty: Callable[[], Collection[str]] = tuple
    owner_staged: Callable[[], Collection[str]] = tuple
    owner_untracked: Callable[[], Collection[str]] = tuple  # Those that `commit -a` leaves alone.
    by_name_only: Callable[[], Collection[str]] = tuple  # Those that may be the job's, if it names them.
    unprotected: tuple[Path, ...] = ()  # No checkpoint holds these, so a write could not be undone.
    made_by_job: Callable[[Path], bool] = lambda path: False

    @property
    def presets(self) -> dict[str, Any]:
        """Returns the tables of the presets in effect, by name."""
        return {} if self.planning else tables_in(tuple(self.allow))


@dataclass(frozen=True)
class Verdict:
    kind: Literal["allow", "never", "unlisted"]
    reason: str = ""
    shape: str = ""  # Added to `allow`, it would let the call through.
    folder: str = ""  # Added to `read_only_paths`, it would let the call through.
    shapes: tuple[str, ...] = ()  # It needs all of these, so `shape` is empty.

    @property
    def needed_shapes(self) -> tuple[str, ...]:
        return (self.shape,) if self.shape else self.shapes


class Opaque(Verdict):
    """Marks a call as unlisted because it cannot be checked. It may hide a "never", so no shape allows it."""


class Unseen(Verdict):
    """Marks a line that runs something the policy cannot see. A shape may allow it, but auto mode may not."""


class OutsideRead(Verdict):
    """Marks a call that is unlisted but is sure to change nothing."""


# Yields the objections to a call, which is allowed if there are none.
Findings = Iterator[Verdict]

ALLOW = Verdict("allow")
UNSEEN = Unseen("allow")  # It is no objection, and only marks a line that has others.
PLAN_FIRST = Verdict(
    "never", _("This run is for planning: read what you need, change nothing, and end with your plan.")
)
SKIPS_HOOKS = Verdict("never", _("This would skip the repo's git hooks; fix what they report instead."))


def never(reason: str, **words: str) -> Verdict:
    return Verdict("never", _quoting(reason, words))


def forbidden(command: str, why: str) -> Verdict:
    return never(_("%(command)s %(why)s.") % {"command": quoted(command), "why": why})


def denied(what: str, rule: str) -> Verdict:
    return never(
        _("%(what)s is denied by %(rule)s in the repo's Claude Code settings."), what=what, rule=rule
    )


def unlisted(reason: str, shape: str = "", **words: str) -> Verdict:
    return Verdict("unlisted", _quoting(reason, words), shape)


def opaque(what: str, **words: str) -> Verdict:
    reason = _("%(what)s, so the command cannot be checked; write it out plainly.")
    return Opaque("unlisted", reason % {"what": _quoting(what, words)})


def _quoting(sentence: str, words: dict[str, str]) -> str:
    """Fills a sentence's placeholders with words from the model, each quoted."""
    return sentence % {name: quoted(word) for name, word in words.items()} if words else sentence


def only_never(findings: Iterable[Verdict]) -> Findings:
    for finding in findings:
        if finding.kind == "never":
            yield finding
        elif isinstance(finding, Opaque | Unseen):
            yield UNSEEN


def quoted(text: str) -> str:
    """Quotes and shortens a word from the model so that it fits in a one-line reason."""
    text = text if len(text) <= 200 else f"{text[:80]}…{text[-110:]}"
    return "`" + "".join(char if char.isprintable() else "…" for char in text) + "`"


def strictest(findings: Iterable[Verdict], rules: Rules) -> Verdict:
    objections, is_unseen = [], False
    for finding in findings:
        if finding.kind == "never":
            return finding
        if finding is UNSEEN:
            is_unseen = True
        else:
            objections.append(finding)
    if not objections:
        return ALLOW
    if rules.planning and not all(isinstance(each, OutsideRead) for each in objections):
        return PLAN_FIRST
    if hidden := next((each for each in objections if isinstance(each, Opaque)), None):
        return hidden
    only_reads = all(isinstance(each, OutsideRead) for each in objections)
    return _with_suggestions(objections, Unseen if is_unseen else OutsideRead if only_reads else Verdict)


def _with_suggestions(objections: list[Verdict], kind: type[Verdict]) -> Verdict:
    """Combines the objections, and suggests only what answers every one of them."""
    shapes = tuple(dict.fromkeys(each.shape for each in objections))
    folder = min((each.folder for each in objections), key=len)
    if not all(Path(each.folder).is_relative_to(folder) for each in objections):
        folder = ""
    if len(shapes) == 1:
        return kind("unlisted", objections[0].reason, shapes[0], folder)
    return kind("unlisted", objections[0].reason, "", folder, shapes if all(shapes) else ())


def auto_mode_route(verdict: Verdict, rules: Rules) -> Literal["auto", "rewrite", "ask"]:
    """Returns where an unlisted call goes in auto mode, whose classifier knows none of our rules."""
    if isinstance(verdict, Opaque | Unseen):
        return "rewrite"
    return "ask" if rules.unprotected and not isinstance(verdict, OutsideRead) else "auto"
