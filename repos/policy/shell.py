"""Walks a Bash line, judging every command in every folder where it might run."""

import os
import re
from collections.abc import Generator, Iterable
from dataclasses import dataclass, field, replace
from itertools import chain, takewhile
from pathlib import Path

from tree_sitter import Node

from ccbridge.core.phrases import gettext_noop as _
from repos.policy.calls import ProgramCall
from repos.policy.commands import judge_call
from repos.policy.options import Options
from repos.policy.paths import PathPolicy
from repos.policy.syntax import (
    HEREDOC_MARK,
    REDIRECTS,
    BashParser,
    ParseError,
    Script,
    Step,
    descendants,
    steps,
)
from repos.policy.values import UNKNOWN_VALUES, Binding, Values, Variables, printed_by
from repos.policy.variables import ASSIGNMENT, judge_assignment
from repos.policy.verdicts import UNKNOWN, Findings, Rules, Verdict, never, opaque, strictest
from repos.policy.words import Scanner, expand, literal

MAX_LINE_BYTES = 128 * 1024  # Linux passes no longer argument to `bash -c`.
MAX_FOLDERS = 8
MAX_NESTING = 16
LOOPS = frozenset({"for_statement", "c_style_for_statement", "while_statement"})
BRANCHES = frozenset({"if_statement", "elif_clause", "else_clause", "case_statement", "case_item", "ERROR"})
PRINTS_NOTHING = re.compile(r"(:|true|echo( -n)?|printf|cat /dev/null)?\s*")
BACKGROUND = never(_("`&` leaves a process behind; run it in the foreground, or with run_in_background."))

Folders = frozenset[str]  # Where the shell may be. UNKNOWN is among them after `cd "$x"`.
Outcome = tuple[Folders, Folders]  # After success, and after failure.
Walk = Generator[Verdict, None, Outcome]


def judge_command(line: str, rules: Rules, cwd: Path | None = None) -> Verdict:
    return strictest(_line_findings(line, rules, cwd), rules)


def _line_findings(line: str, rules: Rules, cwd: Path | None) -> Findings:
    source = line.encode(errors="replace")
    if len(source) > MAX_LINE_BYTES:
        yield opaque(_("The line is over 128 KiB (write large files with the Write tool)"))
        return
    if b"\0" in source or HEREDOC_MARK in source or source.decode() != line:
        yield opaque(_("The line holds characters that are not text"))
        source = source.translate(None, b"\0" + HEREDOC_MARK)
    try:
        start = os.path.join(rules.workspace, cwd or "")
        yield from Shell(rules).run(source, frozenset({os.path.abspath(start)}))
    except ParseError as problem:
        yield opaque(str(problem))
    except RecursionError:
        yield opaque(_("The line is nested too deeply"))


@dataclass
class SimpleCommand:
    """Holds a simple command's parts, unquoted but not yet expanded."""

    words: list[bytes] = field(default_factory=list)
    reads: list[bytes] = field(default_factory=list)
    writes: list[bytes] = field(default_factory=list)
    overwrites: list[bytes] = field(default_factory=list)  # The writes that replace a file's content.
    stdin: str | None = None


