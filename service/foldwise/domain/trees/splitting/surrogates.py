"""Surrogate splits: rules on other columns that imitate a node's split, for rows that lack its column."""

from typing import Any

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.trees.data.sorted_columns import POSITION, Words, count_known
from foldwise.domain.trees.data.training import THRESHOLD, Source
from foldwise.domain.trees.growing.buffers import Arena, Sapling, Scratch, Settings, new_rule
from foldwise.domain.trees.jit import kernel_step
from foldwise.domain.trees.prediction.routing import NO_ANSWER
from foldwise.domain.trees.splitting.node_stats import TIE
from foldwise.domain.trees.splitting.rules import list_sides, threshold_after
from foldwise.domain.trees.structure import Records

MAX_SURROGATES = 5
# A threshold that sets one row apart agrees by chance.
MIN_SIDE = 2


@kernel_step
def add_surrogates(
    sapling: Sapling,
    node: Any,
    arena: Arena,
    start: int,
    samples: Records,
    source: Source,
    settings: Settings,
    scratch: Scratch,
) -> None:
    """Add, best first, those that agree with the split more than sending every row the commoner way does.

    No column may be counted, since the split must be read sample by sample.
    """
    offers, sides, branches = scratch.offers, scratch.bins.sides, scratch.division.branches
    votes, known_weight = scratch.amounts, branches[0].weight + branches[1].weight
    for i in range(len(samples)):
        branch = scratch.division.branch_of[i]
        votes[i] = samples[i].weight if branch == 0 else -samples[i].weight if branch == 1 else 0.0
    tolerance = TIE * known_weight

    for feature in range(len(offers)):
        column, offer = arena.words[feature][start : start + len(samples)], offers[feature]
        offer.gain = 0.0
        if column[0] ^ column[-1] > POSITION and feature != sapling.structure.rules[node.first_rule].feature:
            known = column[: count_known(column)]
            if source.columns[feature].kind == THRESHOLD:
                _imitate_by_threshold(known, votes, scratch.sizes, tolerance, offer)
            else:
                offer.gain = _imitate_by_categories(known, votes, node.missing, tolerance, sides)

    for _ in range(settings.max_surrogates):
        best, bar = -1, branches[node.missing].weight
        for feature in range(len(offers)):
            if offers[feature].gain > bar + tolerance:
                best, bar = feature, offers[feature].gain
        if best < 0:
            return
        column, offer, rule = (
            arena.words[best][start : start + len(samples)],
            offers[best],
            new_rule(sapling, node, best),
        )
        rule.agreement, offer.gain = bar / known_weight, 0.0
        if source.columns[best].kind == THRESHOLD:
            rule.threshold = threshold_after(
                column, offer.last_left, best, samples, arena.slots, source, settings
            )
            rule.low_branch = offer.low_branch
        else:
            known = column[: count_known(column)]
            _imitate_by_categories(known, votes, node.missing, tolerance, sides)
            list_sides(sapling, rule, known, sides, False)


@kernel_step
def _imitate_by_threshold(known: Words, votes: Floats, sizes: Floats, tolerance: float, offer: Any) -> None:
    """A vote is a sample's weight: positive if the split sends it left, 0 if the split cannot place it."""
    left = right = all_size = 0.0
    for word in known:
        vote = votes[word & POSITION]
        left += max(vote, 0.0)
        right += max(-vote, 0.0)
        all_size += sizes[word & POSITION] if vote else 0.0
    lead = size = 0.0
    for i in range(len(known) - 1):
        vote = votes[known[i] & POSITION]
        lead += vote
        size += sizes[known[i] & POSITION] if vote else 0.0
        agreeing = max(right + lead, left - lead)
        admissible = (known[i] ^ known[i + 1] > POSITION) & (size >= MIN_SIDE) & (size <= all_size - MIN_SIDE)
        if admissible & (agreeing > offer.gain + tolerance):
            offer.gain, offer.last_left, offer.low_branch = agreeing, i, left - lead > right + lead


@kernel_step
def _imitate_by_categories(
    known: Words, votes: Floats, commoner: int, tolerance: float, sides: Codes
) -> float:
    """Each category goes the way that most of its weight does. Returns the weight that agrees."""
    agreeing = lead = weight = 0.0
    n_bins = 0
    for i in range(len(known)):
        lead += votes[known[i] & POSITION]
        weight += abs(votes[known[i] & POSITION])
        if i + 1 == len(known) or known[i] ^ known[i + 1] > POSITION:
            sides[n_bins] = NO_ANSWER if weight == 0 else commoner if abs(lead) <= tolerance else lead < 0
            agreeing += (weight + abs(lead)) / 2
            lead = weight = 0.0
            n_bins += 1
    return agreeing
