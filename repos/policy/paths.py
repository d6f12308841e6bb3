"""Decides where a job may read, write and delete.

Paths are strings throughout the policy: pathlib drops the trailing `/` and `/.` that `cp` and `rm` act on.
"""

import os
import re
import sys
import unicodedata
from collections.abc import Callable
from enum import IntEnum
from functools import cached_property
from pathlib import Path

from ccbridge.core.phrases import gettext_noop as _
from repos.policy.repo_rules import EDIT, READ
from repos.policy.verdicts import (
    FOUND,
    PLAN_FIRST,
    SKIPS_HOOKS,
    UNKNOWN,
    Findings,
    OutsideRead,
    Rules,
    denied,
    never,
    only_never,
    opaque,
    quoted,
    unlisted,
)

MAX_PATH = 4096
SINKS = re.compile(r"/dev/(null|stdin|stdout|stderr|fd/\d+)")
SOURCES = frozenset({"/dev/zero", "/dev/random", "/dev/urandom"})
CLAUDE_SETTINGS = re.compile(r"/(\.claude/settings[^/]*\.json|\.mcp\.json|\.claude\.json)$")
TRACKED_HOOKS = re.compile(r"/\.(husky|githooks)(/[^/.]+)?$", re.I)


class Zone(IntEnum):
    """Classifies a root folder. Of two roots at the same path, the higher value wins."""

    OUTSIDE = 0
    WRITABLE = 1
    WORKSPACE = 2
    READ_ONLY = 3
    DATA = 4


def _key(path: str) -> str:
    if sys.platform == "darwin":  # Its disks ignore letter case and Unicode form.
        path = unicodedata.normalize("NFC", path).casefold()
    return path.rstrip("/") + "/"


def within(path: str, folder: str) -> bool:
    return _key(path).startswith(_key(folder))


def temporary_names(file: Path) -> str:
    """Returns a pattern for the name of a file that is written in order to replace `file`."""
    return f"[.]?{escaped(file.name)}[.](tmp|temp|new)[^/]*"


def escaped(text: str) -> str:
    """Escapes text for a regular expression, with no more backslashes than Seatbelt understands."""
    return re.sub(r"[][.^$*+?(){}|\\]", r"\\\g<0>", text)


