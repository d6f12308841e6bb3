"""Finds the toolchains in the owner's home folder that a sandboxed job would not see."""

# Unlike pathlib, these answer for a name that is too long or unreadable.
# ruff: noqa: PTH110, PTH207

import glob
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ccbridge.core import paths
from repos.launcher import inherited_environment
from repos.sandbox.bubblewrap import SYSTEM
from repos.sandbox.grants import PrivatePaths, home, is_within, links_along, real
from repos.settings import RepoSettings

# These are looked for on PATH, along with the programs that the repo's commands name.
PROGRAMS = (
    *("python3", "python", "pip", "uv", "uvx", "poetry", "pdm", "pyenv"),
    *("node", "npm", "npx", "pnpm", "yarn", "bun", "deno"),
    *("cargo", "rustc", "rustup", "go", "ruby", "bundle", "java", "mvn", "gradle", "dotnet", "zig"),
)
# Names are globs, relative to the home folder. A program in one of these folders needs those beside it.
MANAGERS = {
    ".pyenv": (".pyenv", ".pyenv/versions/*"),
    ".rbenv": (".rbenv",),
    ".cargo/bin": (".cargo/bin",),
    ".volta": (".volta/bin", ".volta/tools"),
    ".bun/bin": (".bun/bin",),
    ".asdf": (".asdf", ".tool-versions"),
    ".local/share/mise": (
        ".local/share/mise",
        ".local/bin/mise",
        ".config/mise/config.toml",
        ".tool-versions",
    ),
    ".local/share/uv/python": (".local/share/uv/python",),
    ".local/share/pnpm": (".local/share/pnpm/.tools", ".local/share/pnpm/global"),
    "Library/pnpm": ("Library/pnpm/.tools", "Library/pnpm/global"),
    ".dotnet": (".dotnet",),
}
# A program keeps the versions that it manages here, wherever it is installed itself.
VERSIONS = {
    "uv": (".local/share/uv/python", ".local/share/uv/python/*"),
    "cargo": (".rustup", ".rustup/toolchains/*"),
    "rustup": (".rustup", ".rustup/toolchains/*"),
}
# A folder that holds a program and one of these is an installation, which is needed whole.
_INSTALLATION = (
    *("conda-meta", "pyvenv.cfg", "lib/python3*", "lib/node_modules", "lib/rustlib", "lib/ruby"),
    *("pkg/tool", "lib/modules", "lib/*.jar", "lib/std/std.zig"),
)
_NEEDS_NO_LIBRARY = ("uv", "uvx", "bun", "deno", "cargo", "rustup")
_COMMAND = re.compile(r"(?:^|[;&|(\n])\s*(?:\w+=\S*\s+)*(\w[\w.+-]*)(?=\s|$)")


@dataclass(frozen=True)
class HiddenToolchains:
    programs: tuple[str, ...]
    grants: tuple[str, ...]
    """These entries of `sandbox_read` would show them."""


def hidden_toolchains(settings: RepoSettings) -> HiddenToolchains | None:
    """Returns what the repo's sandbox hides, if anything. It runs no program."""
    if not settings.sandbox:
        return None
    search_path = settings.env.get("PATH") or inherited_environment().get("PATH")
    commands = "\n".join((settings.setup, settings.check, settings.preview, *settings.allow))
    writable = (*settings.sandbox_write, *settings.extra_paths)
    granted = (*settings.sandbox_read, *settings.read_only_paths, *writable)
    changeable = [real(path) for path in (settings.path, *writable)]
    is_hidden = cache(lambda path: not _is_visible(path, granted) and _may_grant(path, settings, changeable))
    programs: list[str] = []
    wanted: list[Path] = []
    for name in dict.fromkeys((*PROGRAMS, *_COMMAND.findall(commands))):
        found = shutil.which(name, path=search_path)
        if not found or not Path(found).is_absolute() or _could_be_planted(Path(found), changeable):
            continue
        if hidden := dict.fromkeys(filter(is_hidden, _needs(name, Path(found)))):
            programs.append(name)
        for path in hidden:
            if path not in wanted and not _is_visible(path, [*granted, *wanted]):
                wanted = [*(each for each in wanted if not _is_visible(each, [path])), path]
    return HiddenToolchains(tuple(programs), tuple(map(_as_typed, wanted))) if wanted else None


def _needs(name: str, program: Path) -> Iterator[Path]:
    if is_within(program, [home()]) or is_within(real(program), [real(home())]):
        yield from _installation(program)
        if interpreter := _interpreter(program):
            yield from _installation(interpreter)
    yield from _in_home(VERSIONS.get(name, ()))


def _installation(program: Path) -> Iterator[Path]:
    """Yields the folders that a program needs, and then the program, which may be a link into them."""
    for place in dict.fromkeys((program, real(program))):
        for folder, needed in MANAGERS.items():
            if is_within(place, [home() / folder, real(home() / folder)]):
                yield from _in_home(needed)
        if prefix := _prefix(place):
            if real(prefix) not in (real(home()), real(home() / ".local")):
                yield prefix
            elif program.name not in _NEEDS_NO_LIBRARY and os.path.exists(prefix / "lib"):
                yield prefix / "lib"
    yield program


def _prefix(program: Path) -> Path | None:
    """Returns the top folder of the installation or version manager that holds a program."""
    if "node_modules" in program.parts:
        modules = Path(*program.parts[: program.parts.index("node_modules") + 1])
        return modules.parents[1] if modules.parent.name == "lib" else modules
    folder = program.parent
    if folder.name == "shims" or program.match(".nvm/versions/node/*/bin/*"):
        return folder.parent
    top = folder.parent if folder.name == "bin" else folder
    return top if any(glob.glob(name, root_dir=top) for name in _INSTALLATION) else None


def _interpreter(program: Path) -> Path | None:
    """Returns the program that a script's first line names, such as the Python of a pipx tool."""
    try:
        with program.open("rb") as file:
            named = re.match(rb"#!\s*(/[^\s\0]+)", file.read(500))
    except OSError:
        return None
    return Path(os.fsdecode(named[1])) if named else None


def _in_home(names: tuple[str, ...]) -> list[Path]:
    return [home() / found for name in names for found in sorted(glob.glob(name, root_dir=home()))]


def _is_visible(path: Path, granted: Sequence[Path]) -> bool:
    roots = [*map(Path, SYSTEM), *granted]
    links = {link for root in (*roots, home()) for link in links_along(root)}
    # A hidden home folder may itself lie in a system folder.
    closed = is_within(real(path), [real(home())])
    folders = [real(root) for root in (granted if closed else roots)]
    passable = [*map(real, roots)]
    return is_within(real(path), folders) and all(
        link in links or is_within(link, passable) for link in links_along(path)
    )


def _may_grant(path: Path, settings: RepoSettings, changeable: list[Path]) -> bool:
    """Tells whether the path is there, and apart from keys, the data folder and the repo's own files."""
    place, checkout = real(path), real(settings.path)
    return os.path.exists(path) and not (
        PrivatePaths().opened_by(place)
        or is_within(place, [real(paths.data_folder())])
        or checkout.is_relative_to(place)
        or _could_be_planted(path, changeable)
    )


def _could_be_planted(path: Path, changeable: list[Path]) -> bool:
    """Tells whether a job could have chosen where the path leads, and so what is suggested."""
    return any(is_within(step, changeable) for step in (*links_along(path), real(path)))


def _as_typed(path: Path) -> str:
    inside = next((folder for folder in (home(), real(home())) if path.is_relative_to(folder)), None)
    return f"~/{path.relative_to(inside)}" if inside else str(path)
