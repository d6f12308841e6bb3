from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse


def page(request: HttpRequest, site_context: dict[str, Any]) -> TemplateResponse:
    return TemplateResponse(request, "admin/base_site.html", site_context)


def live(request: HttpRequest) -> HttpResponse:
    raise Http404


def act(request: HttpRequest, name: str) -> HttpResponse:
    raise Http404
