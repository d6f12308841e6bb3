from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache

from ccbridge.core.health import jobs_can_run


@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    if jobs_can_run():
        return JsonResponse({"status": "ok"})
    detail = "Jobs cannot run yet; if this lasts, read the log of `serve`."
    return JsonResponse({"code": "unavailable", "detail": detail}, status=503)
