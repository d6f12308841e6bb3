"""A thread of the web server keeps this machine online, and answers the calls of the others."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing
from datetime import timedelta

from django.db import Error, connection, connections
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import translation
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _
from django_q.signing import SignedPackage

from ccbridge.core import machines, reconnecting
from ccbridge.core.errors import Refusal
from ccbridge.core.machines import calls, registry
from ccbridge.core.models import Call
from ccbridge.core.wakeup_pipe import WakeupPipe

logger = logging.getLogger(__name__)

BEAT_SECONDS = 3
_KEPT_FOR = timedelta(days=1)


def start() -> None:
    """Starts the thread, and returns after its first heartbeat has been tried."""
    if machines.is_shared():
        has_begun = threading.Event()
        threading.Thread(target=_listen, args=[has_begun], daemon=True).start()
        has_begun.wait()


def delete_old_calls() -> None:
    """Removes the calls whose caller did not wait, or died while it did."""
    Call.objects.filter(expires_at__lt=Now() - _KEPT_FOR).delete()


def _listen(has_begun: threading.Event) -> None:
    next_beat, has_cleared = 0.0, False
    with closing(WakeupPipe(calls.PIPE)) as pipe:
        while True:
            try:
                if not has_cleared:  # The web server before this one will never answer them.
                    _own(Call.State.TAKEN).update(state=Call.State.LOST)
                    has_cleared = True
                if time.monotonic() >= next_beat:
                    registry.beat()
                    next_beat = time.monotonic() + BEAT_SECONDS
                _take_calls()
            except Exception as error:  # Without this thread, the machine would stay away for good.
                logger.warning("The other machines cannot reach this one: %s", error)
                connection.close()
            has_begun.set()
            pipe.wait(max(next_beat - time.monotonic(), 0.5))


def _own(state: str) -> QuerySet[Call]:
    return Call.objects.filter(addressee=machines.local(), state=state)


def _take_calls() -> None:
    waiting = _own(Call.State.WAITING).filter(expires_at__gt=Now())
    for call_id, payload in waiting.order_by("pk").values_list("pk", "payload"):
        if waiting.filter(pk=call_id).update(state=Call.State.TAKEN):
            threading.Thread(target=_answer, args=[call_id, payload], daemon=True).start()


def _answer(call_id: int, payload: str) -> None:
    calls.being_answered.set(call_id)
    try:
        answer = _run(payload)
        try:
            _store(call_id, answer)
        except Error:  # Without an answer, the caller would wait for as long as this machine is online.
            reconnecting.enable()
            _store(call_id, answer)
    finally:
        connections.close_all()


def _store(call_id: int, answer: str) -> None:
    Call.objects.filter(pk=call_id).update(state=Call.State.ANSWERED, answer=answer, payload="")


def _run(payload: str) -> str:
    try:
        name, args, kwargs, language = SignedPackage.loads(payload)
        translation.activate(language or "en")
        return SignedPackage.dumps({"result": _function(name)(*args, **kwargs)})
    except Refusal as refusal:
        return SignedPackage.dumps(refusal)
    except Exception as error:
        if outage := reconnecting.outage(error):
            return SignedPackage.dumps(outage)
        logger.exception("A call from another machine has crashed.")
        detail = _("It failed on the machine %(name)s, whose logs/web.log has the cause.")
        return SignedPackage.dumps(Refusal("server_error", detail % {"name": machines.local()}, status=500))


def _function(name: str) -> Callable[..., object]:
    try:
        return import_string(name)
    except ImportError:
        detail = _("The machine %(name)s runs another version of cc-bridge; update both, and restart them.")
        raise Refusal("version_mismatch", detail % {"name": machines.local()}) from None
