"""Finds a checkout's remote and its token, and fetches from it and pushes to it without prompts."""

import base64
import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

from django.conf import settings

from ccbridge.core import locks
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from repos.git.command import Git, Output

FETCH_SECONDS = 60
_TOKEN_SECONDS = 15
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]+@")
_SCP_STYLE = re.compile(r"(?:[^@/:]+@)?([^@/:]+):(?!//)(.+)")
_NOT_LOGGED_IN = re.compile(r"could not read (Username|Password)|Authentication failed")
_GH_VARIABLES = ("GH_CONFIG_DIR", "GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN")


@dataclass(frozen=True)
class Address:
    """Locates a repository on a forge."""

    site: str
    """This is the forge's own address, such as https://github.com."""
    owner: str
    name: str

    @property
    def host(self) -> str:
        return urlsplit(self.site).netloc


def parse_address(url: str) -> Address | None:
    """Returns the address that a remote's URL stands for. An SSH remote's forge is taken to serve HTTPS."""
    if scp := _SCP_STYLE.fullmatch(url):
        url = f"ssh://{scp[1]}/{scp[2]}"
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    folders = [folder for folder in parts.path.rstrip("/").removesuffix(".git").split("/") if folder]
    if parts.scheme not in ("http", "https", "ssh") or not parts.hostname or len(folders) < 2:
        return None
    if parts.scheme == "ssh":
        host = "github.com" if parts.hostname == "ssh.github.com" else parts.hostname
        return Address(f"https://{host}", *folders[-2:])
    origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"
    return Address("/".join([origin, *folders[:-2]]), *folders[-2:])


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub("", text)


def choose_remote(git: Git, *keys: str) -> str | None:
    """Returns the remote that the first of the config `keys` names, else origin, else the only one."""
    remotes = git.run("remote").text.splitlines()
    for name in (*(git.answer("config", "--get", key) for key in keys), "origin"):
        if name and name in remotes:
            return name
    return remotes[0] if len(remotes) == 1 else None


class Remote:
    """Stands for the remote that holds a base branch, and so its pull requests."""

    def __init__(self, git: Git, base: str) -> None:
        if not (name := choose_remote(git, f"branch.{base}.remote")):
            detail = _('%(path)s has no remote; add one named origin, or set land = "merge".')
            raise Refusal("forge_setup", detail % {"path": git.path})
        self.git, self.name = git, name

    @cached_property
    def _url(self) -> str:
        """Returns the URL as git rewrites it, unless that leads to a mirror on disk."""
        rewritten = self.git.answer("remote", "get-url", "--", self.name) or ""
        if parse_address(rewritten):
            return rewritten
        return self.git.answer("config", "--get", f"remote.{self.name}.url") or ""

    @cached_property
    def address(self) -> Address:
        if address := parse_address(self._url):
            return address
        detail = _("The remote %(remote)s is not on a forge; give it an https or ssh address.")
        raise Refusal("forge_setup", detail % {"remote": self.name})

    @cached_property
    def token(self) -> str:
        """Returns the forge's token, or "" if none is found."""
        token = settings.FORGE_TOKEN or self._token_of_gh() or self._token_of_git()
        # Anything else would fail in a header, and be quoted by the error.
        return token if re.fullmatch(r"[!-~]+", token) else ""

    def _token_of_gh(self) -> str:
        service = settings.SERVICE_ENVIRONMENT
        variables = {name: service[name] for name in _GH_VARIABLES if name in service}
        command = ["gh", "auth", "token", "--hostname", self.address.host]
        output = self.git.execute(command, env=variables, seconds=_TOKEN_SECONDS)
        return output.text.strip() if output.ok else ""

    def _token_of_git(self) -> str:
        url = self._url if self._is_http else f"{self.address.site}/{self.address.owner}/{self.address.name}"
        output = self.git.attempt(
            "credential", "fill", stdin=f"url={url}\n\n".encode(), seconds=_TOKEN_SECONDS
        )
        found = re.search(r"^password=(.*)$", output.text, re.MULTILINE)
        return found[1] if output.ok and found else ""

    @property
    def _is_http(self) -> bool:
        return self._url.startswith(("http://", "https://"))

    def tracking_name(self, branch: str) -> str:
        return f"{self.name}/{branch}"

    def last_fetched(self, branch: str) -> str | None:
        return self.git.ref_tip(f"refs/remotes/{self.tracking_name(branch)}")

    def fetch(self, branch: str) -> str:
        """Updates the remote-tracking branch, and returns its commit."""
        output = self._fetch(f"+refs/heads/{branch}:refs/remotes/{self.tracking_name(branch)}")
        if output.ok and (tip := self.last_fetched(branch)):
            return tip
        raise self._fetch_failed(branch, output)

    def fetch_pull_head(self, number: int) -> None:
        """Fetches a pull request's commits, which the forge keeps after its branch is deleted."""
        if not (output := self._fetch(ref := f"refs/pull/{number}/head")).ok:
            raise self._fetch_failed(ref, output)

    def _fetch(self, refspec: str) -> Output:
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        # Of two fetches that move one ref at once, one would fail.
        with locks.locked(f"fetch-{self.git.path.stat().st_ino}"):
            return self.attempt("fetch", *options, "--", self.name, refspec, seconds=FETCH_SECONDS)

    def has_branch(self, branch: str) -> bool:
        question = ("ls-remote", "--exit-code", "--", self.name, f"refs/heads/{branch}")
        if (output := self.attempt(*question, seconds=FETCH_SECONDS)).code not in (0, 2):
            raise self._fetch_failed(branch, output)
        return output.ok

    def _fetch_failed(self, branch: str, output: Output) -> Refusal:
        detail = _("%(branch)s could not be fetched from %(remote)s: %(error)s")
        names = {"branch": branch, "remote": self.name, "error": without_credentials(output.error)}
        return Refusal("fetch_failed", detail % names)

    def attempt(self, *arguments: str, seconds: float, hooks: bool = False) -> Output:
        """Runs git with the owner's own login, and with the forge's token if that one is missing."""
        output = self.git.attempt(*arguments, seconds=seconds, hooks=hooks)
        if output.ok or not (_NOT_LOGGED_IN.search(output.error) and self._is_http and self.token):
            return output
        # A header, since git would hand a password to the owner's credential helper to store.
        login = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
        variables = {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"http.{self.address.site}/.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {login}",
        }
        output = self.git.attempt(*arguments, env=variables, seconds=seconds, hooks=hooks)
        error = output.error.replace(login, "[secret]").replace(self.token, "[secret]")
        return Output(output.code, output.data, error)
