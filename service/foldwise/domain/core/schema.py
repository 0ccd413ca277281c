"""The base class of every request, stored record and response, and the field types that they share."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    create_model,
)

MAX_EXACT_INTEGER = 2**53
MAX_COUNT = 2**31 - 1


class Schema(BaseModel):
    """A docstring under a field is that field's description in /docs."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


def joined_schema(name: str, bases: tuple[type[Schema], ...], doc: str | None = None) -> Any:
    """Create a schema that has the fields of all its bases, with their descriptions."""
    # Such a class has no source, and pydantic would spend up to 0.3 s of every start searching for it.
    return create_model(name, __base__=bases, __doc__=doc, __cls_kwargs__={"use_attribute_docstrings": False})


def _refuse_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("text cannot hold a NUL character")
    return text


# With a length constraint pydantic decodes the text, and so refuses lone surrogates.
Text: TypeAlias = Annotated[str, Field(max_length=1_000_000), AfterValidator(_refuse_nul)]
Label: TypeAlias = (
    StrictBool
    | Annotated[StrictInt, Field(ge=-MAX_EXACT_INTEGER, le=MAX_EXACT_INTEGER)]
    | Annotated[StrictFloat, Field(ge=-MAX_EXACT_INTEGER, le=MAX_EXACT_INTEGER)]
    | Text
)
Name: TypeAlias = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_refuse_nul)]
Count: TypeAlias = Annotated[StrictInt, Field(ge=0, le=MAX_COUNT)]
Seed: TypeAlias = Annotated[StrictInt, Field(ge=0, lt=2**32)]
TaskType: TypeAlias = Literal["classification", "regression"]


class Finding(Schema):
    """A warning about a result. `code` is for programs, and `message` is for people."""

    code: str
    message: str
