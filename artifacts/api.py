"""Defines the REST route that serves an artifact's content."""

from django.http.response import HttpResponseBase
from ninja import Router

from artifacts import serving
from artifacts.models import Artifact
from ccbridge.core.api.routes import Request, needs
from ccbridge.core.api.schemas import OptionalText, Output

router = Router(tags=["artifacts"])

_BYTES = {"content": {"*/*": {"schema": {"type": "string", "format": "binary"}}}}
SERVES_FILE = needs("read", None)
SERVES_FILE["openapi_extra"]["responses"] = {
    200: {"description": "The file.", **_BYTES},
    206: {"description": "The part that `Range` asked for.", **_BYTES},
    416: {"description": "The range is outside the file."},
}


class ArtifactOut(Output):
    """Describes a file that a report listed for review."""

    id: int
    path: str
    """Gives the path as the report listed it."""
    note: OptionalText
    """Gives what the report says beside the path, or indented under it."""
    kind: str
    """Is `audio`, `video`, `image`, `text` or `file`."""
    size: int | None
    url: str | None
    """Needs the token, and is null if there is a `problem`."""
    problem: OptionalText
    """Says why the file cannot be served."""
    changed: bool
    """Is true if the file was too large to copy and has changed since. Lists of jobs always say false."""

    @classmethod
    def of(cls, artifact: Artifact) -> "ArtifactOut":
        condition = artifact.condition()
        return cls._with(artifact, condition.problem, changed=condition.has_changed)

    @classmethod
    def as_reported(cls, artifact: Artifact) -> "ArtifactOut":
        """Describes the artifact without opening its file, for lists of jobs."""
        return cls._with(artifact, artifact.problem, changed=False)

    @classmethod
    def _with(cls, artifact: Artifact, problem: str | None, *, changed: bool) -> "ArtifactOut":
        url = None if problem else artifact.address
        return cls.model_validate({**vars(artifact), "url": url, "problem": problem, "changed": changed})


@router.get("/artifacts/{id}/content", **SERVES_FILE)
def get_artifact_content(request: Request, id: int, download: bool = False) -> HttpResponseBase:
    """Returns the file's bytes. Accepts a `Range` header."""
    return serving.content_response(request, artifact_id=id, download=download, by=request.auth)


router.add_api_operation(
    "/artifacts/{id}/content", ["HEAD"], get_artifact_content, include_in_schema=False, **SERVES_FILE
)
