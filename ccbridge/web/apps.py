from django.apps import AppConfig
from django.contrib.admin.apps import SimpleAdminConfig


class WebConfig(AppConfig):
    default = True
    name = "ccbridge.web"


class PhoneAdminConfig(SimpleAdminConfig):
    """Installs the admin but leaves discovery to `urls.py`, since runners do not need it at start-up."""

    default = False
    default_site = "ccbridge.web.site.PhoneAdminSite"
