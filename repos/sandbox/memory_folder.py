"""Lets a tick rename a file over its memory file, which bubblewrap forbids if that is a mount of its own."""

from dataclasses import replace
from pathlib import Path

from repos.sandbox.grants import Access, Grants, home, real
from repos.sandbox.own_home import make_link, make_mount_point


def with_memory_folder(grants: Grants) -> Grants:
    """Mounts the job's own folder over the memory file's, and in it all that the job could see there."""
    if not (file := grants.memory_file):
        return grants
    folder, mount = file.parent, grants.memory_mount
    access = {path: kind for path, kind in grants.access.items() if path != file}
    kind = access.get(grants.around(file) or folder, Access.HIDDEN)
    if kind is Access.WRITE:
        return replace(grants, access=access)
    if not mount or folder in (real(home()), folder.parent):
        return grants
    links = {link: target for link, target in grants.links.items() if link.parent == folder}
    for path in sorted(folder.iterdir()) if kind is Access.READ else ():
        if path.is_symlink():
            links[path] = str(path.readlink())
        elif path != file:
            access.setdefault(path, Access.READ)
    # What lies deeper gets a mount above it, so that its way leads through nothing that the job can change.
    for path in (*access, *grants.links):
        if folder in path.parents[1:]:
            access.setdefault(folder / path.relative_to(folder).parts[0], Access.HIDDEN)
    for path in access:
        if path.parent == folder and path.exists():
            make_mount_point(mount, Path(path.name), is_folder=path.is_dir())
    for link, target in links.items():
        make_link(mount, Path(link.name), target)
    sources = {**grants.mount_sources, folder: mount}
    return replace(grants, access={**access, folder: Access.WRITE}, mount_sources=sources)
