"""On Linux, bubblewrap gives a job a file system that holds only what is granted."""

# Unlike pathlib, os.path answers False for a name that is too long or unreadable.
# ruff: noqa: PTH110, PTH112

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ccbridge.core.atomic_files import write_atomically
from ccbridge.core.language import gettext as _
from repos.sandbox.backend import Backend, digest, find_program
from repos.sandbox.grants import Access, Grants, home, links_along, real
from repos.sandbox.memory_folder import with_memory_folder
from repos.sandbox.own_home import make_link, make_mount_point

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt"),
    *("/etc/resolv.conf", "/sys/devices/system/cpu", "/var/cache/fontconfig"),
    *("/nix/store", "/run/current-system", "/home/linuxbrew/.linuxbrew"),
)
_ISOLATION = (
    ("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts"),
    ("--die-with-parent", "--new-session", "--cap-drop", "ALL"),
    ("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"),
)


class Bubblewrap(Backend):
    name = "bubblewrap"
    can_mount = True

    def prefix(self, grants: Grants, cwd: Path) -> list[str]:
        program = find_program(
            "bwrap", _("The sandbox needs bubblewrap; install it (apt install bubblewrap), then try again.")
        )
        grants = _with_system(_with_guarded_folders(_without_credentials(grants, self.folder / "empty")))
        return [
            program,
            *(word for option in _options(with_memory_folder(grants), cwd) for word in option),
            "--",
        ]

    def describe(self, grants: Grants) -> str:
        system = ", ".join(filter(os.path.exists, SYSTEM))
        return f"Also read only: {system}.\nThe job's own: /tmp, /dev, /proc. Nothing else exists for it."

    def fix_for(self, output: str) -> str:
        if "execvp" in output:
            return _("add the folder that holds that program to the repo's sandbox_read")
        if "uid map" in output or "namespace" in output:
            return _(
                "let bwrap make user namespaces (on Ubuntu, with an AppArmor profile; see docs/sandbox.md)"
            )
        return _("check that bubblewrap works for this user, and the paths in the repo's settings")


def _options(grants: Grants, cwd: Path) -> Iterator[tuple[str, ...]]:
    # A folder that is a mount point cannot be renamed.
    mounts = {**dict.fromkeys(grants.fixed_folders(), Access.WRITE), **grants.access}
    mounts = {path: mounts[path] for path in sorted(mounts) if os.path.exists(path) and path != path.parent}
    links = {
        link: target
        for link, target in grants.links.items()
        if grants.access.get(grants.around(link) or link, Access.HIDDEN) is Access.HIDDEN
    }
    stores = _furnish_home(grants.own_home, mounts, links) if grants.own_home else {}
    mounts = dict(sorted({**mounts, **dict.fromkeys(stores, Access.WRITE)}.items()))
    sources = {**grants.mount_sources, **stores}
    yield from _ISOLATION
    for path, access in mounts.items():
        if access is Access.HIDDEN:
            yield "--tmpfs", str(path)
        else:
            option = "--bind" if access is Access.WRITE else "--ro-bind"
            yield option, str(sources.get(path, path)), str(path)
    yield from (
        ("--symlink", target, str(link)) for link, target in links.items() if link.parent not in stores
    )
    # Otherwise a stray write would succeed, then vanish.
    for path in (*(path for path, access in mounts.items() if access is Access.HIDDEN), Path("/")):
        yield "--remount-ro", str(path)
    yield "--chdir", str(real(cwd))


def _furnish_home(
    own_home: Path, mounts: Mapping[Path, Access], links: Mapping[Path, str]
) -> dict[Path, Path]:
    """Makes room for the grants in the job's home. Returns where it and each folder on their way are stored.

    Each of those folders is a mount of its own, so a job cannot swap one for a link that bwrap would follow.
    """
    if (user := real(home())) not in mounts:
        return {}
    inner = [
        path for path in (*mounts, *links) if next((up for up in path.parents if up in mounts), None) == user
    ]
    folders = {user, *(folder for path in inner for folder in path.parents if user in folder.parents)}
    stores = {folder: own_home / digest(str(folder.relative_to(user))) for folder in folders}
    stores[user].mkdir(parents=True, exist_ok=True)
    for path in {*inner, *folders} - {user}:
        if path in links:
            make_link(stores[path.parent], Path(path.name), links[path])
        else:
            make_mount_point(stores[path.parent], Path(path.name), is_folder=os.path.isdir(path))
    return stores


def _without_credentials(grants: Grants, empty: Path) -> Grants:
    """Leaves each out of a read-only folder, so that a later login stays out too, or else covers it."""
    access, links, sources = dict(grants.access), dict(grants.links), dict(grants.mount_sources)
    for file in sorted(access.keys() & grants.credentials, key=lambda path: len(path.parts)):
        folder = file.parent
        if next(access[path] for path in file.parents if path in access) is Access.READ:
            access[folder] = Access.HIDDEN
            with suppress(OSError):
                for path in sorted(folder.iterdir()):
                    if path.is_symlink():
                        links[path] = str(path.readlink())
                    else:
                        access.setdefault(path, Access.READ)
        if access.get(folder) is Access.HIDDEN:
            del access[file]
        elif os.path.exists(file) and not os.path.isdir(file):
            access[file], sources[file] = (
                Access.READ,
                empty if empty.exists() else write_atomically(empty, ""),
            )
    return replace(grants, access=access, links=links, mount_sources=sources)


def _with_system(grants: Grants) -> Grants:
    present = [Path(name) for name in SYSTEM if os.path.exists(name)]
    links = {link: target for path in present for link, target in links_along(path).items()}
    system = set(map(real, present))
    outermost = [path for path in system if system.isdisjoint(path.parents)]
    access = {**dict.fromkeys(outermost, Access.READ), **grants.access}
    return replace(grants, access=access, links={**links, **grants.links})


def _with_guarded_folders(grants: Grants) -> Grants:
    """Makes a guarded file's folder read-only, since a file's mount is lost when it is replaced."""
    access = dict(grants.access)
    for folder in {file.parent for file in grants.guarded_files if grants.lies_in_writable(file)}:
        if folder not in access and folder.is_dir():
            neighbours = [path for path in folder.iterdir() if not path.is_symlink()]
            access = {**dict.fromkeys(neighbours, Access.WRITE), **access, folder: Access.READ}
            for file in grants.guarded_files:
                access.pop(file, None)
    return replace(grants, access=access)
