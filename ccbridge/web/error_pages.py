"""Gives every error that a browser lands on a page with a way back, since a home-screen app has none."""

from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin


class ErrorPageMiddleware(MiddlewareMixin):
    """Wraps an error that is a bare sentence, or empty, in a page. Django finds `404.html` and the like."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        is_visit = "text/html" in request.headers.get("Accept", "") and "HX-Request" not in request.headers
        if response.status_code < 400 or not is_visit or not isinstance(response, HttpResponse):
            return response
        if not response.content or response.get("Content-Type", "").startswith("text/plain"):
            response.content = render_to_string("web/error.html", {"sentence": response.text})
            response["Content-Type"] = "text/html; charset=utf-8"
            response["Content-Length"] = len(response.content)
        return response