class PathPolicy:
    """Judges the paths of one call. Roots are resolved anew, as a job can move links between calls."""

    def __init__(self, rules: Rules, check_time: Callable[[], None] = lambda: None) -> None:
        self.rules = rules
        self.check_time = check_time
        self._real_paths = {"/": "/"}

    def resolve(self, word: str, cwd: str, *, follow: bool = True) -> str | None:
        """Returns the real path that a word names, or None if that cannot be determined."""
        path = word if word.startswith("/") else f"{cwd}/{word}"
        folder, _slash, name = path.rpartition("/")
        try:
            if UNKNOWN in path or len(os.fsencode(path)) > MAX_PATH:
                return None
            if follow or name in ("", ".", ".."):
                return self._real(path)
            return os.path.join(self._real(folder or "/"), name)
        except (OSError, ValueError, RecursionError):
            return None

    def _real(self, path: str) -> str:
        """Works like `realpath` but caches each folder, since the paths of one call share most of theirs."""
        if path not in self._real_paths:
            folder, _slash, name = path.rpartition("/")
            real = f"{self._real(folder or '/').rstrip('/')}/{name}"
            if name in ("", ".", ".."):
                real = os.path.normpath(real)
            self._real_paths[path] = os.path.realpath(real) if os.path.islink(real) else real
        return self._real_paths[path]

    @cached_property
    def workspace(self) -> str:
        return self._real(os.path.abspath(self.rules.workspace))

    @cached_property
    def home(self) -> str:
        return self._real(os.path.abspath(self.rules.home))

    @cached_property
    def data_folder(self) -> str:
        return self._real(os.path.abspath(self.rules.data_folder))

    @cached_property
    def roots(self) -> list[tuple[str, Zone]]:
        """Returns the roots with their zones, most specific first."""
        roots = [(self.workspace, Zone.WORKSPACE), (self.data_folder, Zone.DATA)]
        roots += [(self._real(os.path.abspath(path)), Zone.WRITABLE) for path in self.rules.writable]
        roots += [(self._real(os.path.abspath(path)), Zone.READ_ONLY) for path in self.rules.read_only]
        return sorted(roots, key=lambda root: (len(_key(root[0])), root[1]), reverse=True)

    def root_of(self, path: str) -> tuple[str, Zone]:
        self.check_time()
        root = next((root for root in self.roots if within(path, root[0])), ("/", Zone.OUTSIDE))
        is_closed = root[1] in (Zone.OUTSIDE, Zone.DATA)
        return (path, Zone.WRITABLE) if is_closed and self._may_replace_memory(path) else root

    def _may_replace_memory(self, path: str) -> bool:
        if not (memory := self.rules.memory_file):
            return False
        folder, _, name = path.rpartition("/")
        return folder == self._real(str(memory.parent)) and bool(re.fullmatch(temporary_names(memory), name))

    def zone(self, path: str) -> Zone:
        return self.root_of(path)[1]

    def is_writable(self, path: str) -> bool:
        """Tells whether a real path lies where the job may write."""
        return not any(self._write_resolved(path))

    def read(self, word: str, cwd: str) -> Findings:
        if word in SOURCES or SINKS.fullmatch(word):
            return
        path = self.resolve(word, cwd)
        if path is None:
            yield opaque(_("A path is not known until the line runs"))
        elif rule := self._deny_rule(READ, path, word, cwd):
            yield denied(path, rule)
        elif any(within(path, self._real(str(folder))) for folder in self.rules.skill_folders):
            return
        elif (zone := self.zone(path)) is Zone.DATA:
            yield never(_("%(path)s is in cc-bridge's data folder, which is closed to jobs."), path=path)
        elif zone is Zone.OUTSIDE and not self.rules.repo_allow.path_rule(READ + EDIT, path):
            reason = _("%(path)s is outside the folders this job may read.") % {"path": quoted(path)}
            yield OutsideRead("unlisted", reason, folder=self._folder_to_grant(path))

    def write(self, word: str, cwd: str, *, follow: bool = True, tree: bool = False) -> Findings:
        """Judges a write.

        With `follow=False` it changes a link itself; with `tree`, a folder's contents too.
        """
        if follow and SINKS.fullmatch(word):
            return
        if self.rules.planning:
            yield PLAN_FIRST
        path = self.resolve(word, cwd, follow=follow)
        if path is None:
            yield opaque(_("A path is not known until the line runs"))
            if folder := word.partition(UNKNOWN)[0].rpartition("/")[0][: MAX_PATH // 2]:
                yield from only_never(self._write_resolved(self.resolve(folder, cwd) or self.workspace))
            return
        if rule := self._deny_rule(READ + EDIT, path, word, cwd):
            yield denied(path, rule)
        yield from self._write_resolved(path)
        yield from self.unprotected(path, tree=tree)
        if follow and os.path.islink(link := os.path.join(cwd, word)):
            yield from self._protected_name(os.path.abspath(link))
        if tree:
            yield from self._protected_tree(path)
        if FOUND in path:
            yield from self._write_found(path, removes=tree)

    def remove(self, word: str, cwd: str) -> Findings:
        yield from self.write(word, cwd, follow=False, tree=True)
        yield from self.disables_hook(word, cwd)
        path = self.resolve(word, cwd, follow=False)
        if path is not None and not self._is_disposable(path):
            yield unlisted(_("%(path)s may be the owner's only copy, so it is theirs to delete."), path=path)

    def move(self, source: str, target: str, cwd: str) -> Findings:
        for word in (source, target):
            yield from self.write(word, cwd, follow=False, tree=True)
        yield from self.disables_hook(source, cwd)
        # The scratch folder is cleared with the job, so a move there is a delayed `rm`.
        if self.rules.mode == "direct" and self._in_scratch(self.resolve(target, cwd) or "/"):
            yield from self.remove(source, cwd)

    def disables_hook(self, word: str, cwd: str) -> Findings:
        """Objects if a path that is about to be removed, moved or emptied is a tracked git hook."""
        path = self.resolve(word, cwd, follow=False)
        if path and TRACKED_HOOKS.search(path) and self.zone(path) is Zone.WORKSPACE:
            yield unlisted(
                _("Without %(path)s, commits skip the repo's git hooks; fix what they report."), path=path
            )

    def read_only_below(self, path: str) -> Findings:
        for root, zone in self.roots:
            if zone in (Zone.READ_ONLY, Zone.DATA) and within(root, path):
                yield never(_("%(path)s holds %(root)s, which may not be changed."), path=path, root=root)

    def unprotected(self, path: str, *, tree: bool) -> Findings:
        for kept_out in map(str, self.rules.unprotected):
            if within(path, kept_out) or (tree and within(kept_out, path)):
                yield never(
                    _(
                        "%(path)s is unprotected: no checkpoint holds it, so a change could not be undone. "
                        "Write to a new file instead."
                    ),
                    path=kept_out,
                )
                return

    def _write_found(self, path: str, *, removes: bool) -> Findings:
        """Allows a write to files that another command names only where none of them could matter."""
        folder = os.path.dirname(path.partition(FOUND)[0])
        part = path.rpartition(FOUND)[2].strip("/").lower()  # Each name holds this.
        guarded = [root for root, zone in self.roots if zone >= Zone.READ_ONLY and within(root, folder)]
        is_safe = self._is_disposable(path) and not any(
            os.path.isdir(g) or part in g.lower() for g in guarded
        )
        takes_all = removes and (not self.rules.presets or path == f"{self.workspace}/{FOUND}")
        if os.path.lexists(folder) and (takes_all or not is_safe):
            yield opaque(_("The files are not known until the line runs"))

    def _deny_rule(self, tools: tuple[str, ...], path: str, word: str, cwd: str) -> str:
        """Returns the repo's rule that denies the real path, or the link by which it was named."""
        if not (deny := self.rules.deny):
            return ""
        return deny.path_rule(tools, path) or deny.path_rule(
            tools, self.resolve(word, cwd, follow=False) or ""
        )

    def _write_resolved(self, path: str) -> Findings:
        yield from self._protected_name(path)
        zone = self.zone(path)
        if zone is Zone.DATA:
            yield never(_("%(path)s is in cc-bridge's data folder, which is closed to jobs."), path=path)
        elif zone is Zone.READ_ONLY:
            yield never(_("%(path)s is read-only; work on a copy in a folder you may write."), path=path)
        elif zone is Zone.OUTSIDE and not self.rules.repo_allow.path_rule(EDIT, path):
            yield unlisted(_("%(path)s is outside the folders this job may write."), path=path)

    def _protected_name(self, path: str) -> Findings:
        lowered = path.lower()
        if "/.git/" in lowered + "/":
            yield never(_("%(path)s is git's own; change it through git commands only."), path=path)
        elif "/.husky/_/" in lowered + "/":
            yield SKIPS_HOOKS
        elif CLAUDE_SETTINGS.search(lowered) or self._in_claude_home(path):
            yield never(_("%(path)s holds Claude Code's settings, which are the owner's."), path=path)

    def _in_claude_home(self, path: str) -> bool:
        folder = os.path.join(self.home, ".claude")
        return within(path, folder) and not within(self.root_of(path)[0], folder)

    def _protected_tree(self, path: str) -> Findings:
        yield from self.read_only_below(path)
        if within(self.workspace, path):
            yield never(_("%(path)s holds the whole workspace; name the files you mean."), path=path)
        elif os.path.basename(path).lower() == ".husky":
            yield SKIPS_HOOKS
        elif os.path.basename(path).lower() == ".claude":
            yield never(_("%(path)s holds Claude Code's settings, which are the owner's."), path=path)

    def _is_disposable(self, path: str) -> bool:
        zone = self.zone(path)
        if zone is Zone.WORKSPACE and self.rules.mode != "direct":
            return True
        is_ours = zone in (Zone.WORKSPACE, Zone.WRITABLE)
        return self._in_scratch(path) or (is_ours and self.rules.made_by_job(Path(path)))

    def _in_scratch(self, path: str) -> bool:
        root, zone = self.root_of(path)
        return zone is Zone.WRITABLE and path != root and within(root, self.data_folder)

    def _folder_to_grant(self, path: str) -> str:
        folder = path if os.path.isdir(path) else os.path.dirname(path)
        too_wide = any(within(held, folder) for held in (self.home, self.data_folder, self.workspace))
        # Keys and logins live in the home folder's dot folders.
        private = folder.startswith(os.path.join(self.home, ".")) or any(
            within(folder, system) for system in ("/proc", "/dev", "/sys", "/etc", "/private/etc")
        )
        return "" if too_wide or private or not folder.isprintable() else folder
