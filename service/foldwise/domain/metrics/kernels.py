"""The compiled loops over rows that the metrics use.

A batch has one member for each model or for each row of weights; an argument with a single row serves them
all. Sums run in row order, so a member's result does not depend on the rest of its batch.
"""

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.core.jit import kernel

# Neighbouring rows add to separate copies of a table, so that one addition need not wait for the last.
LANES = 4
# Weights that should add up to exactly one half may miss it by rounding.
_ROUNDING = 1e-12


@kernel
def count_decisions(y: Codes, labels: Codes, index: Codes, weights: Floats, out: Floats) -> None:
    """Add to `out[member, lane, class]` its false negatives, true and false positives, and an unused sum."""
    for member in range(len(out)):
        answers, weight, table = index[member % len(index)], weights[member % len(weights)], out[member]
        for row in range(len(y)):
            true, decided = np.uint32(y[row]), np.uint32(labels[np.uint32(answers[row])])
            lane, hit = np.uint32(row) % np.uint32(LANES), np.uint32(true == decided)
            table[lane, true, hit] += weight[row]
            # A test for a hit would be mispredicted as often as the model is wrong.
            table[lane, decided, np.uint32(2) + hit] += weight[row]


@kernel
def count_by_rank(y: Codes, positive: int, ranks: Codes, answers: Codes, weight: Floats, out: Floats) -> None:
    """Set `out[rank]` to the weight of the negative and of the positive rows."""
    # Zeroing here is five times quicker than adding to fresh pages from np.zeros, which fault twice.
    out.reshape(-1)[:] = 0.0
    for row in range(len(y)):
        out[np.uint32(ranks[np.uint32(answers[row])]), np.uint32(y[row] == positive)] += weight[row]


@kernel
def ranking_areas(
    y: Codes,
    first_class: int,
    ranks: Codes,
    n_ranks: Codes,
    index: Codes,
    weights: Floats,
    scratch: Floats,
    out: Floats,
) -> None:
    """Set `out[:, member, ranked class]` to the area under the ROC curve and the average precision."""
    for ranked in range(len(ranks)):
        table = scratch[: n_ranks[ranked]]
        for member in range(out.shape[1]):
            answers, weight = index[member % len(index)], weights[member % len(weights)]
            count_by_rank(y, first_class + ranked, ranks[ranked], answers, weight, table)
            negatives = positives = wins = precisions = 0.0
            for rank in range(len(table)):
                new_negatives, new_positives = table[rank, 0], table[rank, 1]
                wins += new_negatives * (positives + 0.5 * new_positives)
                negatives += new_negatives
                positives += new_positives
                if positives > 0:
                    precisions += new_positives * (positives / (positives + negatives))
            out[0, member, ranked] = wins / (positives * negatives)
            out[1, member, ranked] = precisions / positives if negatives > 0 else np.nan


@kernel
def mean_errors(y: Floats, values: Floats, index: Codes, weights: Floats, out: Floats) -> None:
    """Set `out[member]` to the mean absolute and the mean squared error."""
    for member in range(len(out)):
        answers, weight = index[member % len(index)], weights[member % len(weights)]
        total = absolute = squared = 0.0
        for row in range(len(y)):
            error = values[np.uint32(answers[row])] - y[row]
            total += weight[row]
            absolute += weight[row] * abs(error)
            squared += weight[row] * error * error
        out[member, 0], out[member, 1] = absolute / total, squared / total


@kernel
def _mean_from(origin: float, value: Floats, weight: Floats) -> tuple[float, float]:
    """Return the mean of `value - origin`, and the total weight.

    A row without weight is left out, even if its value is not finite.
    """
    total = weighted = 0.0
    for row in range(len(value)):
        term = weight[row] * (value[row] - origin)
        total += weight[row]
        weighted += term if weight[row] > 0 else 0.0
    return weighted / total, total


@kernel
def weighted_means(values: Floats, weights: Floats, out: Floats) -> None:
    for member in range(len(out)):
        out[member], _ = _mean_from(0.0, values[member % len(values)], weights[member % len(weights)])


@kernel
def weighted_variances(values: Floats, weights: Floats, out: Floats) -> None:
    for member in range(len(out)):
        value, weight = values[member % len(values)], weights[member % len(weights)]
        # Measured from a row that has weight, equal values give exactly 0 and a large offset costs no digits.
        origin = heaviest = 0.0
        for row in range(len(value)):
            if weight[row] > heaviest:
                origin, heaviest = value[row], weight[row]
        mean, total = _mean_from(origin, value, weight)
        squared = 0.0
        for row in range(len(value)):
            term = weight[row] * (value[row] - origin - mean) ** 2
            squared += term if weight[row] > 0 else 0.0
        out[member] = squared / total


@kernel
def weighted_medians(
    ascending: Floats, order: NDArray[np.intp], weights: Floats, below: Floats, out: Floats
) -> None:
    """`order` has the row that each value comes from. `below` is scratch."""
    for member in range(len(out)):
        value, rows = ascending[member % len(order)], order[member % len(order)]
        weight, total = weights[member % len(weights)], 0.0
        for i in range(len(rows)):
            total += weight[np.uint64(rows[i])]
            below[i] = total
        lower = upper = 0
        for i in range(len(rows) - 1):
            lower += below[i] <= total / 2 * (1 - _ROUNDING)
            upper += below[i] <= total / 2 * (1 + _ROUNDING)
        out[member] = (value[lower] + value[upper]) / 2 if total > 0 else np.nan


@kernel
def largest_sizes(values: Floats, weights: Floats, out: Floats) -> None:
    """Set `out[member]` to the largest absolute value among the rows that have weight."""
    for member in range(len(out)):
        value, weight = values[member % len(values)], weights[member % len(weights)]
        largest = -np.inf
        for row in range(len(value)):
            size = abs(value[row])
            if (size > largest) & (weight[row] > 0):
                largest = size
        out[member] = largest


@kernel
def count_draws(random: NDArray[np.uint32], out: Floats) -> None:
    """Let each random word of a draw pick a row, and count in `out[draw]` how often each row is picked."""
    n_rows = np.uint64(out.shape[1])
    for draw in range(len(out)):
        counts, words = out[draw], random[draw]
        counts[:] = 0.0
        for i in range(len(counts)):
            counts[(np.uint64(words[i]) * n_rows) >> np.uint64(32)] += 1.0
