"""This module lists the files in which tools keep logins. No grant opens them to a job."""

import glob
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from django.conf import settings as service

from repos.settings import RepoSettings

# Names are relative to the home folder.
_LOGINS = (
    *(".netrc", ".git-credentials", ".config/git/credentials", ".config/gh", ".config/glab-cli"),
    *(".cargo/credentials", ".cargo/credentials.toml"),
    *(".pypirc", ".local/share/uv/credentials", ".local/share/python_keyring", ".local/share/keyrings"),
    *(".config/pypoetry/auth.toml", "Library/Application Support/pypoetry/auth.toml"),
    *(".config/pnpm/auth.ini", "Library/Preferences/pnpm/auth.ini"),
    *(".gem/credentials", ".local/share/gem/credentials", ".m2/settings-security.xml"),
    *(".composer/auth.json", ".config/composer/auth.json", ".config/dart/pub-credentials.json"),
    *(".mamba/auth", ".rattler/credentials.json", ".continuum/anaconda-client/tokens"),
    *(".cache/huggingface/token", ".cache/huggingface/stored_tokens"),
)
# These settings often hold a login. A grant that names the file itself opens it while it holds none.
_REGISTRY_SETTINGS = (
    *(".npmrc", ".config/npm/npmrc", ".yarnrc", ".yarnrc.yml", ".config/pnpm/rc"),
    *("Library/Preferences/pnpm/rc", ".nvm/.npmrc", ".nvm/versions/node/*/etc/npmrc"),
    *(".pip/pip.conf", ".config/pip/pip.conf", "Library/Application Support/pip/pip.conf"),
    *(".pyenv/versions/*/pip.conf", ".m2/settings.xml", ".gradle/gradle.properties"),
)
# These seldom do, so they are hidden only while they hold one.
_OTHER_SETTINGS = (
    *(".cargo/config", ".cargo/config.toml", ".config/uv/uv.toml", ".config/pdm/config.toml"),
    *(".config/pypoetry/config.toml", ".condarc", ".conda/.condarc", ".config/conda/.condarc"),
    *(".bunfig.toml", ".bundle/config", ".config/go/env", ".config/mise/config.toml"),
    *(".nuget/NuGet/NuGet.Config", ".config/NuGet/NuGet.Config"),
)
# A toolchain can be installed anywhere, so these are looked for in each toolchain folder that is granted.
_IN_A_TOOLCHAIN = (
    *("credentials", "credentials.toml", ".netrc", ".pypirc", ".npmrc", "etc/npmrc", "pip.conf"),
    *(".condarc", "envs/*/.condarc", "envs/*/pip.conf", "envs/*/etc/npmrc", "installs/*/*/etc/npmrc"),
)
_MOVED_BY = {".cargo/": "CARGO_HOME", ".config/": "XDG_CONFIG_HOME", ".local/share/": "XDG_DATA_HOME"}
_LOGIN = re.compile(
    rb"(?i)://[^/\s]+@|/t/[\w-]+|token|passw|secret|_auth|auth_?ident|api_?key|BUNDLE_\w+: \S+:[^/]"
)
_MOST_BYTES = 1_000_000


def credential_files(home: Path, repo: RepoSettings) -> Iterator[Path]:
    """Yields what to hide, which need not exist yet."""
    toolchains = (*repo.sandbox_read, *repo.sandbox_write)
    named = {*toolchains, *repo.read_only_paths, *repo.extra_paths}
    yield from _places(home, _LOGINS)
    inside = (file for folder in toolchains for name in _IN_A_TOOLCHAIN for file in _matches(folder, name))
    for file in (*_places(home, _REGISTRY_SETTINGS), *filter(os.path.isfile, inside)):
        if file not in named or _holds_login(file):
            yield file
    yield from filter(_holds_login, _places(home, _OTHER_SETTINGS))


def _places(home: Path, names: Collection[str]) -> Iterator[Path]:
    for name in names:
        yield from _matches(home, name)
        for usual, variable in _MOVED_BY.items():
            if name.startswith(usual) and (folder := service.SERVICE_ENVIRONMENT.get(variable)):
                yield from _matches(home / folder, name.removeprefix(usual))


def _matches(folder: Path, name: str) -> list[Path]:
    names = sorted(glob.glob(name, root_dir=folder)) if "*" in name else [name]  # noqa: PTH207 (never raises)
    return [folder / each for each in names]


def _holds_login(file: Path) -> bool:
    if not os.path.isfile(file):  # noqa: PTH113 (never raises)
        return False
    try:
        with file.open("rb") as content:
            text = content.read(_MOST_BYTES)
    except OSError:
        return True
    # Without its zero bytes, UTF-16 reads like ASCII.
    return len(text) == _MOST_BYTES or bool(_LOGIN.search(text.replace(b"\0", b"")))
