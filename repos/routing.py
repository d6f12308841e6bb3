"""This decorator runs a service on the machine that has its repo."""

from ccbridge.core.machines import calls
from repos.models import Repo

on_repos_machine = calls.on_machine(calls.machine_by("repo", Repo, "name"))
