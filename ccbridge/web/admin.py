"""Adds the repo pages to the admin, and takes the libraries' pages out.

There is one account, and editing a queue task or a schedule by hand would only break a job or a routine.
"""

import oauth2_provider.admin  # noqa: F401
from django.apps import apps
from django.contrib import admin
from django.contrib.auth import admin as _auth_pages  # noqa: F401

import ccbridge.web.oauth.admin  # noqa: F401
from ccbridge.web import repo_admin  # noqa: F401

for _label in ("auth", "django_q", "oauth2_provider"):
    admin.site.unregister(filter(admin.site.is_registered, apps.get_app_config(_label).get_models()))
