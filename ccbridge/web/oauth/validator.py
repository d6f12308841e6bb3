from typing import Any

from oauth2_provider.oauth2_validators import OAuth2Validator

from ccbridge.core.actors import SCOPES


class Validator(OAuth2Validator):
    def validate_scopes(self, client_id: str, scopes: list[str], client: Any, request: Any) -> bool:
        """Drops unknown scopes that chat hosts add, such as `offline_access`, instead of refusing them."""
        request.scopes = [scope for scope in SCOPES if scope in scopes] or list(SCOPES)
        return True
