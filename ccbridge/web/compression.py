import warnings

from django.conf import settings
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.middleware.gzip import GZipMiddleware

# WhiteNoise sets this off under ASGI, where it buffers each file. Ours are small.
warnings.filterwarnings("ignore", message="StreamingHttpResponse must consume synchronous iterators")


class TextGZipMiddleware(GZipMiddleware):
    """Compresses pages and static text. An artifact is left alone, so that its byte ranges stay true."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        is_text = response.get("Content-Type", "").startswith(("text/", "application/json", "image/svg"))
        is_file = response.streaming or "Content-Disposition" in response
        is_static = request.path.startswith(settings.STATIC_URL)
        if is_text and response.status_code != 206 and (is_static or not is_file):
            return super().process_response(request, response)
        return response
