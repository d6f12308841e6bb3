"""Describes a call of one program, with its arguments and its working folder."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from repos.policy.paths import PathPolicy
from repos.policy.verdicts import UNKNOWN, Findings, Rules


@dataclass(frozen=True)
class ProgramCall:
    argv: list[str]
    cwd: str
    paths: PathPolicy
    run_script: Callable[[str, str], Findings]  # Judges a script's text, given its folder.
    stdin: str | None = None  # A here-document or here-string.
    piped: tuple[str, ...] = (UNKNOWN,)  # The names that it may read from a pipe.
    in_virtualenv: bool = False

    @property
    def name(self) -> str:
        return self.argv[0]

    @property
    def args(self) -> list[str]:
        return self.argv[1:]

    @property
    def rules(self) -> Rules:
        return self.paths.rules

    def running(self, argv: list[str], cwd: str | None = None) -> "ProgramCall":
        return replace(self, argv=argv, cwd=cwd or self.cwd)

    def read(self, words: Iterable[str]) -> Findings:
        for word in words:
            yield from self.paths.read(word, self.cwd)

    def write(self, words: Iterable[str], *, follow: bool = True, tree: bool = False) -> Findings:
        for word in words:
            yield from self.paths.write(word, self.cwd, follow=follow, tree=tree)


Judge = Callable[[ProgramCall], Findings]
