from django.apps import AppConfig
from django.contrib.admin.apps import SimpleAdminConfig


class WebConfig(AppConfig):
    default = True
    name = "ccbridge.web"


class PhoneAdminConfig(SimpleAdminConfig):
    """The admin without discovery at start-up, which `urls.py` does: runners have no use for it."""

    default = False
    default_site = "ccbridge.web.site.PhoneAdminSite"
