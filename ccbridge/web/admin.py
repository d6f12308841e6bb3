"""Takes the libraries' pages out of the admin.

There is one account, and editing a queue task or a schedule by hand would only break a job or a routine.
"""

import django.contrib.auth.admin
import django_q.admin  # noqa: F401
from django.apps import apps
from django.contrib import admin

for _label in ("auth", "django_q"):
    admin.site.unregister(filter(admin.site.is_registered, apps.get_app_config(_label).get_models()))
