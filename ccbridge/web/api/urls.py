import json
from typing import Any

from csp.constants import SELF, UNSAFE_INLINE
from csp.decorators import csp_update
from django.http import HttpRequest
from django.urls import path, re_path
from django.utils.datastructures import MultiValueDict
from django.views.generic import TemplateView
from ninja import NinjaAPI
from ninja.operation import Operation
from ninja.parser import Parser
from ninja.renderers import JSONRenderer
from pydantic_core import to_json

from ccbridge.core.api.withholding import answer_for
from ccbridge.core.text import storable_json
from ccbridge.web.api import errors

DESCRIPTION = """
Hand a brief to Claude Code, follow the job, relay its questions to the owner, and merge the result.

1. `GET /repos` names the repos, and `GET /repos/{name}/files` and `/search` read them.
2. `POST /jobs` queues a brief.
3. Repeat `GET /jobs/{id}?wait=40` while `status` is `queued` or `running`.
4. Read `report`. Put each open decision to the owner, and send the answer to
   `POST /decisions/{id}/answer`; or `POST /jobs/{id}/reply`. The job runs again.
5. When the owner agrees, `POST /jobs/{id}/merge`.

Send `Authorization: Bearer TOKEN`. Each route's `x-scope` names the scope it needs. An error has a `code`
and a `detail` that names the fix. Times are ISO 8601 in UTC. Any list of values may grow.
"""
ROUTERS = (
    "repos.api",
    "jobs.api.repo_files",
    "jobs.api.jobs",
    "jobs.api.files",
    "jobs.api.app_previews",
    "jobs.api.pull_requests",
    "jobs.api.uploads",
    "jobs.api.decisions",
    "artifacts.api",
    "jobs.api.queue",
    "jobs.api.machines",
    "jobs.api.records",
)


class StorableParser(Parser):
    """Replaces NUL and lone surrogates in a request before they can reach a query."""

    def parse_body(self, request: HttpRequest) -> Any:
        return storable_json(json.loads(request.body))

    def parse_querydict(self, data: MultiValueDict, list_fields: list[str], request: HttpRequest) -> Any:
        given = super().parse_querydict(data, list_fields, request)
        return storable_json({name: value for name, value in given.items() if value != ""})


class Renderer(JSONRenderer):
    """Leaves Japanese unescaped, and formats times as they are in a response stored for idempotency."""

    def render(self, request: HttpRequest, data: Any, *, response_status: int) -> bytes:
        if response_status < 400:
            data = answer_for(getattr(request, "auth", None), data, getattr(request, "answer_schema", None))
        return to_json(data, inf_nan_mode="null")


class BridgeAPI(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        return operation.view_func.__name__


api = BridgeAPI(
    title="cc-bridge",
    version="1",
    description=DESCRIPTION.strip(),
    urls_namespace="api",
    parser=StorableParser(),
    renderer=Renderer(),
    docs_url=None,
)
for module in ROUTERS:
    api.add_router("", f"{module}.router")
for kind in errors.HANDLED:
    api.add_exception_handler(kind, errors.handle)

v1: Any = api.urls
for route in v1[0]:
    is_root = route.name == "api-root"
    route.callback = errors.unknown_route if is_root else errors.explain_wrong_method(route.callback)

# Swagger UI styles its elements inline, and its icons are data: URLs.
allow_swagger = csp_update({"style-src": [SELF, UNSAFE_INLINE], "img-src": [SELF, "data:"]})

urlpatterns = [
    path("v1/", v1),
    path("v1/docs", allow_swagger(TemplateView.as_view(template_name="web/api/docs.html")), name="api-docs"),
    re_path("", errors.unknown_route),
]
