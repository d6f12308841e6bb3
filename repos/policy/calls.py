"""One program with its arguments, in one folder."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from repos.policy.places import Places
from repos.policy.verdicts import Findings, Rules


@dataclass(frozen=True)
class Call:
    argv: list[str]
    cwd: str
    places: Places
    run_script: Callable[[str, str], Findings]  # Judges a script's text, given its folder.
    stdin: str | None = None  # A here-document or here-string.

    @property
    def name(self) -> str:
        return self.argv[0]

    @property
    def args(self) -> list[str]:
        return self.argv[1:]

    @property
    def rules(self) -> Rules:
        return self.places.rules

    def running(self, argv: list[str], cwd: str | None = None) -> "Call":
        return replace(self, argv=argv, cwd=cwd or self.cwd)

    def read(self, words: Iterable[str]) -> Findings:
        for word in words:
            yield from self.places.read(word, self.cwd)

    def write(self, words: Iterable[str], *, follow: bool = True, tree: bool = False) -> Findings:
        for word in words:
            yield from self.places.write(word, self.cwd, follow=follow, tree=tree)


Judge = Callable[[Call], Findings]
