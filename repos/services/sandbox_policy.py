"""Describes to the owner what a repo's sandboxed jobs are granted."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from ccbridge.core.actors import CONFIGURE, Actor
from ccbridge.core.errors import Refusal
from ccbridge.core.machines import registry
from repos.context import WorkspaceContext
from repos.launcher import claude_program
from repos.sandbox.backends import native_backend
from repos.sandbox.grants import Access, Grants, real
from repos.sandbox.launcher import SandboxLauncher, require_key
from repos.settings import RepoSettings, repo_named, settings_of
from repos.workspaces import open_workspace

_HEADINGS = {Access.WRITE: "Read and write", Access.READ: "Read only", Access.HIDDEN: "Hidden"}


def describe_sandbox(*, repo: str, by: Actor) -> str:
    """Describes the actual grants that a job would get, without starting anything or making its folder."""
    by.require(CONFIGURE)
    row = repo_named(repo)
    registry.require_here(row.machine, row.name)
    settings = settings_of(row)
    context = WorkspaceContext(job_id=0, key="example", mode=settings.mode, sandboxed=True, settings=settings)
    launcher = open_workspace(context).launcher()
    assert isinstance(launcher, SandboxLauncher)
    grants = launcher.grants(real(claude_program()))
    with tempfile.TemporaryDirectory() as folder:
        backend = native_backend()(Path(folder), settings)
        parts = [
            f"A {settings.mode} job in {settings.name}, under {backend.name}. The most specific path wins.",
            *_warnings(settings),
            *_sections(grants),
            f"Home: the job's own, writable, stored in {context.own_home}. Grants under ~ show in it.",
            "Network: open.",
            backend.describe(grants),
        ]
    return "\n\n".join(parts).replace(str(context.folder), str(context.folder.with_name("<job>")))


def _warnings(settings: RepoSettings) -> Iterator[str]:
    if not settings.sandbox:
        yield "The sandbox is off for this repo, so none of this applies until you set sandbox = true."
    try:
        require_key()
    except Refusal as refusal:
        yield refusal.detail


def _sections(grants: Grants) -> Iterator[str]:
    for wanted, heading in _HEADINGS.items():
        paths = [path for path, access in grants.access.items() if access is wanted]
        shows = {path: f"  (shows {source})" for path, source in grants.mount_sources.items()}
        yield "\n  ".join([f"{heading}:", *(f"{path}{shows.get(path, '')}" for path in paths)])
