"""Checks the programs that jobs need, by starting them as a job would."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress

from ccbridge.core import paths
from ccbridge.core.errors import Refusal
from ccbridge.core.text import tail
from ccbridge.ops.doctor.findings import Finding, fail, ok, warn
from repos.launcher import SUBSCRIPTION_TYPE, claude_program, claude_variables, inherited_environment

MIN_GIT_VERSION = (2, 38)
_SECONDS = 40
_PLANS = ("pro", "max", "team", "enterprise")


def search_path() -> str:
    return inherited_environment().get("PATH", os.defpath)


def check_git() -> Iterator[Finding]:
    fix = "install git {}.{} or later, and put it on PATH".format(*MIN_GIT_VERSION)
    done = _run(["git", "--version"], inherited_environment())
    if done.returncode or not (found := re.search(r"(\d+)\.(\d+)\S*", done.stdout)):
        yield fail("git", f"It does not run ({_cause(done)}); {fix}.")
    elif (int(found[1]), int(found[2])) < MIN_GIT_VERSION:
        yield fail("git", f"Version {found[0]} is too old for safe merges; {fix}.")
    else:
        yield ok("git", found[0])


def check_ffmpeg() -> Iterator[Finding]:
    if found := shutil.which("ffmpeg", path=search_path()):
        yield ok("ffmpeg", found)
    else:
        yield warn("ffmpeg", "Not on PATH; install it for waveforms and phone-sized previews.")


def check_claude() -> Iterator[Finding]:
    try:
        program, environment = str(claude_program()), {**inherited_environment(), **claude_variables()}
    except Refusal as refusal:
        yield fail("Claude Code", refusal.detail)
        return
    done = _run([program, "--version"], environment)
    if done.returncode:
        fix = "reinstall cc-bridge, or set CCBRIDGE_CLAUDE_PATH to a working Claude Code"
        yield fail("Claude Code", f"{program} does not run ({_cause(done)}); {fix}.")
        return
    yield ok("Claude Code", f"{tail(done.stdout.strip(), 100)} at {program}")
    yield _login(_run([program, "auth", "status"], environment))
    yield from _check_plan(environment)


def _check_plan(environment: Mapping[str, str]) -> Iterator[Finding]:
    """Warns of a token from `setup-token` with no plan beside it, since the token does not tell its own."""
    outranking = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_MODEL")
    uses_token = "CLAUDE_CODE_OAUTH_TOKEN" in environment and environment.keys().isdisjoint(outranking)
    if uses_token and environment.get(SUBSCRIPTION_TYPE) not in _PLANS:
        yield warn(
            "model",
            "With a token from `claude setup-token`, a job that names no model gets Sonnet, whatever your"
            f" plan gives. Set {SUBSCRIPTION_TYPE} to one of {', '.join(_PLANS)} in {paths.claude_env()}.",
        )


def _login(done: "subprocess.CompletedProcess[str]") -> Finding:
    try:
        status = json.loads(done.stdout)
        logged_in, method = status["loggedIn"], status.get("authMethod")
    except (ValueError, TypeError, KeyError):
        return fail("login", f"`claude auth status` gave no answer ({_cause(done)}). {login_fix()}")
    if not logged_in:
        return fail("login", f"Claude Code is not logged in. {login_fix()}")
    return ok(
        "login", f"Credentials found ({method}). Not proven: that they still work; only a job shows that."
    )


def login_fix() -> str:
    where = (
        " in Terminal on the desktop (SSH does not reach that Keychain)" if sys.platform == "darwin" else ""
    )
    return (
        f"Run `claude` and /login as this user{where}, or put CLAUDE_CODE_OAUTH_TOKEN from "
        f"`claude setup-token`, or ANTHROPIC_API_KEY, in {paths.claude_env()}."
    )


def _run(command: list[str], environment: Mapping[str, str]) -> "subprocess.CompletedProcess[str]":
    try:
        return subprocess.run(
            command,
            cwd=paths.folder("run"),
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_SECONDS,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 127, "", str(error))


def _cause(done: "subprocess.CompletedProcess[str]") -> str:
    text = done.stderr.strip() or f"exit code {done.returncode}"
    with suppress(Refusal):
        for secret in (value for value in claude_variables().values() if len(value) >= 8):
            text = text.replace(secret, "***")
    return tail(text, 300)
