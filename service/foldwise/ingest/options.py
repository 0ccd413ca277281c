"""The options with which a user says how to read a file, and the report of how it was read."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from foldwise.domain.core.schema import MAX_COUNT, Schema, Text

Separator: TypeAlias = Literal["tab", "semicolon", "pipe", "comma", "space"]
DecimalMark: TypeAlias = Literal["point", "comma"]
DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
# Options travel in a URL, so they are short.
OptionText: TypeAlias = Annotated[Text, Field(max_length=1000)]


class ReadOptions(Schema):
    """Each option states something that the reader otherwise infers, or refuses as ambiguous."""

    missing: list[OptionText] | None = None
    """Words that mean a missing cell, besides `?`, `NA`, `N/A`, `#N/A`, `NaN` and `NULL`."""
    default_missing: bool = True
    """`false` makes `?`, `NA`, `N/A`, `#N/A`, `NaN` and `NULL` ordinary text."""
    encoding: OptionText | None = None
    """The text encoding, such as `utf-8`, `gb18030` or `shift_jis`."""
    separator: Separator | None = None
    """What stands between cells. With `space`, a run of spaces counts as one."""
    header: bool | None = None
    """`false` if the file has no column names; they become `column_1`, `column_2` and so on.
    `true` if the first row holds the names although it looks like data."""
    header_line: Annotated[int, Field(ge=1, le=MAX_COUNT)] | None = None
    """The line where the table starts, counting from 1."""
    sheet: OptionText | None = None
    """The name of a workbook's sheet. Default: the first visible one that holds a table."""
    decimal: DecimalMark | None = None
    """The decimal mark: `1.234` is 1234 with `comma`."""
    date_order: DateOrder | None = None
    """The order of day, month and year: `01/02/2024` is in February with `dmy` and in January with `mdy`."""
    century_start: Annotated[int, Field(ge=1, le=9900)] | None = None
    """The earliest year that two digits can mean: with 1930, `30` is 1930 and `29` is 2029."""

    @property
    def has_header(self) -> bool:
        return self.header is not False

    @property
    def uses_default_missing(self) -> bool:
        """An empty `missing=` says that no word means missing."""
        return self.default_missing and (self.missing is None or any(self.missing))


class UploadOptions(ReadOptions):
    name: OptionText | None = None
    """The dataset's name. Default: the file's name."""
    categorical: list[OptionText] = Field(default_factory=list)
    """Columns to read as categories, whatever they hold."""
    numeric: list[OptionText] = Field(default_factory=list)
    """Columns to read as numbers, even with leading zeros."""


class Reading(Schema):
    """How a file was read. A field that does not apply to its format is null."""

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
