"""The loops over rows that metrics stand on.

A batch has one member for each model or for each row of weights; an argument with a single row serves them
all. Sums run in row order, so a member's result does not depend on the rest of its batch.
"""

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.arrays import Codes, Floats
from foldwise.domain.compiled import kernel

# Neighbouring rows add to separate copies of a table, so that one addition need not wait for the last.
LANES = 4


@kernel
def count_decisions(y: Codes, labels: Codes, index: Codes, weights: Floats, out: Floats) -> None:
    """Add to `out[member, lane, class]` the class's misses, its hits and its false alarms."""
    for member in range(len(out)):
        answers, weight, table = index[member % len(index)], weights[member % len(weights)], out[member]
        for row in range(len(y)):
            true, decided = np.uint32(y[row]), np.uint32(labels[np.uint32(answers[row])])
            lane = np.uint32(row) % np.uint32(LANES)
            table[lane, true, np.uint32(true == decided)] += weight[row]
            table[lane, decided, 2] += weight[row] * (true != decided)


@kernel
def count_by_rank(y: Codes, positive: int, ranks: Codes, answers: Codes, weight: Floats, out: Floats) -> None:
    """Set `out[rank]` to the weight of the negative and of the positive rows."""
    # Zeroing here is five times quicker than adding to fresh pages from np.zeros, which fault twice.
    out.reshape(-1)[:] = 0.0
    for row in range(len(y)):
        out[np.uint32(ranks[np.uint32(answers[row])]), np.uint32(y[row] == positive)] += weight[row]


@kernel
def ranking_areas(
    y: Codes, positive: int, ranks: Codes, index: Codes, weights: Floats, table: Floats, out: Floats
) -> None:
    """Set `out[member]` to the area under the ROC curve and the average precision. `table` is scratch."""
    for member in range(len(out)):
        count_by_rank(y, positive, ranks, index[member % len(index)], weights[member % len(weights)], table)
        negatives = positives = wins = precisions = 0.0
        for rank in range(len(table)):
            new_negatives, new_positives = table[rank, 0], table[rank, 1]
            wins += new_negatives * (positives + 0.5 * new_positives)
            negatives += new_negatives
            positives += new_positives
            if positives > 0:
                precisions += new_positives * (positives / (positives + negatives))
        out[member, 0] = wins / (positives * negatives)
        out[member, 1] = precisions / positives if negatives > 0 else np.nan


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
def weighted_means(values: Floats, weights: Floats, out: Floats) -> None:
    """A row without weight has no say, even if its value is not finite."""
    for member in range(len(out)):
        value, weight = values[member % len(values)], weights[member % len(weights)]
        total = weighted = 0.0
        for row in range(len(value)):
            term = weight[row] * value[row]
            total += weight[row]
            weighted += term if weight[row] > 0 else 0.0
        out[member] = weighted / total


@kernel
def count_draws(random: NDArray[np.uint32], out: Floats) -> None:
    """Let each random word of a draw pick a row, and count in `out[draw]` how often each row is picked."""
    n_rows = np.uint64(out.shape[1])
    for draw in range(len(out)):
        counts, words = out[draw], random[draw]
        counts[:] = 0.0
        for i in range(len(counts)):
            counts[(np.uint64(words[i]) * n_rows) >> np.uint64(32)] += 1.0
