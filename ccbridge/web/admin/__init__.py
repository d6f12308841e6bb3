"""Adds our settings pages to the admin, and takes the libraries' pages out.

There is one account, and editing a queue task or a schedule by hand would only break a job or a routine.
"""

from importlib import import_module

from django.apps import apps
from django.contrib import admin

from ccbridge.web.admin import machines, notifications, repos, tokens  # noqa: F401
from ccbridge.web.oauth import admin as oauth_admin  # noqa: F401

for _app in map(apps.get_app_config, ("auth", "django_q", "oauth2_provider")):
    import_module(f"{_app.name}.admin")
    admin.site.unregister(filter(admin.site.is_registered, _app.get_models()))
