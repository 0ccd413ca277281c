"""What a user may say about a file, and what the reader says back."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from foldwise.domain.core.schema import MAX_COUNT, Schema, Text

Separator: TypeAlias = Literal["tab", "semicolon", "pipe", "comma"]
DecimalMark: TypeAlias = Literal["point", "comma"]
DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
# Short enough for a URL.
Word: TypeAlias = Annotated[Text, Field(max_length=1000)]


class ReadOptions(Schema):
    """Each settles something that the reader otherwise works out, or refuses as ambiguous."""

    missing: list[Word] | None = None
    """Words that mean a missing cell, in place of `?`, `NA`, `N/A`, `#N/A`, `NaN` and `NULL`."""
    encoding: Word | None = None
    """Such as `utf-8`, `gb18030` or `shift_jis`."""
    separator: Separator | None = None
    header: bool = True
    """`false` if the file has no column names; they become `column_1`, `column_2` and so on."""
    header_line: Annotated[int, Field(ge=1, le=MAX_COUNT)] | None = None
    """The line where the table starts, counting from 1."""
    sheet: Word | None = None
    """The name of a workbook's sheet. Default: the first visible one that holds a table."""
    decimal: DecimalMark | None = None
    """The decimal mark: `1.234` is 1234 with `comma`."""
    date_order: DateOrder | None = None
    """`01/02/2024` is in February with `dmy` and in January with `mdy`."""


class UploadOptions(ReadOptions):
    name: Word | None = None
    """Default: the file's name."""
    categorical: list[Word] = Field(default_factory=list)
    """Columns to read as categories, whatever they hold."""
    numeric: list[Word] = Field(default_factory=list)
    """Columns to read as numbers, even with leading zeros."""


class Reading(Schema):
    """How a file was read. What does not apply to its format is null."""

    format: Literal["csv", "tsv", "xlsx", "parquet", "json", "jsonl"]
    compression: Literal["gzip"] | None = None
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header_line: int | None = None
    """The line of the column names, counting from 1."""
    decimal: DecimalMark | None = None
    missing: list[str] = Field(default_factory=list)
    """The words that were found and taken as missing, besides empty cells."""
