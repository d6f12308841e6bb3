import warnings

import rcssmin
import rjsmin
from django.conf import settings
from django.http import HttpRequest, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.middleware.gzip import GZipMiddleware
from django.utils.deprecation import MiddlewareMixin

# WhiteNoise sets this off under ASGI, where it buffers each file. Ours are small.
warnings.filterwarnings("ignore", message="StreamingHttpResponse must consume synchronous iterators")

_MINIFIERS = {"text/css": rcssmin.cssmin, "text/javascript": rjsmin.jsmin}


class MinifyMiddleware(MiddlewareMixin):
    """Strips comments and spaces from our scripts and styles, which a browser then keeps until an upgrade."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        minify = _MINIFIERS.get(response.get("Content-Type", "").partition(";")[0])
        is_ours = request.method == "GET" and request.path.startswith(f"{settings.STATIC_URL}ccbridge/")
        if minify and is_ours and response.status_code == 200 and isinstance(response, StreamingHttpResponse):
            content = minify(response.getvalue())
            response.streaming_content = [content]
            response["Content-Length"] = len(content)
        return response


class TextGZipMiddleware(GZipMiddleware):
    """Compresses pages and static text. An artifact is left alone, so that its byte ranges stay true."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        is_text = response.get("Content-Type", "").startswith(("text/", "application/json", "image/svg"))
        is_file = response.streaming or "Content-Disposition" in response
        is_static = request.path.startswith(settings.STATIC_URL)
        if is_text and response.status_code != 206 and (is_static or not is_file):
            return super().process_response(request, response)
        return response
