"""Chat connectors use OAuth. The toolkit's open registration and document fetching stay off."""

from ccbridge.settings import environment as env
from ccbridge.settings.base import BASE_URL, HOST, PUBLIC_PORT, PUBLIC_URL

OAUTH2_PROVIDER = {
    "OIDC_ISS_ENDPOINT": PUBLIC_URL or (env.listening_url(HOST, PUBLIC_PORT) if PUBLIC_PORT else BASE_URL),
    "OAUTH2_VALIDATOR_CLASS": "ccbridge.web.oauth.validator.Validator",
    "SCOPES": dict.fromkeys(("read", "write", "merge", "approve"), ""),
    "ACCESS_TOKEN_EXPIRE_SECONDS": 60 * 60,
    "REFRESH_TOKEN_EXPIRE_SECONDS": 90 * 24 * 60 * 60,
    "ALLOW_LOCALHOST_LOOPBACK": True,
    "COMPLIANT_BCP_RFC9700_IMPLICIT_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PASSWORD_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PKCE_METHOD": True,
    "COMPLIANT_BCP_RFC9700_AUTHZ_RESPONSE_ISS": True,
    "COMPLIANT_BCP_RFC9700_TOKEN_STORAGE": True,
}
