from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from ccbridge.core.machines import files
from ccbridge.web import artifact_links
from ccbridge.web.api import errors
from ccbridge.web.devices import service_worker
from ccbridge.web.health import healthz
from ccbridge.web.machine_files import machine_file

admin.autodiscover()

urlpatterns = [
    path("", RedirectView.as_view(url="/admin/")),
    path("", include("ccbridge.web.login.urls")),
    path("", include("ccbridge.web.oauth.urls")),
    path("admin/", admin.site.urls),
    path("api/", include("ccbridge.web.api.urls")),
    path(f"{artifact_links.ROUTE}<str:signed>", artifact_links.linked_file),
    path("healthz", healthz),
    path("service-worker.js", service_worker, name="service_worker"),
    path(f"{files.PATH}<str:token>", machine_file),
]

handler400 = errors.bad_request
handler500 = errors.server_error
