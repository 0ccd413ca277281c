"""A slice as a rule in words, such as `carat > 1.5 AND clarity = I1`."""

from math import inf

from foldwise.domain.inspection.slices import CellFilter, Slice
from foldwise.render.conditions import MISSING, label_words, one_line

_MAX_LISTED = 50


def slice_words(filters: Slice) -> str:
    return " AND ".join(map(_filter_words, filters))


def _filter_words(cell_filter: CellFilter) -> str:
    name = one_line(cell_filter.column.name)
    is_missing = f"{name} is {MISSING}"
    if cell_filter.among == frozenset() or cell_filter.above >= cell_filter.up_to:
        return is_missing
    known = _range_words(cell_filter, name) if cell_filter.among is None else _set_words(cell_filter, name)
    return f"({known} OR {is_missing})" if cell_filter.takes_missing else known


def _range_words(cell_filter: CellFilter, name: str) -> str:
    label = cell_filter.column.label
    if cell_filter.up_to == inf:
        return (
            f"{name} is not {MISSING}"
            if cell_filter.above == -inf
            else f"{name} > {label(cell_filter.above)}"
        )
    upper = f"{name} <= {label(cell_filter.up_to)}"
    return upper if cell_filter.above == -inf else f"{label(cell_filter.above)} < {upper}"


def _set_words(cell_filter: CellFilter, name: str) -> str:
    values = sorted(cell_filter.among or ())
    labels = (cell_filter.column.label(value) for value in values[:_MAX_LISTED])
    shown = [label_words(label) for label in labels if label is not None]
    if len(values) == 1:
        return f"{name} = {shown[0]}"
    if len(values) > len(shown):
        shown.append(f"… {len(values) - len(shown):,} more")
    return f"{name} in {{{', '.join(shown)}}}"
