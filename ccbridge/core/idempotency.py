"""Makes a repeated request act only once, by storing its first successful response."""

import json
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.utils import timezone

from ccbridge.core import locks
from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal
from ccbridge.core.models import Receipt
from ccbridge.core.tokens import digest

KEPT_FOR = timedelta(days=30)


def once(
    action: Callable[[Actor], Any],
    *,
    by: Actor,
    route: str,
    request_id: str | None,
    body: Any,
    within: timedelta | None = None,
) -> Any:
    """Returns `action`'s JSON result, or that of the first success with this `request_id`.

    `within` makes the id expire, for ids that are derived from the body. A lasting id also reaches the
    service as `Actor.request_key`, which it stores with its message: that covers a crash between the
    action and the storing of its response.
    """
    if not request_id:
        return action(by)
    key = digest(json.dumps([by.name, by.credential, route, request_id]))
    body_digest = digest(json.dumps(body, sort_keys=True, default=str))
    # A lock of its own, since an action such as a merge can take minutes.
    with locks.locked_everywhere(f"receipt-{key}"):
        if within:
            Receipt.objects.filter(key=key, created_at__lt=timezone.now() - within).delete()
        if stored := Receipt.objects.filter(key=key).first():
            if stored.body_digest != body_digest:
                raise Refusal(
                    "request_id_reused", "This request_id was used with another body; use a new one."
                )
            return stored.response
        response = action(by if within else replace(by, request_key=key))
        Receipt.objects.create(key=key, body_digest=body_digest, response=response)
        delete_expired()
        return response


def first_choice(choice: Any, *, by: Actor) -> Any:
    """Returns the JSON `choice` that this request's first try made, for a choice that acting changes."""
    if not by.request_key:
        return choice
    key = digest(f"choice-{by.request_key}")
    return Receipt.objects.get_or_create(key=key, defaults={"response": choice})[0].response


def delete_expired() -> None:
    Receipt.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
