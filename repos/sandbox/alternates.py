"""What a sandboxed job's git borrows from the owner's: objects to read, and the settings that shape files."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from repos.git.command import Git
from repos.sandbox.backend import save
from repos.sandbox.grants import home, real

# Not the rest, which can hold tokens. Without these, git would see changes where the owner's sees none.
_SETTINGS = (
    r"^(filter\..+|merge\..+\.driver|user\.(name|email)|init\.defaultbranch"
    r"|core\.(autocrlf|eol|safecrlf|whitespace|precomposeunicode|trustctime|checkstat))$"
)
_PATTERN_FILES = {
    "core.excludesFile": ("ignore", "exclude"),
    "core.attributesFile": ("attributes", "attributes"),
}


@dataclass(frozen=True)
class GitFolders:
    own: Path
    common: Path
    """The same, except in a linked worktree."""
    object_format: str

    @classmethod
    def of(cls, git: Git) -> "GitFolders":
        asked = ("--path-format=absolute", "--git-dir", "--git-common-dir", "--show-object-format")
        own, common, object_format = os.fsdecode(git.run("rev-parse", *asked).data).split("\n")[:3]
        return cls(real(Path(own)), real(Path(common)), object_format)

    @property
    def large_files(self) -> Path:
        """Git LFS's store."""
        return self.common / "lfs" / "objects"

    def object_stores(self) -> list[Path]:
        """The repository's own, then those that it borrows from in turn."""
        stores = [real(self.common / "objects")]
        for store in stores:
            lines = os.fsdecode(_content(store / "info" / "alternates")).splitlines()
            named = (real(store / line) for line in lines if line and not line.startswith("#"))
            stores += [other for other in named if other not in stores and (other / "pack").is_dir()]
        return stores


class Alternates:
    """A folder that the job reads and only we write, so that it can be kept up to date from outside."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = folder / "config"
        self.template = folder / "template"
        """For `git init`: makes a repository that borrows from `objects`."""
        self.objects = folder / "objects"
        self.large_files = folder / "lfs" / "objects"
        """Git LFS looks here, beside a borrowed store."""

    def stock(self, main: Git, repositories: list[GitFolders]) -> None:
        """`repositories` are that of `main`, then those of its submodules."""
        settings = main.config(_SETTINGS)
        for key, (name, local_name) in _PATTERN_FILES.items():
            sources = (_owners_file(main, key, name), repositories[0].common / "info" / local_name)
            settings[key] = str(save(self.folder / name, os.fsdecode(b"\n".join(map(_content, sources)))))
        save(self.config, "".join(_config_lines(settings)))
        stores = [store for repository in repositories for store in repository.object_stores()]
        save(self.objects / "info" / "alternates", "".join(f"{store}\n" for store in stores))
        save(self.template / "objects" / "info" / "alternates", f"{real(self.objects)}\n")
        if shallow := b"".join(_content(repository.common / "shallow") for repository in repositories):
            save(self.template / "shallow", shallow.decode())

    def init_options(self, object_format: str) -> tuple[str, ...]:
        return ("init", "--quiet", f"--template={self.template}", f"--object-format={object_format}")


def copy_refs(main: Git, borrower: Git, *patterns: str) -> None:
    """The objects are borrowed, so only the names need to go over."""
    commands = main.run("for-each-ref", "--format=update %(refname) %(objectname)", *patterns).data
    borrower.run("update-ref", "--no-deref", "--stdin", stdin=commands)


def _owners_file(main: Git, key: str, name: str) -> Path:
    default = Path(main.environment.get("XDG_CONFIG_HOME") or home() / ".config", "git", name)
    return main.path / (main.answer("config", "--type=path", key) or default)


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""


def _config_lines(settings: dict[str, str]) -> Iterator[str]:
    for key, value in settings.items():
        scope, _dot, name = key.rpartition(".")
        section, _dot, subsection = scope.partition(".")
        yield f"[{section} {_quoted(subsection)}]\n" if subsection else f"[{section}]\n"
        yield f"\t{name} = {_quoted(value)}\n"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
