"""This module lists the paths that a sandboxed job may use, which each backend turns into rules."""

# Unlike pathlib, os.path answers False for a name that is too long or unreadable.
# ruff: noqa: PTH114, PTH115, PTH117

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

from django.conf import settings as service

from ccbridge.core import paths
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from repos.context import WorkspaceContext
from repos.launcher import inherited_environment
from repos.sandbox.credentials import credential_files

_KEY_FOLDERS = (".ssh", ".aws", ".gnupg")
_MAX_LINKS = 40


class Access(IntEnum):
    """Ranks the kinds of access. Of two grants for one path, the higher counts."""

    WRITE = 1
    READ = 2
    HIDDEN = 3


@dataclass(frozen=True, kw_only=True)
class SandboxGrants:
    """Lists the paths that a workspace asks for."""

    writable: tuple[Path, ...] = ()
    read_only: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    mount_sources: Mapping[Path, Path] = field(default_factory=dict)
    """It maps a granted path to what is mounted there instead, for a backend that can mount."""


@dataclass(frozen=True, kw_only=True)
class Grants:
    access: Mapping[Path, Access]
    """It holds real paths, outer ones first. The most specific wins, and the rest is closed."""
    links: Mapping[Path, str] = field(default_factory=dict)
    """Those paths were named through these symbolic links."""
    mount_sources: Mapping[Path, Path] = field(default_factory=dict)
    guarded_files: tuple[Path, ...] = ()
    """These are read-only even if they do not exist yet, or are replaced from outside."""
    credentials: tuple[Path, ...] = ()
    """These hold logins, or may come to. Those that lie in a grant are hidden in `access` too."""
    own_home: Path | None = None
    """If set, the job has a writable home folder, which is stored here."""
    memory_file: Path | None = None
    """A tick may replace this file by a rename."""
    memory_mount: Path | None = None
    """While a tick's Run lasts, this folder has a copy of that file, for a backend that can mount."""

    def around(self, path: Path) -> Path | None:
        """Returns the nearest grant above `path`."""
        return next((folder for folder in path.parents if folder in self.access), None)

    def lies_in_writable(self, path: Path) -> bool:
        folder = self.around(path)
        return folder is not None and self.access[folder] is Access.WRITE

    def fixed_folders(self) -> Iterator[Path]:
        """Yields the folders between a writable one and a grant in it, which must not be renamed."""
        for path in filter(self.lies_in_writable, self.access):
            yield from path.parents[: path.parents.index(self.around(path))]


class PrivatePaths:
    """Knows what no grant may hold: the home folder, keys and the bridge's data."""

    def __init__(self) -> None:
        self._keys = [real(home() / name) for name in _KEY_FOLDERS]
        self._all = [*map(real, _secrets()), *self._keys, real(home() / ".claude" / ".credentials.json")]
        if os.path.isabs(database := str(service.DATABASES["default"]["NAME"])):
            self._all.append(real(Path(database)))

    def opened_by(self, granted: Path) -> list[Path]:
        held = [secret for secret in self._all if secret.is_relative_to(granted)]
        return held + [folder for folder in self._keys if granted.is_relative_to(folder)]


def grants_for(context: WorkspaceContext, requested: SandboxGrants) -> Grants:
    """Resolves a job's grants. Refuses one that would open the home folder, keys or the bridge's data."""
    repo = context.settings
    profile = [repo.sandbox_profile] if repo.sandbox_profile else []
    wanted = [
        *((path, Access.WRITE) for path in (*requested.writable, *repo.sandbox_write)),
        *((path, Access.READ) for path in (*requested.read_only, *repo.sandbox_read, *profile)),
    ]
    changeable = [real(path) for path, access in wanted if access is Access.WRITE]
    changeable += [real(repo.path), *map(real, repo.extra_paths)]
    links, private = {}, PrivatePaths()
    for path, _access in wanted:
        links.update(_trusted_links(context, path, changeable))
        _require_harmless(context, path, private)
    links.update(links_along(home()))
    wanted += [(path, Access.HIDDEN) for path in (*requested.hidden, *_secrets())]
    strictest_last = sorted((real(path), access) for path, access in wanted)
    credentials = _credentials(context)
    return Grants(
        access=_hiding(credentials, dict(strictest_last)),
        credentials=credentials,
        links=links,
        mount_sources={real(path): real(source) for path, source in requested.mount_sources.items()},
        memory_file=real(repo.memory_file) if context.keeps_memory else None,
        guarded_files=(real(repo.human_queue), real(repo.rejected_requests)),
    )


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def home() -> Path:
    return Path(inherited_environment().get("HOME") or Path.home())


def links_along(path: Path) -> dict[Path, str]:
    """Returns each link that is followed on the way to `path`, with its target."""
    links: dict[Path, str] = {}
    reached, ahead = Path("/"), list(path.parts)
    for _link in range(_MAX_LINKS):
        while ahead and not os.path.islink(reached):
            reached = Path(os.path.normpath(reached / ahead.pop(0)))
        if not os.path.islink(reached):
            break
        links[reached] = os.readlink(reached)
        reached, ahead = reached.parent, [*Path(links[reached]).parts, *ahead]
    return links


def is_within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _secrets() -> list[Path]:
    return [home(), paths.data_folder()]


def _credentials(context: WorkspaceContext) -> tuple[Path, ...]:
    repo = context.settings
    files = map(real, credential_files(home(), repo))
    # To git, a hidden file of the repo's would look like a change.
    own = [real(repo.path), real(context.folder)]
    return tuple(sorted({file for file in files if not is_within(file, own)}))


def _hiding(credentials: tuple[Path, ...], access: dict[Path, Access]) -> dict[Path, Access]:
    """Returns `access` with the credentials hidden, even from a grant that names one."""
    closed = set(credentials)
    kept = {path: kind for path, kind in access.items() if closed.isdisjoint((path, *path.parents))}
    visible = {path for path, kind in kept.items() if kind is not Access.HIDDEN}
    exposed = [file for file in credentials if not visible.isdisjoint(file.parents)]
    return dict(sorted({**kept, **dict.fromkeys(exposed, Access.HIDDEN)}.items()))


def _trusted_links(context: WorkspaceContext, path: Path, changeable: list[Path]) -> dict[Path, str]:
    links = links_along(path)
    for link in links:
        if is_within(link, [*changeable, real(context.folder)]):
            detail = _(
                "The sandbox will not follow %(link)s, a link that a job could have made; "
                "remove it, or name the real path in the repo's settings."
            )
            raise Refusal("sandbox", detail % {"link": link})
    return links


def _require_harmless(context: WorkspaceContext, path: Path, private: PrivatePaths) -> None:
    granted, data = real(path), real(paths.data_folder())
    exposed = private.opened_by(granted)
    if granted.is_relative_to(data) and not _is_the_jobs_own(context, granted):
        exposed.append(data)
    if exposed:
        detail = _(
            "Granting %(path)s would open %(secret)s to a sandboxed job; "
            "name a narrower folder in the repo's settings."
        )
        raise Refusal("sandbox", detail % {"path": path, "secret": exposed[0]})


def _is_the_jobs_own(context: WorkspaceContext, path: Path) -> bool:
    repo = context.settings
    if path in map(real, repo.bridge_files):
        return path.is_relative_to(real(paths.data_folder() / "repos"))
    return is_within(path, [real(context.folder), real(repo.path)])