class Shell:
    def __init__(self, rules: Rules) -> None:
        self.parser = BashParser()
        self.paths = PathPolicy(rules, self.parser.check_time)
        self.nesting = 0
        self.variables = Variables(str(rules.home))
        self.piped = UNKNOWN_VALUES  # What the current command may read from its pipe.
        self.printed = UNKNOWN_VALUES  # What the last command may have printed.

    def run(self, source: bytes, cwds: Folders) -> Findings:
        script = self.parser.parse(source)
        if script.root.has_error:
            yield opaque(_("The line is not valid Bash, or not plain enough"))
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            raise ParseError(_("The line is nested too deeply"))
        yield from self._sequence(script, script.root, cwds)
        self.nesting -= 1

    def run_text(self, text: str, cwd: str) -> Findings:
        """Judges a script that a command was given, as in `sh -c`."""
        if UNKNOWN in text:
            yield opaque(_("A script is not known until the line runs"))
        outer, self.variables = self.variables, self.variables.for_new_shell()
        yield from self.run(text.replace(UNKNOWN, "${_}").encode(errors="replace"), frozenset({cwd}))
        self.variables = outer

    def _sequence(self, script: Script, block: Node, cwds: Folders) -> Walk:
        optional = block.type in BRANCHES or block.type in LOOPS
        passed, failed = cwds, frozenset[str]()
        before = certain = self.variables.names()
        printed: Values = ()
        for pipeline in _pipelines(steps(block)):
            operator = pipeline[0].operator
            if operator != "&&":
                self.variables.may_be_unset(keep=certain)
            start = {"&&": passed, "||": failed}.get(operator, passed | failed)
            # A command that seems unreachable is judged all the same.
            outcome = yield from self._pipeline(script, pipeline, start or passed | failed)
            printed += self.printed
            if operator not in ("&&", "||") and len(pipeline) == 1:
                certain = self.variables.names()
            if start:
                passed = outcome[0] | passed if operator == "||" else outcome[0]
                failed = outcome[1] | failed if operator == "&&" else outcome[1]
            if optional:
                failed |= start
            if len(passed | failed) > MAX_FOLDERS:
                passed = failed = cwds | {UNKNOWN}
        self.variables.may_be_unset(keep=certain if block.type == "compound_statement" else before)
        self.printed = tuple(dict.fromkeys(printed))
        return passed, failed

    def _pipeline(self, script: Script, pipeline: list[Step], cwds: Folders) -> Walk:
        passed = failed = cwds
        piped = self.piped
        for step in pipeline:
            passed, failed = yield from self._step(script, step, cwds)
            self.piped = self.printed or UNKNOWN_VALUES
        self.piped = piped
        if len(pipeline) > 1:  # Bash keeps a `cd` there to itself; zsh does not.
            return (cwds | passed,) * 2
        return (failed, passed) if pipeline[0].negated else (passed, failed)

    def _step(self, script: Script, step: Step, cwds: Folders) -> Walk:
        self.parser.check_time()
        if step.background:
            yield BACKGROUND
        parts = step.parts()
        scanner = Scanner(self.parser, script.source, script.root)
        for part in parts:
            if part.type == "subshell":  # `time (…)`
                yield from self._sequence(script, part, cwds)
        command = self._command(scanner, [*parts, *step.redirects])
        yield from self._nested(scanner, cwds)
        if step.node and not parts:  # A group or loop prints what its own commands do.
            command.overwrites.clear()
        if command.reads or command.stdin is not None:
            self.piped = (command.reads == [b"/dev/fd/63"] and self.printed) or UNKNOWN_VALUES
        outcomes = []
        self.printed = ()
        for cwd in sorted(cwds):
            for bind in self.variables.choices(scanner.slots, cwd):
                outcomes.append((yield from self._run_command(command, bind, cwd)))
        if step.node and not parts:
            if command.words:
                yield opaque(_("The line is not plain Bash"))
            return (yield from self._compound(script, step.node, cwds))
        passed, failed = zip(*outcomes, strict=True)
        return frozenset().union(*passed), frozenset().union(*failed)

    def _compound(self, script: Script, node: Node, cwds: Folders) -> Walk:
        if node.type in LOOPS:
            return (yield from self._loop(script, node, cwds))
        is_group = node.type == "compound_statement" and node.children[0].type == "{"
        if is_group or node.type in BRANCHES or node.type == "do_group":
            return (yield from self._sequence(script, node, cwds))
        if node.type == "function_definition":
            yield opaque(_("The line defines a function"))
        if node.type in ("subshell", "function_definition"):
            yield from self._sequence(script, node, cwds)
        elif node.type == "test_command" and node.children[0].type == "[":
            scanner = Scanner(self.parser, script.source, script.root)
            scanner.words(node.start_byte, node.end_byte)
            yield from self._nested(scanner, cwds)
        else:  # `[[ … ]]`, arithmetic, or a word of `for` or `case`.
            yield from self._expression(script, node, cwds)
        return cwds, cwds

    def _loop(self, script: Script, node: Node, cwds: Folders) -> Walk:
        if variable := node.child_by_field_name("variable"):
            yield from judge_assignment(name := literal(script.text(variable)), self.paths.rules)
            self.variables.add(name, (yield from self._loop_values(script, node, cwds)))
        known = dict(self.variables.values)
        passed, failed = yield from self._sequence(script, node, cwds)
        after = cwds | passed | failed
        has_changed = any(self.variables.values[name] != known[name] for name in known)
        if after != cwds or has_changed:  # Later rounds start where the first one ended.
            passed, failed = yield from self._sequence(script, node, after)
            if not passed | failed <= after:
                after |= passed | failed | {UNKNOWN}
                yield from self._sequence(script, node, after)
        return after, after

    def _loop_values(self, script: Script, node: Node, cwds: Folders) -> Generator[Verdict, None, list[str]]:
        if not (items := node.children_by_field_name("value")):
            return [UNKNOWN]
        scanner = Scanner(self.parser, script.source, script.root)
        words = scanner.words(items[0].start_byte, items[-1].end_byte)
        yield from self._nested(scanner, cwds)
        choices = [(bind, cwd) for cwd in sorted(cwds) for bind in self.variables.choices(scanner.slots, cwd)]
        return [value for bind, cwd in choices for value in self._expand(words, bind, cwd)]

    def _expression(self, script: Script, node: Node, cwds: Folders) -> Findings:
        scanner = Scanner(self.parser, script.source, script.root)
        scanner.text(node.start_byte, node.end_byte)
        for inner in descendants(node):
            if inner.type == "process_substitution":
                scanner.words(inner.start_byte, inner.end_byte)
        yield from self._nested(scanner, cwds)

    def _nested(self, scanner: Scanner, cwds: Folders) -> Findings:
        yield from map(opaque, scanner.problems)
        for source in scanner.nested:
            yield from self.run(source, cwds)
            self.variables.outputs[source] = self.printed

    def _command(self, scanner: Scanner, parts: list[Node]) -> SimpleCommand:
        command = SimpleCommand()
        start = end = 0
        for part in parts:
            if part.type in REDIRECTS or part.type in ("subshell", "comment"):
                command.words += scanner.words(start, end)
                start = end = 0
                if part.type in REDIRECTS:
                    self._redirect(scanner, part, command)
            else:
                start, end = start if end else part.start_byte, part.end_byte
        command.words += scanner.words(start, end)
        return command

    def _redirect(self, scanner: Scanner, node: Node, command: SimpleCommand) -> None:
        operator = next((child for child in node.children if not child.is_named), node)
        words = scanner.words(operator.end_byte, node.end_byte)
        if operator.type not in (">&-", "<&-") and words:
            target = words.pop(0)
            if heredoc := self.parser.heredocs.get(target):
                body = Scanner(self.parser, heredoc.body)
                body.nested, body.problems = scanner.nested, scanner.problems
                text = body.text(0, len(heredoc.body)) if heredoc.expands else heredoc.body
                command.stdin = literal(text)
            elif operator.type == "<<<":
                command.stdin = literal(target)
            elif not (operator.type.endswith("&") and re.fullmatch(rb"\d*-?", target)):
                (command.writes if ">" in operator.type else command.reads).append(target)
                if operator.type in (">", ">|", "&>"):
                    command.overwrites.append(target)
        command.words += words  # The grammar takes the arguments after a target for more targets.

    def _run_command(self, command: SimpleCommand, bind: Binding, cwd: str) -> Walk:
        for target in self._expand(command.reads, bind, cwd):
            yield from self.paths.read(target, cwd)
        for target in self._expand(command.writes, bind, cwd):
            yield from self.paths.write(target, cwd)
        prefix = list(takewhile(lambda word: ASSIGNMENT.match(literal(word)), command.words))
        argv = self._expand(command.words[len(prefix) :], bind, cwd)
        if PRINTS_NOTHING.fullmatch(" ".join(argv)):
            for target in self._expand(command.overwrites, bind, cwd):
                yield from self.paths.disables_hook(target, cwd)
        for word in prefix:
            yield from judge_assignment(assignment := literal(bind(word)[0]), self.paths.rules, argv)
            if not argv:
                self.variables.assign(assignment)
        if argv:
            call = ProgramCall(argv, cwd, self.paths, self.run_text, command.stdin, self.piped)
            printed = self.printed + printed_by(call)
            yield from judge_call(replace(call, in_virtualenv=self.variables.in_virtualenv))
            self.variables.follow(call)
            self.printed = printed
        return _folders_after(argv, cwd, self.paths)

    def _expand(self, words: Iterable[bytes], bind: Binding, cwd: str) -> list[str]:
        expanded: list[str] = []
        for word in chain.from_iterable(map(bind, words)):
            self.parser.check_time()
            expanded += expand(word, cwd, str(self.paths.rules.home))
        return expanded


def _pipelines(run: list[Step]) -> list[list[Step]]:
    pipelines: list[list[Step]] = []
    for step in run:
        if step.operator in ("|", "|&") and pipelines:
            pipelines[-1].append(step)
        else:
            pipelines.append([step])
    return pipelines


def _folders_after(argv: list[str], cwd: str, paths: PathPolicy) -> Outcome:
    cwds = frozenset({cwd})
    while argv and argv[0] in ("command", "builtin", "time", "-p", "--"):
        argv = argv[1:]
    if not argv or argv[0] not in ("cd", "pushd", "popd"):
        return cwds, cwds
    target = next(iter(Options(argv[1:]).operands), str(paths.rules.home) if argv[0] == "cd" else "-")
    physical = None if target == "-" or target.startswith("+") else paths.resolve(target, cwd)
    if physical is None:
        return frozenset({UNKNOWN}), cwds
    # `cd link/..` goes back by name, unless told or forced to go by the disk.
    logical = os.path.normpath(os.path.join(cwd, target))
    new_cwds = frozenset({logical} if paths.resolve(logical, cwd) == physical else {logical, physical})
    return new_cwds, frozenset() if os.path.isdir(physical) else cwds
