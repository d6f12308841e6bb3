"""Defines and registers MCP tools without importing the SDK."""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from ccbridge.core import idempotency
from ccbridge.core.actors import Actor
from ccbridge.core.api.schemas import Input
from ccbridge.core.text import storable_json
from ccbridge.core.tokens import digest
from ccbridge.web.api.errors import invalid_fields

F = TypeVar("F", bound=Callable[..., Any])

REPEATS_WITHIN = timedelta(minutes=2)
# For the tools whose REST route is under /repos/{name}.
RepoName = Annotated[str, Field(validation_alias=AliasChoices("repo", "name"))]


class Effect(Enum):
    READS = auto()
    ADDS = auto()
    """It adds a commit or a record, and leaves what was there."""
    RUNS = auto()
    """It sets Claude Code to work, which may change or remove files and reach the network."""
    ENDS = auto()
    """It stops, replaces or undoes something."""


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Waiting(Arguments):
    """The server waits for one of these jobs to come to rest before it calls the tool."""

    if TYPE_CHECKING:
        wait: float

    def awaited(self) -> list[int]:
        raise NotImplementedError


class _CompactSchema(GenerateJsonSchema):
    """Generates short schemas, because the list of tools is part of every conversation."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        return (
            super().default_schema(schema) if schema.get("default") else self.generate_inner(schema["schema"])
        )

    def int_schema(self, schema: Any) -> JsonSchemaValue:
        return {"type": "integer"}


@dataclass(frozen=True)
class Tool:
    function: Callable[[Any, Actor], Any]
    scope: str
    effect: Effect
    shown_without_read: tuple[str, ...] = ()
    has_card: bool = False

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @property
    def model(self) -> type[BaseModel]:
        return inspect.get_annotations(self.function)["given"]

    def input_schema(self) -> dict[str, Any]:
        schema = self.model.model_json_schema(schema_generator=_CompactSchema)
        return {name: value for name, value in schema.items() if name != "title"}

    def read_arguments(self, arguments: dict[str, Any]) -> BaseModel:
        """Validates less strictly than REST: a model may write "3" for 3, and null for what it omits."""
        given = {name: value for name, value in storable_json(arguments).items() if value is not None}
        try:
            return self.model.model_validate(given, strict=False)
        except ValidationError as error:
            raise invalid_fields((str(each["loc"][0]), each) for each in error.errors()) from None


TOOLS: dict[str, Tool] = {}


def tool(
    scope: str, effect: Effect, shown_without_read: tuple[str, ...] = (), *, has_card: bool = False
) -> Callable[[F], F]:
    """Registers a function as a tool.

    The function takes `given`, whose type is its schema, and `by`. Its docstring is the description that the
    chat reads.
    """

    def register(function: F) -> F:
        TOOLS[function.__name__] = Tool(function, scope, effect, shown_without_read, has_card)
        return function

    return register


def once(
    given: Input, by: Actor, action: Callable[[Actor], Any], *, route: str, same_while: Any = None
) -> Any:
    """Runs `action` once per `request_id`, as REST does.

    Without an id, an identical call soon after counts as a repeat while `same_while` is unchanged.
    """
    body = given.arguments()
    request_id, within = given.request_id, None
    if not request_id and same_while is not None:
        request_id, within = digest(json.dumps([body, same_while], sort_keys=True)), REPEATS_WITHIN
    route = f"mcp:{route}:{body.get('job_id') or body.get('decision_id')}"
    return idempotency.once(action, by=by, route=route, request_id=request_id, body=body, within=within)
