"""Lists the login routes. They go before the admin's own, whose password page they replace."""

from django.contrib import admin
from django.urls import path

from ccbridge.web.login import views

urlpatterns = [
    path("login/<str:secret>/", views.by_link, name="login_link"),
    path("admin/password_change/", admin.site.admin_view(views.password)),
    path("admin/another-device/", admin.site.admin_view(views.another_device), name="another_device"),
]
