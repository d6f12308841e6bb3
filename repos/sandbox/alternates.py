"""This module shares the owner's git objects, and the settings that shape files, with a sandboxed job."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ccbridge.core.atomic_files import write_atomically
from repos.git.command import Git
from repos.git.worktree_links import GIT_CRYPT_KEYS
from repos.sandbox.grants import home, real
from repos.sandbox.hooks import lend_hooks

# Other settings can hold tokens. Without these, git would see changes where the owner's sees none.
_SETTINGS = (
    r"^(filter\..+|merge\..+\.driver|user\.(name|email)|init\.defaultbranch"
    r"|core\.(autocrlf|eol|safecrlf|whitespace|precomposeunicode|trustctime|checkstat))$"
)
_ALTERNATES = Path("objects/info/alternates")
_PATTERN_FILES = {
    "core.excludesFile": ("ignore", "exclude"),
    "core.attributesFile": ("attributes", "attributes"),
}


@dataclass(frozen=True)
class GitFolders:
    own: Path
    common: Path
    """It is the same as `own`, except in a linked worktree."""
    object_format: str

    @classmethod
    def of(cls, git: Git) -> "GitFolders":
        asked = ("--path-format=absolute", "--git-dir", "--git-common-dir", "--show-object-format")
        own, common, object_format = os.fsdecode(git.run("rev-parse", *asked).data).split("\n")[:3]
        return cls(real(Path(own)), real(Path(common)), object_format)

    @property
    def lfs_objects(self) -> Path:
        """Returns the folder where Git LFS stores its files."""
        return self.common / "lfs" / "objects"

    def object_stores(self) -> list[Path]:
        """Returns the repository's own object store, followed by its alternates."""
        stores = [real(self.common / "objects")]
        for store in stores:
            lines = os.fsdecode(_content(store / "info" / "alternates")).splitlines()
            named = (real(store / line) for line in lines if line and not line.startswith("#"))
            stores += [other for other in named if other not in stores and (other / "pack").is_dir()]
        return stores


class Alternates:
    """Keeps a folder that the job reads and only we write, so it can be updated from outside."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = folder / "config"
        self.template = folder / "template"
        """With this template, `git init` makes a repository whose alternate is `objects`."""
        self.objects = folder / "objects"
        self.lfs_objects = folder / "lfs" / "objects"
        """Git LFS looks here, beside an alternate store."""

    def update(
        self, main: Git, repositories: list[GitFolders], workspace: Path, hooks_path: str | None
    ) -> None:
        """Writes the folder's files. `repositories` are that of `main`, then those of its submodules.

        No hooks are lent if `hooks_path` is None.
        """
        settings = main.config(_SETTINGS)
        for key, (name, local_name) in _PATTERN_FILES.items():
            sources = (_owners_file(main, key, name), repositories[0].common / "info" / local_name)
            settings[key] = str(
                write_atomically(self.folder / name, os.fsdecode(b"\n".join(map(_content, sources))))
            )
        if hooks_path is not None:
            settings |= self._hook_settings(main, repositories[0], workspace, hooks_path)
        for key_file in (repositories[0].own / GIT_CRYPT_KEYS).glob("*"):
            write_atomically(self.template / GIT_CRYPT_KEYS / key_file.name, os.fsdecode(_content(key_file)))
        write_atomically(self.config, "".join(_config_lines(settings)))
        stores = [store for repository in repositories for store in repository.object_stores()]
        write_atomically(self.objects / "info" / "alternates", "".join(f"{store}\n" for store in stores))
        if (earlier := _content(self.template / _ALTERNATES)) not in (b"", self._own_line):
            for place in (self.folder.parent / "work", self.folder.parent / "git"):
                _repoint(place, earlier, self._own_line)
        write_atomically(self.template / _ALTERNATES, os.fsdecode(self._own_line))
        if shallow := b"".join(_content(repository.common / "shallow") for repository in repositories):
            write_atomically(self.template / "shallow", shallow.decode())

    def _hook_settings(self, main: Git, folders: GitFolders, workspace: Path, setting: str) -> dict[str, str]:
        """Returns settings that apply the hooks to the job's repository, and not to one that a test makes."""
        if not (
            path := lend_hooks(main.path, setting, folders.common / "hooks", workspace, self.folder / "hooks")
        ):
            return {}
        file = write_atomically(
            self.folder / "hooks-config", "".join(_config_lines({"core.hooksPath": path}))
        )
        places = (real(workspace) / ".git", real(self.folder.parent) / "git", folders.own)
        patterns = (re.sub(r"[\\*?\[]", r"\\\g<0>", str(place)) for place in places)
        return {f"includeIf.gitdir:{pattern}.path": str(file) for pattern in patterns}

    def has_moved(self, repository: GitFolders) -> bool:
        """Tells whether this folder or the owner's repository has moved since `update`."""
        stores = _content(self.folder / _ALTERNATES).splitlines()
        is_same_store = stores[:1] == [os.fsencode(real(repository.common / "objects"))]
        return not is_same_store or _content(self.template / _ALTERNATES) != self._own_line

    @property
    def _own_line(self) -> bytes:
        return os.fsencode(f"{real(self.objects)}\n")

    def init_options(self, object_format: str) -> tuple[str, ...]:
        return ("init", "--quiet", f"--template={self.template}", f"--object-format={object_format}")


def copy_refs(main: Git, clone: Git, *patterns: str) -> None:
    """Copies refs to the clone, which already reads their objects through its alternates."""
    commands = main.run("for-each-ref", "--format=update %(refname) %(objectname)", *patterns).data
    clone.run("update-ref", "--no-deref", "--stdin", stdin=commands)


def _repoint(root: Path, old: bytes, new: bytes) -> None:
    """Rewrites the alternates below `root` that read `old`. The job writes there, so no link is followed."""
    for parent, _folders, files, folder in os.fwalk(root) if root.is_dir() else ():
        if _ALTERNATES.name in files and Path(parent).parts[-2:] == _ALTERNATES.parent.parts:
            with suppress(OSError):
                _replace_line(folder, old, new)


def _replace_line(folder: int, old: bytes, new: bytes) -> None:
    def opener(name: str, flags: int) -> int:
        return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o644, dir_fd=folder)

    with open(_ALTERNATES.name, "rb", opener=opener) as file:
        if file.read(len(old) + 1) != old:
            return
    draft = f"alternates-{secrets.token_hex(4)}"
    with open(draft, "xb", opener=opener) as copy:
        copy.write(new)
    os.replace(draft, _ALTERNATES.name, src_dir_fd=folder, dst_dir_fd=folder)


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
