"""Creates, checks and revokes API tokens."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import timedelta

from django.utils import timezone

from ccbridge.core.actors import CONFIGURE, DEFAULT_SCOPES, SCOPES, Actor
from ccbridge.core.errors import invalid
from ccbridge.core.models import Token
from ccbridge.core.text import storable

PREFIX = "ccb_"


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_token(*, name: str, scopes: Iterable[str] = DEFAULT_SCOPES, by: Actor) -> str:
    """Returns the token itself, which cannot be shown again."""
    by.require(CONFIGURE)
    wanted = {scope.strip().lower() for scope in scopes} - {""}
    if not wanted or not wanted <= set(SCOPES):
        raise invalid(f"Choose scopes from {', '.join(SCOPES)}; got {', '.join(sorted(wanted)) or 'none'}.")
    if not 0 < len(name := storable(name).strip()) <= 100:
        raise invalid("Give the token a name of 1 to 100 characters.")
    secret = PREFIX + secrets.token_urlsafe(32)
    Token.objects.create(name=name, digest=digest(secret), scopes=[s for s in SCOPES if s in wanted])
    return secret


def revoke_token(*, token: Token, by: Actor) -> None:
    by.require(CONFIGURE)
    Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now())


def actor_for(secret: str) -> Actor | None:
    token = Token.objects.filter(digest=digest(secret), revoked_at=None).first()
    if token is None:
        return None
    now = timezone.now()
    # To the minute, so that polling stays a read.
    if token.last_used_at is None or now - token.last_used_at > timedelta(minutes=1):
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
    return Actor(f"token:{token.name}", frozenset(token.scopes) & frozenset(SCOPES), credential=token.digest)
