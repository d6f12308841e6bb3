"""Makes and serves the signed links through which a chat's job card plays an artifact.

The card is on another site, so it has no login. A link stands in for the token that asked for it, for one
artifact, and ends early if that token is revoked.
"""

from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.core.signing import BadSignature, TimestampSigner
from django.http import HttpRequest, HttpResponseBase
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe
from oauth2_provider.models import AccessToken

from artifacts.serving import content_response
from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal
from ccbridge.core.models import Token
from ccbridge.ui.actions import refusal_response

LIFETIME = timedelta(minutes=15)
ROUTE = "artifact-link/"
_HOLDER = Actor("link", frozenset({"read"}))


def link_to(*, artifact_id: int, by: Actor) -> str:
    by.require("read")
    return f"{settings.BASE_URL}/{ROUTE}{_signer(by.credential).sign(str(artifact_id))}"


@require_safe
def linked_file(request: HttpRequest, signed: str) -> HttpResponseBase:
    variant = request.GET.get("variant", "original")
    try:
        return content_response(request, artifact_id=_artifact_id(signed), variant=variant, by=_HOLDER)
    except Refusal as refusal:
        return refusal_response(refusal)


def _artifact_id(signed: str) -> int:
    tokens = Token.objects.filter(revoked_at=None).values_list("digest", flat=True)
    chats = AccessToken.objects.order_by().values_list("application__client_id", flat=True).distinct()
    for credential in (*tokens, *chats):
        with suppress(BadSignature):
            return int(_signer(credential).unsign(signed, max_age=LIFETIME))
    raise Refusal("link_expired", _("This link has expired; open the job's page instead."), status=403)


def _signer(credential: str) -> TimestampSigner:
    return TimestampSigner(salt=f"artifact-link:{credential}", sep=".")
