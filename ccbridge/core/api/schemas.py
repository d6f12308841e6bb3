"""Defines the base schemas, paging and the shape of an error."""

from typing import Annotated, Any, ClassVar, Generic, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from ccbridge.core.errors import Refusal

T = TypeVar("T")

MAX_PAGE = 1000
Id = Annotated[int, Field(ge=1, le=2**53 - 1)]
Position = Annotated[int, Field(ge=0, le=2**53 - 1)]
PageSize = Annotated[int, Field(ge=1), AfterValidator(lambda size: min(size, MAX_PAGE))]
BlankIsNull = BeforeValidator(lambda value: value or None)
OptionalText = Annotated[str | None, BlankIsNull]


class Output(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)

    shown_without_read: ClassVar[tuple[str, ...]] = ()
    """Names the fields, beside ids and states, that a write's answer keeps for a caller who may not read."""


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True)

    request_id: str | None = Field(default=None, max_length=1000)
    """Takes any unique text.

    Repeating the request with it returns the first success and does nothing again.
    """

    def arguments(self) -> dict[str, Any]:
        """Returns the service's arguments, without missing or null fields so that its defaults apply."""
        return self.model_dump(exclude={"request_id"}, exclude_none=True)


class Paging(BaseModel):
    limit: PageSize = Field(50, description=f"Items in the page; more than {MAX_PAGE} counts as {MAX_PAGE}.")
    offset: Position = Field(0, description="Items to skip.")


class Page(Output, Generic[T]):
    # Pydantic's search for the source of each Page[…] would slow the web server's start.
    model_config = ConfigDict(use_attribute_docstrings=False)

    items: list[T]
    count: int = Field(description="Counts all items before paging.")

    @classmethod
    def model_parametrized_name(cls, params: tuple[Any, ...]) -> str:
        return f"{params[0].__name__.removesuffix('Out')}Page"


class Error(Output):
    code: str
    """Identifies the error with a stable code, for programs."""
    detail: str
    """Says what is wrong and names the fix."""
    files: list[str] = []
    """Lists the files that are the cause, if any are."""

    @classmethod
    def body(cls, refusal: Refusal) -> dict[str, Any]:
        return cls.model_validate(refusal).model_dump(exclude_defaults=True)
