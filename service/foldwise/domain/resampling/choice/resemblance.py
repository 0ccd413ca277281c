"""How the other columns of a table behave within the groups that one column makes.

Each sampled row is compared with three others: one of its own group, one of the next group in sorted order,
and one of any group. Rows of a subject are more alike than rows of the next subject. Rows of the same age,
by contrast, are hardly more alike than rows that are a year apart, which tells a quantity from a name.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats, Rows
from foldwise.domain.core.row_keys import codes_of
from foldwise.domain.core.table import Column
from foldwise.domain.resampling.fold import Counts

_MIN_SAMPLES = 400
_MAX_SAMPLES = 4_000
# A ratio of mean absolute differences. For a normal variable 0.75 is an intraclass correlation of 0.44.
_SIMILAR_RATIO = 0.75
_CONSTANT_RATIO = 0.2
# The least z statistic of a sign test, which is high because many columns are tested.
_SIGNIFICANT_Z = 3.0
_MIN_EXPECTED_TIES = 12
_MIN_SAMPLED_TIES = 3
_MAX_TIE_RATIO = 0.05
_MAX_CHECKED_COLUMNS = 3


class Resemblance(NamedTuple):
    n_constant: int
    """How many columns are constant within a group, or nearly so, as a patient's sex is."""
    n_similar: int
    """How many columns vary much less within a group than between groups. The constant ones count too."""
    is_crossed: bool
    """Whether some column repeats between groups and never within one, as the number of a visit does."""


def resemblance(rows: Rows, groups: Codes, others: Sequence[Column], is_numeric: bool) -> Resemblance:
    """`groups` numbers the group of each of `rows` from 0, in the order of the column's values."""
    sizes = np.bincount(groups)
    n_repeats = len(rows) - len(sizes)
    if not n_repeats or not others:
        return Resemblance(0, 0, False)
    # In large groups a tie in the number of the visit is rare, so its absence takes more samples to show.
    n_samples = int(np.clip(20 * sizes.mean(), _MIN_SAMPLES, _MAX_SAMPLES))
    sampled = rows[_sample_comparisons(groups, sizes, n_samples)]
    cells = np.array([column.values.take(sampled) for column in others])
    is_category = np.array([column.type == "categorical" for column in others])
    within, to_next, to_any = _differences(cells, is_category)

    # A small table is sampled many times over, which adds no evidence.
    independent_share = min(n_repeats / n_samples, 1)
    between = to_next if is_numeric else to_any
    closer = np.count_nonzero(within < between, axis=1)
    farther = np.count_nonzero(within > between, axis=1)
    z = (closer - farther) * np.sqrt(independent_share / np.maximum(closer + farther, 1))
    mean_within, mean_between, mean_any = (np.nansum(part, axis=1) for part in (within, between, to_any))
    # The square of a quantity, or its band, is constant within each value, but changes little to the next.
    informative = (z >= _SIGNIFICANT_Z) & (mean_between >= 0.4 * mean_any)
    # A second name or code for the same groups says nothing about what they are.
    is_whole = (np.floor(cells[:, 0]) == cells[:, 0]).all(axis=1)
    informative &= ~(is_whole & (mean_within == 0) & (to_any != 0).all(axis=1))

    n_pairs = int((sizes * (sizes - 1) // 2).sum())
    tie_rate = ((to_next == 0).mean(axis=1) + (to_any == 0).mean(axis=1)) / 2
    expected_ties = tie_rate * n_pairs
    seems_crossed = (within == 0).mean(axis=1) <= _MAX_TIE_RATIO * tie_rate
    seems_crossed &= (expected_ties >= _MIN_EXPECTED_TIES) & (tie_rate * n_samples >= _MIN_SAMPLED_TIES)
    # Among many columns some sample has no tie by luck, so the likeliest few are checked on all the rows.
    likeliest = np.argsort(-expected_ties * seems_crossed)[: min(seems_crossed.sum(), _MAX_CHECKED_COLUMNS)]
    is_crossed = any(
        _count_ties(groups, others[at].values[rows]) <= _MAX_TIE_RATIO * expected_ties[at] for at in likeliest
    )
    return Resemblance(
        n_constant=int(np.sum(informative & (mean_within <= _CONSTANT_RATIO * mean_between))),
        n_similar=int(np.sum(informative & (mean_within <= _SIMILAR_RATIO * mean_between))),
        is_crossed=is_crossed,
    )


def _sample_comparisons(groups: Codes, sizes: Counts, n_samples: int) -> Counts:
    """Draw positions in shape (4, samples): a row, and one of its own, the next and any other group."""
    random = np.random.default_rng(0)
    by_group = np.argsort(groups, kind="stable")
    starts = np.cumsum(sizes) - sizes
    group = random.choice(np.flatnonzero(sizes > 1), n_samples)
    place = random.integers(sizes[group])
    other_place = (place + random.integers(1, sizes[group])) % sizes[group]
    next_group = np.where(group + 1 < len(sizes), group + 1, group - 1)
    any_group = (group + random.integers(1, len(sizes), n_samples)) % len(sizes)
    positions = [
        starts[group] + place,
        starts[group] + other_place,
        starts[next_group] + random.integers(sizes[next_group]),
        starts[any_group] + random.integers(sizes[any_group]),
    ]
    return by_group.take(np.array(positions))


def _count_ties(groups: Codes, values: Floats) -> int:
    """Count the pairs of rows that share both their group and their value."""
    known = ~np.isnan(values)
    cells = groups[known].astype(np.int64) * len(values) + codes_of(values[known])
    counts = np.unique(cells, return_counts=True)[1]
    return int((counts * (counts - 1) // 2).sum())


def _differences(cells: Floats, is_category: np.ndarray) -> Floats:
    """Return each sampled row's distance from its three partners, in shape (3, columns, samples)."""
    with np.errstate(over="ignore"):
        differences = np.abs(cells[:, 1:] - cells[:, :1])
    differences[is_category] = np.sign(differences[is_category])
    return differences.swapaxes(0, 1)
