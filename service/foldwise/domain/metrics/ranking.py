"""Rank the distinct predictions, or "answers", by their score for each class."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.core.jit import kernel

# Several classes are ranked in one go, as far as their scratch space stays small.
_SCORES_AT_ONCE = 2**20


class Ranking(NamedTuple):
    ranks: Codes
    """(classes, answers): 0 for the highest score. Equal scores share a rank, and one rank may be unused."""
    n_ranks: Codes
    """How many ranks each class has."""


def rank_scores(scores: Floats) -> Ranking:
    """`scores` is (answers, classes). Most of a tree's are 0, so one 0 is sorted in place of them all."""
    n_answers, n_classes = scores.shape
    ranking = Ranking(np.zeros((n_classes, n_answers), np.int32), np.empty(n_classes, np.int32))
    step = 1 + _SCORES_AT_ONCE // (n_answers + 1)
    for first in range(0, n_classes, step):
        ranks, n_ranks = (part[first : first + step] for part in ranking)
        listed, lengths = np.zeros((len(ranks), n_answers + 1)), np.ones(len(ranks), np.int32)
        _list_scores(scores, first, listed, lengths, ranks)
        order = listed[:, : lengths.max()].argsort(axis=1)
        _places_to_ranks(listed, order, np.empty(order.shape[1], np.int32), ranks, n_ranks)
    return ranking


@kernel
def _list_scores(scores: Floats, first_class: int, listed: Floats, lengths: Codes, places: Codes) -> None:
    """Append each score that is not 0 to its class's list, which starts with a 0, and note its place."""
    for answer in range(len(scores)):
        for column in range(len(lengths)):
            score = scores[answer, np.uint32(first_class + column)]
            if score != 0:
                place = lengths[column]
                listed[column, np.uint32(place)], places[column, answer] = score, place
                lengths[column] = place + 1


@kernel
def _places_to_ranks(
    listed: Floats, order: NDArray[np.intp], rank_at: Codes, places: Codes, n_ranks: Codes
) -> None:
    """Replace each place in a class's list by the rank of the score there. `rank_at` is scratch space."""
    for column in range(len(listed)):
        scores, rising, own = listed[column], order[column], places[column]
        rank, level = 0, scores[rising[-1]]
        for i in range(len(rising) - 1, -1, -1):
            place = np.uint64(rising[i])
            rank += scores[place] != level
            level, rank_at[place] = scores[place], rank
        n_ranks[column] = rank + 1
        for answer in range(len(own)):
            own[answer] = rank_at[np.uint32(own[answer])]
