"""Lists the OAuth routes. All but the consent page are public too; see `ccbridge.web.asgi.sockets`."""

from django.contrib import admin
from django.urls import path

from ccbridge.web.oauth import endpoints
from ccbridge.web.oauth.consent import consent

urlpatterns = [
    path(".well-known/oauth-protected-resource", endpoints.resource_metadata),
    path(".well-known/oauth-protected-resource/mcp", endpoints.resource_metadata),
    path(".well-known/oauth-authorization-server", endpoints.server_metadata),
    path("authorize", endpoints.to_consent),
    path("token", endpoints.token, name="oauth_token"),
    path("revoke", endpoints.revoke, name="oauth_revoke"),
    path("oauth/authorize", admin.site.admin_view(endpoints.reject_malformed(consent)), name="oauth_consent"),
]
