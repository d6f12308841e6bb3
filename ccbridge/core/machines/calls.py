"""Work that needs another machine's disk is a call: a row, and a task for that machine's cluster.

The caller waits for the answer. A call that is not taken within seconds is withdrawn, and one that
outlives its caller can no longer be taken, so nothing is carried out later by surprise.
"""

import itertools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from datetime import timedelta
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from django.db import connection, connections
from django.db.models import Model
from django.db.models.functions import Now
from django.utils import translation
from django.utils.translation import gettext as _
from django_q.signing import SignedPackage

from ccbridge.core import machines, tasks, wakeup_pipe
from ccbridge.core.errors import Refusal
from ccbridge.core.machines import registry
from ccbridge.core.models import Call
from ccbridge.core.text import storable

P = ParamSpec("P")
T = TypeVar("T")

PICKUP_SECONDS = 5
PIPE = "calls"
_LONGEST_PAUSE_SECONDS = 0.1

being_answered: ContextVar[int | None] = ContextVar("being_answered", default=None)
"""Holds the id of the call that this thread is answering."""


def on_machine(
    machine_of: Callable[..., str], *, or_here: bool = False
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Makes a module-level function run on the machine that `machine_of` names for its arguments.

    The arguments and the result must be picklable. With `or_here`, the function runs on this machine while
    that one is away, and makes do with the database. `machine_of` is not asked on SQLite.
    """

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @wraps(function)
        def routed(*args: P.args, **kwargs: P.kwargs) -> T:
            if machines.is_shared() and not machines.is_local(machine := machine_of(*args, **kwargs)):
                try:
                    return call(machine, routed, *args, **kwargs)
                except Refusal as refusal:
                    if not (or_here and refusal.code == registry.AWAY):
                        raise
            return function(*args, **kwargs)

        return routed

    return decorate


def machine_by(argument: str, model: type[Model], key: str, field: str = "machine") -> Callable[..., str]:
    """Returns a `machine_of` that reads the row whose `key` is in the keyword argument `argument`."""

    def machine_of(**kwargs: Any) -> str:
        value = storable(given) if isinstance(given := kwargs[argument], str) else given
        found = model._default_manager.filter(**{key: value}).values_list(field, flat=True).first()
        return machines.local() if found is None else found  # The function itself says that it is missing.

    return machine_of


def call(machine: str, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs `function` in the machine's web server, and returns its result or raises its refusal."""
    payload = _pack(function, args, kwargs)
    if connection.in_atomic_block:  # The other machine could not see a row of this transaction.
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(
                _ask_on_own_connection, machine, payload, translation.get_language()
            ).result()
    else:
        answer = _ask(machine, payload)
    if isinstance(outcome := SignedPackage.loads(answer), Refusal):
        raise outcome
    return outcome["result"]


def send(machine: str, function: Callable[P, object], /, *args: P.args, **kwargs: P.kwargs) -> None:
    """Starts `function` on the machine if that is online, and does not wait."""
    if registry.is_online(machine):
        _post(machine, _pack(function, args, kwargs))


def require_caller() -> None:
    """Refuses if the caller has given up on the call being answered, as when this machine slept."""
    if (call_id := being_answered.get()) and not Call.objects.filter(pk=call_id).exists():
        raise registry.away(machines.local())


def hand_to_web_server() -> None:
    """This is the cluster's task. The web server answers, since a fork must not use HTTP."""
    wakeup_pipe.notify(PIPE)


def _pack(function: Callable[..., object], args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
    return SignedPackage.dumps((tasks.name_of(function), args, kwargs, translation.get_language()))


def _post(machine: str, payload: str) -> int:
    expires_at = Now() + timedelta(seconds=PICKUP_SECONDS)
    call_id = Call.objects.create(addressee=machine, payload=payload, expires_at=expires_at).pk
    tasks.enqueue(tasks.name_of(hand_to_web_server), machine=machine)
    return call_id


def _ask_on_own_connection(machine: str, payload: str, language: str | None) -> str:
    try:
        with translation.override(language):
            return _ask(machine, payload)
    finally:
        connections.close_all()


def _ask(machine: str, payload: str) -> str:
    if not registry.is_online(machine):
        raise registry.away(machine)
    row, started = Call.objects.filter(pk=_post(machine, payload)), time.monotonic()
    for turn in itertools.count(1):
        waited = time.monotonic() - started
        time.sleep(min(0.004 + waited / 20, _LONGEST_PAUSE_SECONDS))
        state, answer = row.values_list("state", "answer").first() or (Call.State.LOST, "")
        if state == Call.State.ANSWERED:
            row.delete()
            return answer
        if state == Call.State.WAITING:
            if waited > PICKUP_SECONDS and row.filter(state=state).delete()[0]:
                registry.note_away(machine)
                raise registry.away(machine)
        elif state == Call.State.LOST or (turn % 10 == 0 and not registry.has_heartbeat(machine)):
            break
    row.delete()
    detail = _("The machine %(name)s went away while it was doing this; see how far it got when it is back.")
    raise Refusal(registry.AWAY, detail % {"name": machine})
