"""This module finds the instruction files that Claude Code does not load by itself for a job."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from repos.claude_setup.sources import Source, home, real, split_frontmatter
from repos.policy import globs
from repos.policy.repo_rules import READ, RuleList

_CLAUDE = ("CLAUDE.md", ".claude/CLAUDE.md")
_AGENTS = ("AGENTS.md", ".claude/AGENTS.md")
_LOCAL = "CLAUDE.local.md"
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |\S)+)")
_IMPORT_DEPTH = 5
_MAX_WORDS = 200
# Of a hook's text over 10,000 characters, Claude Code shows the model only the start.
_MAX_CHARACTERS = 9000
_CONTINUES = "\n[These instructions continue with your next tool call.]"
_LEAD = "These instructions come from the project and its owner. Follow them as you follow CLAUDE.md."


@dataclass(frozen=True)
class InstructionFile:
    source: Source
    path: Path
    body: str
    patterns: tuple[str, ...]
    """If there are any, the file applies only to the paths that match one."""


@dataclass(frozen=True)
class Instructions:
    repo: tuple[Source, ...]
    """The first is the workspace."""
    owner: tuple[Source, ...]
    trusts_repo: bool
    deny: RuleList

    def at_start(self) -> str:
        files = [*self.owners_files(), *self.files_in(Path())]
        return self.render([file for file in files if not file.patterns], set())

    def owners_files(self) -> Iterator[InstructionFile]:
        for source in self.owner:
            for path in (source.root / "CLAUDE.md", *source.markdown_in(source.root / "rules")):
                yield _load(source, path)

    def files_in(self, folder: Path) -> Iterator[InstructionFile]:
        """Yields the files of one folder of the repo, other than those that Claude Code loads."""
        has_claude_md = any(self._find(place / name) for place in (Path(), folder) for name in _CLAUDE)
        rules = (
            path.relative_to(source.root)
            for source in self.repo
            for path in source.markdown_in(source.root / folder / ".claude/rules")
        )
        named = (folder / name for name in (*(_CLAUDE if has_claude_md else _AGENTS), _LOCAL))
        for name in dict.fromkeys([*named, *rules]):
            if source := self._find(name):
                file = _load(source, source.root / name)
                if not self._is_loaded_natively(file, folder):
                    yield file

    def _find(self, name: Path) -> Source | None:
        return next((source for source in self.repo if source.resolve(source.root / name)), None)

    def _is_loaded_natively(self, file: InstructionFile, folder: Path) -> bool:
        if file.source != self.repo[0] or file.path.name == _LOCAL:
            return False
        return self.trusts_repo or not (folder.parts or file.patterns or file.path.name == "AGENTS.md")

    def render(self, files: Iterable[InstructionFile], shown: set[Path]) -> str:
        """Returns the text of the files and their imports, and adds them to `shown`."""
        parts = [part for file in files for part in self._with_imports(file, shown, _IMPORT_DEPTH)]
        return "\n\n".join([_LEAD, *parts]) if parts else ""

    def _with_imports(self, file: InstructionFile, shown: set[Path], depth: int) -> Iterator[str]:
        path = real(file.path)
        if path in shown or not file.body.strip() or self.deny.path_rule(READ, str(path)):
            return
        shown.add(path)
        name = file.path if file.source.is_owners else os.path.relpath(file.path, file.source.root)
        yield f"Contents of {name}:\n\n{file.body.strip()}"
        for word in _IMPORT.findall(_CODE.sub("", file.body)) if depth else ():
            word = word.replace("\\ ", " ")
            target = home() / word[2:] if word.startswith("~/") else file.path.parent / word
            yield from self._with_imports(_load(file.source, target), shown, depth - 1)


class NestedInstructions:
    """Hands each agent a folder's instructions when it first uses a path there, as Claude Code does."""

    def __init__(self, instructions: Instructions) -> None:
        self.instructions = instructions
        self._files: dict[Path, list[InstructionFile]] = {}
        self._shown: dict[str, set[Path]] = {}
        self._unsent: dict[str, str] = {}

    def forget(self) -> None:
        """Starts again, for a conversation that has been summarised."""
        self._files, self._shown, self._unsent = {}, {}, {}

    def for_call(self, call: Mapping[str, Any]) -> str:
        files = [file for path in self._paths(call) for file in self._applying_to(path)]
        agent = call.get("agent_id") or ""
        new = self.instructions.render(files, self._shown.setdefault(agent, set()))
        text = "\n\n".join(filter(None, [self._unsent.pop(agent, ""), new]))
        if len(text) <= _MAX_CHARACTERS:
            return text
        end = text.rfind("\n", _MAX_CHARACTERS // 2, _MAX_CHARACTERS) + 1 or _MAX_CHARACTERS
        self._unsent[agent] = text[end:]
        return text[:end] + _CONTINUES

    def _paths(self, call: Mapping[str, Any]) -> Iterator[Path]:
        """Yields the paths in the workspace that a call names, relative to the workspace."""
        if not self.instructions.repo:
            return
        root, given = real(self.instructions.repo[0].root), call["tool_input"]
        cwd = Path(call.get("cwd") or root)
        words = [given.get(key) for key in ("file_path", "notebook_path", "path")]
        if call["tool_name"] == "Bash":
            found = re.findall(r"""'([^'\n]+)'|"([^"\n]+)"|([^\s;&|<>()'"]+)""", str(given.get("command")))
            words = [".", *map("".join, found[:_MAX_WORDS])]
        for word in dict.fromkeys(word for word in words if isinstance(word, str) and "\0" not in word):
            if (path := real(cwd / word)).is_relative_to(root):
                yield path.relative_to(root)

    def _applying_to(self, path: Path) -> Iterator[InstructionFile]:
        is_folder = os.path.isdir(self.instructions.repo[0].root / path)  # noqa: PTH112 (never raises)
        for folder in [*reversed(path.parents), *[path] * is_folder]:
            inner = str(path.relative_to(folder))
            for file in self._files_in(folder):
                is_match = any(globs.matches(pattern, inner) for pattern in file.patterns)
                if is_match or (folder.parts and not file.patterns):
                    yield file

    def _files_in(self, folder: Path) -> list[InstructionFile]:
        if folder not in self._files:
            owners = () if folder.parts else self.instructions.owners_files()
            self._files[folder] = [*owners, *self.instructions.files_in(folder)]
        return self._files[folder]


def _load(source: Source, path: Path) -> InstructionFile:
    keys, body = split_frontmatter(source.read(path))
    listed = re.sub(r"(?m)^\s*(- |#.*)", " ", keys.get("paths", "").partition(":")[2]).strip()
    patterns = re.findall(r"""(?:\{[^}]*\}|[^\s,"'])+""", re.sub(r"(?s)^\[(.*)\]$", r"\1", listed))
    return InstructionFile(source, path, body, tuple(patterns))
