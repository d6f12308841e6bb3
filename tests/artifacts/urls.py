"""One view that serves artifacts, behind middleware that would spoil them if it could."""

from django.http import HttpResponse
from django.urls import path

from artifacts.serving import content_response
from ccbridge.core.actors import OWNER
from ccbridge.core.errors import Refusal


def content(request, artifact_id):
    options = {"variant": request.GET.get("variant", "original"), "download": "download" in request.GET}
    try:
        return content_response(request, artifact_id=artifact_id, by=OWNER, **options)
    except Refusal as refusal:
        return HttpResponse(refusal.detail, status=refusal.status)


def meddle(get_response):
    def middleware(request):
        response = get_response(request)
        if "veto" in request.GET:
            return HttpResponse("Vetoed", status=403)
        if "loosen" in request.GET:
            response["Content-Security-Policy"] = "default-src *"
        response.set_cookie("first", "1")
        response.set_cookie("second", "2")
        return response

    return middleware


urlpatterns = [path("<int:artifact_id>", content)]
