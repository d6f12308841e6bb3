"""Decides which machine a repo may be on, and asks that machine about its disk."""

from collections.abc import Callable
from typing import TypeVar

from django.db.models import Q
from django.utils.translation import gettext as _

from ccbridge.core import machines
from ccbridge.core.errors import Refusal
from ccbridge.core.machines import calls, registry
from ccbridge.core.models import Machine
from ccbridge.core.text import listing
from repos.config.values import PARSERS, BadValue, folded, short_repr
from repos.models import Repo

A = TypeVar("A")
T = TypeVar("T")


def machine_names() -> list[str]:
    """Returns the machines that may be given a repo, this one first."""
    others = Machine.objects.in_service().values_list("name", flat=True) if machines.is_shared() else ()
    return list(dict.fromkeys([machines.local(), *others]))


def chosen_machine(typed: object, repo_id: int | None = None) -> str:
    """Returns the machine that `typed` names. If that is empty, a repo stays, and a new one is put here."""
    if (name := PARSERS["machine"](typed)) == machines.local():
        return name
    stored = Repo.objects.filter(pk=repo_id or 0).values_list("machine", flat=True).first()
    if name in ("", stored):
        return stored or machines.local()
    known = machine_names()
    if matches := [each for each in known if folded(each) == folded(name)]:
        return name if name in matches else matches[0]
    sentence = _("No machine named %(name)s is in service; choose one of: %(known)s.")
    raise BadValue(sentence % {"name": short_repr(name), "known": ", ".join(known)})


def move_problem(repo: Repo, old_machine: str) -> str | None:
    """Returns why the repo cannot leave its machine, whose jobs need the checkout that is there."""
    if machines.are_same(repo.machine, old_machine) or old_machine not in machine_names():
        return None
    unfinished = Q(status__in=("queued", "running", "waiting_decision")) | Q(has_unmerged_commits=True)
    jobs = repo.jobs.filter(unfinished, machine=old_machine).order_by("pk").values_list("pk", flat=True)
    if not (numbers := [f"#{pk}" for pk in jobs]):
        return None
    sentence = _("Jobs on %(name)s are unfinished or unmerged (%(jobs)s); finish or delete them first.")
    return sentence % {"name": old_machine, "jobs": listing(numbers, 5)}


def checkout_on(machine: str, typed: object) -> str:
    """Returns the path as that machine resolves it."""
    try:
        return calls.call(machine, _resolve, typed)
    except Refusal as refusal:
        if refusal.code == "invalid":
            raise BadValue(refusal.detail) from None
        raise


def _resolve(typed: object) -> str:
    try:
        return PARSERS["path"](typed)
    except BadValue as problem:
        raise Refusal("invalid", str(problem)) from None


def unless_away(machine: str, function: Callable[[A], list[T]], argument: A) -> list[T]:
    """Runs `function` on the machine, for hints that can be left out while it is away."""
    if machines.is_local(machine):
        return function(argument)
    try:
        return calls.call(machine, function, argument)
    except Refusal as refusal:
        if refusal.code == registry.AWAY:
            return []
        raise
