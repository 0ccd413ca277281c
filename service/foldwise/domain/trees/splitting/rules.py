"""Write the chosen split as a rule, and mark the branch of each sample whose cell is known."""

from typing import Any

import numpy as np

from foldwise.domain.core.arrays import Codes
from foldwise.domain.trees.data.addresses import floats_at
from foldwise.domain.trees.data.sorted_columns import (
    KEY_SHIFT,
    MISSING_KEY,
    POSITION,
    Slots,
    Words,
    count_known,
)
from foldwise.domain.trees.data.training import MULTIWAY, ONE_AGAINST_REST, THRESHOLD, Source
from foldwise.domain.trees.growing.buffers import (
    C45,
    Arena,
    Sapling,
    Scratch,
    Settings,
    list_category,
    new_rule,
)
from foldwise.domain.trees.jit import kernel_step
from foldwise.domain.trees.prediction.routing import NO_ANSWER, category_branch, read_cell
from foldwise.domain.trees.splitting.histogram import column_of, follow_entries
from foldwise.domain.trees.splitting.midpoints import midpoint
from foldwise.domain.trees.structure import Records

# More empty branches than this become one, or two columns of 10,000 categories would make 10^8 leaves.
MAX_EMPTY_BRANCHES = 64


@kernel_step
def write_split(
    sapling: Sapling,
    node: Any,
    feature: int,
    task: Any,
    arena: Arena,
    source: Source,
    settings: Settings,
    scratch: Scratch,
) -> None:
    """A sample whose cell is missing is marked with the branch past the last."""
    offer, sides, entries = scratch.offers[feature], scratch.bins.sides, scratch.entries
    samples = arena.samples[task.start :][: task.n]
    column, counted = column_of(feature, task, arena, entries)
    branch_of = entries.branch_of if counted else scratch.division.branch_of
    node.first_rule, node.n_rules, node.n_children = sapling.used[0].rules, 0, 2
    rule, kind = new_rule(sapling, node, feature), source.columns[feature].kind
    known, missing_side = column[: count_known(column)], NO_ANSWER
    if kind == THRESHOLD:
        rule.threshold = threshold_after(
            column, offer.last_left, feature, samples, arena.slots, source, settings
        )
        missing_side = 1 - offer.missing_left
        for i in range(len(known)):
            branch_of[known[i] & POSITION] = i > offer.last_left
    else:
        if kind == MULTIWAY:
            node.n_children = _list_every(sapling, rule, known, source.columns[feature].n_codes)
        else:
            missing_side = list_sides(sapling, rule, known, sides, kind == ONE_AGAINST_REST)
        code = branch = -1
        for word in known:
            if word >> KEY_SHIFT != code:
                code = word >> KEY_SHIFT
                branch = category_branch(rule, sapling.structure.categories, code)
            branch_of[word & POSITION] = branch
    for word in column[len(known) :]:
        branch_of[word & POSITION] = node.n_children
    if counted:
        follow_entries(feature, samples, arena.slots, entries, scratch.division.branch_of)
    node.missing = NO_ANSWER
    if settings.best_side and len(known) < len(column):
        node.missing = missing_side
    elif settings.best_side and kind == ONE_AGAINST_REST:
        node.missing = rule.other


@kernel_step
def list_sides(sapling: Sapling, rule: Any, known: Words, sides: Codes, left_only: bool) -> int:
    """List each category present with its bin's side. Returns the side of the next bin: the missing cells."""
    n_bins = 0
    for i in range(len(known)):
        if i == 0 or known[i] ^ known[i - 1] > POSITION:
            if sides[n_bins] == 0 or (sides[n_bins] == 1 and not left_only):
                list_category(sapling, rule, known[i] >> KEY_SHIFT, sides[n_bins])
            n_bins += 1
    if left_only:
        rule.other = 1
    return int(sides[n_bins])


@kernel_step
def _list_every(sapling: Sapling, rule: Any, known: Words, n_codes: int) -> int:
    n_present = 1
    for i in range(1, len(known)):
        n_present += known[i] ^ known[i - 1] > POSITION
    if n_codes - n_present <= MAX_EMPTY_BRANCHES:
        for code in range(n_codes):
            list_category(sapling, rule, code, code)
        return n_codes
    for i in range(len(known)):
        if i == 0 or known[i] ^ known[i - 1] > POSITION:
            list_category(sapling, rule, known[i] >> KEY_SHIFT, rule.n_categories)
    rule.other = n_present
    return n_present + 1


@kernel_step
def threshold_after(
    column: Words,
    last_left: int,
    feature: int,
    samples: Records,
    slots: Slots,
    source: Source,
    settings: Settings,
) -> Any:
    below, above = column[last_left], column[last_left + 1]
    if above >> KEY_SHIFT == MISSING_KEY:
        return np.inf
    if source.edges.shape[1]:
        return source.edges[feature, below >> KEY_SHIFT]
    low = read_cell(source.cells, feature, _row_of(below, feature, samples, slots))
    high = read_cell(source.cells, feature, _row_of(above, feature, samples, slots))
    middle = midpoint(low, high)
    if settings.algorithm != C45:
        return middle
    # A value at the midpoint itself must count however the two were rounded.
    value = _training_value(source, feature, low, middle + 1e-9 * (high / 2 - low / 2))
    # Adding 0 turns -0 into 0, so that it does not matter which of their rows was read.
    return (value if value < high else low) + 0.0


@kernel_step
def _row_of(word: int, feature: int, samples: Records, slots: Slots) -> Any:
    position = word & POSITION
    return slots.rows[position >> slots.class_bits] if slots.counted[feature] else samples[position].row


@kernel_step
def _training_value(source: Source, feature: int, low: float, high: float) -> Any:
    """The largest value of the whole training part that is at most `high`. `low` is one of them."""
    order, values = source.order[feature], floats_at(source.cells.addresses[feature])
    first, end = 0, len(order)
    while first < end:
        middle = (first + end) >> 1
        if values[order[middle]] <= high:
            first = middle + 1
        else:
            end = middle
    while end and values[order[end - 1]] > low:
        end -= 1
        if source.repeats[order[end]]:
            return values[order[end]]
    return low
