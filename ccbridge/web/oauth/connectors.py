"""Manages the chat hosts that may ask for consent, and the access that the owner has given them."""

import re
from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _
from oauth2_provider.models import AccessToken, RefreshToken

from ccbridge.core.actors import CONFIGURE, SCOPES, Actor
from ccbridge.core.errors import invalid
from ccbridge.core.text import shorten
from ccbridge.core.tokens import digest
from ccbridge.web.models import Connector
from ccbridge.web.oauth.addresses import is_our_resource

# These hosts name themselves by the address of a metadata document. It is never fetched.
KNOWN_HOSTS = {
    "https://claude.ai/oauth/mcp-oauth-client-metadata": {
        "name": "claude.ai",
        "redirect_uris": "https://claude.ai/api/mcp/auth_callback https://claude.com/api/mcp/auth_callback",
    },
    "https://chatgpt.com/oauth/client.json": {
        "name": "ChatGPT",
        "redirect_uris": "https://chatgpt.com/connector_platform_oauth_redirect",
    },
}
# With PKCE a chat host needs no secret.
_KIND = {
    "client_type": Connector.CLIENT_PUBLIC,
    "authorization_grant_type": Connector.GRANT_AUTHORIZATION_CODE,
}
_NO_SECRET = {"client_secret": "", "hash_client_secret": False}
_CALLBACK = re.compile(
    r"(https://[a-z0-9.-]+|http://(localhost|127\.0\.0\.1))(:[0-9]{1,5})?([/?][!-\"$-~]*)?",
    re.IGNORECASE | re.ASCII,
)


def add_connector(*, name: str, callbacks: Sequence[str], by: Actor) -> Connector:
    by.require(CONFIGURE)
    check_callbacks(callbacks)
    return Connector.objects.create(name=name, redirect_uris=" ".join(callbacks), **_KIND, **_NO_SECRET)


def check_callbacks(callbacks: Sequence[str]) -> None:
    for callback in callbacks:
        if not _CALLBACK.fullmatch(callback):
            sentence = _("%(url)s is no callback; it must start with https://, or with http://localhost.")
            raise invalid(sentence % {"url": shorten(callback, 100)})


def add_if_known(*, client_id: str, by: Actor) -> None:
    """Registers claude.ai or ChatGPT on first use, so that they need no setup before the consent page."""
    by.require(CONFIGURE)
    if host := KNOWN_HOSTS.get(client_id):
        Connector.objects.get_or_create(client_id=client_id, defaults={**host, **_KIND, **_NO_SECRET})


def revoke_grant(*, family: UUID, by: Actor) -> None:
    """Revokes a grant, which is a family of tokens that outlasts each refresh."""
    by.require(CONFIGURE)
    RefreshToken.revoke_family(family)


def actor_for(secret: str) -> Actor | None:
    now = timezone.now()
    valid = AccessToken.objects.filter(
        token_checksum=digest(secret), expires__gt=now, application__isnull=False
    )
    token = valid.select_related("application").first()
    if token is None or (token.resource and not any(map(is_our_resource, token.resource))):
        return None
    # `updated` serves as the last use. To the minute, so that polling stays a read.
    if now - token.updated > timedelta(minutes=1):
        AccessToken.objects.filter(pk=token.pk).update(updated=now)
    scopes = frozenset(token.scope.split()) & frozenset(SCOPES)
    return Actor(f"chat:{token.application}", scopes, credential=token.application.client_id)
