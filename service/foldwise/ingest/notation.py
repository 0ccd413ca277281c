"""How a training file wrote its values. A file to predict is read in the same notation.

These classes are stored in a dataset's record, so their field names are a stored format.
"""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from foldwise.domain.core.schema import Schema
from foldwise.ingest.options import DateOrder, DecimalMark, ReadOptions


class ColumnNotation(Schema):
    """A field is None where the training file did not show it."""

    decimal: DecimalMark | None = None
    unit: str | None = None
    """A currency or "%"."""
    largest: float | None = None
    """The largest absolute value. It tells whether a bare 12 can stand beside a training file's 12%."""
    date_order: DateOrder | None = None
    century_start: int | None = None


class Notation(Schema):
    missing: list[str] = Field(default_factory=list)
    default_missing: bool = True
    encoding: str | None = None
    separator: str | None = None
    is_decimal_given: bool = False
    """Whether the user stated the decimal mark, so that no separator casts doubt on it."""
    columns: dict[str, ColumnNotation] = Field(default_factory=dict)

    @classmethod
    def of_record(cls, record: Mapping[str, Any]) -> "Notation":
        """Combine the notation in a dataset's record with what its column summaries show."""
        is_stored = "notation" in record
        notation = cls.model_validate(record["notation"]) if is_stored else _of_first_release(record)
        columns = {}
        for summary in record["columns"]:
            column = notation.of_column(summary["name"])
            low, high = summary["min"], summary["max"]
            if summary["type"] == "numeric" and low is not None and is_stored:
                column = column.model_copy(update={"largest": max(-low, high)})
            elif summary["type"] == "date" and low is not None and column.century_start is None:
                start = _nearest_century(int(low[:4]), int(high[:4]))
                column = column.model_copy(update={"century_start": start})
            columns[summary["name"]] = column
        return notation.model_copy(update={"columns": columns})

    def of_column(self, name: str) -> ColumnNotation:
        return self.columns.get(name, ColumnNotation())

    def with_missing_words(self, options: ReadOptions) -> ReadOptions:
        """Add the training file's missing words to `options`, or else its -999 would be a number."""
        if not options.uses_default_missing:
            return options
        update = {
            "missing": [*self.missing, *(options.missing or ())] or None,
            "default_missing": self.default_missing,
        }
        return options.model_copy(update=update)


def _of_first_release(record: Mapping[str, Any]) -> Notation:
    """Its `decimal` is "point" also where no cell showed a mark, and "comma" if any one column did."""
    read_as = record["read_as"] or {}
    column = ColumnNotation(decimal="comma" if read_as.get("decimal") == "comma" else None)
    return Notation(
        missing=record["missing"] or [],
        default_missing=record["missing"] is None,
        encoding=read_as.get("encoding"),
        # With no separator to vouch for the mark, 1.234 between commas is refused, not taken as 1234.
        separator=None,
        columns={summary["name"]: column for summary in record["columns"]},
    )


def _nearest_century(first_year: int, last_year: int) -> int | None:
    """Return the start of the hundred years that are centred on the training dates."""
    return (first_year + last_year + 1) // 2 - 50 if last_year - first_year < 100 else None
