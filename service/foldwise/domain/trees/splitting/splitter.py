"""Ask each column of a node for its best split, and choose among the offers."""

import math
from typing import Any

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.trees.data.sorted_columns import POSITION, Words, count_known
from foldwise.domain.trees.data.training import MULTIWAY, ONE_AGAINST_REST, THRESHOLD, Source
from foldwise.domain.trees.growing.buffers import C45, CART, ID3, Arena, Bins, Scratch, Settings, Tallies
from foldwise.domain.trees.jit import kernel_step
from foldwise.domain.trees.prediction.routing import Cells, read_cell
from foldwise.domain.trees.splitting.categories import (
    MAX_EXHAUSTIVE,
    every_subset,
    fill_bins,
    multiway,
    one_against_rest,
    ordered_subsets,
)
from foldwise.domain.trees.splitting.histogram import column_of
from foldwise.domain.trees.splitting.impurity import (
    SIZE,
    SIZE_SLACK,
    WEIGHT,
    Focus,
    combine,
    sure_up_to,
    tally_purity,
    tally_run,
    x_log_x,
)
from foldwise.domain.trees.splitting.node_stats import C45_TIE, TIE
from foldwise.domain.trees.splitting.thresholds import scan_classes, scan_sum
from foldwise.domain.trees.structure import Records

# In bits: how far below the average a gain may be.
C45_AVERAGE_SLACK = 1e-3


@kernel_step
def choose_feature(
    arena: Arena,
    task: Any,
    samples: Records,
    source: Source,
    least: float,
    settings: Settings,
    by_sample: Focus,
    by_entry: Focus,
    scratch: Scratch,
) -> int:
    """The feature whose entry in `scratch.offers` wins, or -1."""
    tallies, columns = scratch.tallies, source.columns
    # CART also takes a split that gains nothing, as the next may (exclusive or).
    best, bar = -1, -np.inf if settings.algorithm == CART else 0.0
    for feature in range(settings.first_feature, settings.end_feature):
        column, counted = column_of(feature, task, arena, scratch.entries)
        focus, offer = by_entry if counted else by_sample, scratch.offers[feature]
        offer.gain = -np.inf
        if column[0] ^ column[-1] <= POSITION:
            continue
        n_known, total = count_known(column), tallies.node
        has_missing = n_known < len(column)
        if has_missing:
            tally_run(column, n_known, focus, tallies.missing)
            if not settings.best_side:
                combine(tallies.known, tallies.node, -1.0, tallies.missing, focus)
                column, total = column[:n_known], tallies.known
        kind = columns[feature].kind
        if kind != THRESHOLD:
            _offer_categories(column, kind, total, least, bar, settings, focus, tallies, scratch.bins, offer)
        else:
            side = least
            if settings.algorithm == C45:
                side = _c45_side(samples, source.cells, feature, has_missing, total, least, settings)
            _offer_threshold(
                column, n_known, total, side, bar, settings, focus, tallies, scratch.right_purities, offer
            )
        # Only a multiway offer is made whether or not it passes the bar.
        if not settings.by_ratio and offer.gain > (bar + focus.tolerance if kind == MULTIWAY else -np.inf):
            best, bar = feature, offer.gain
    if settings.by_ratio:
        return _best_ratio(scratch.offers, columns, tallies.node[WEIGHT], settings, by_sample)
    return best


@kernel_step
def _offer_threshold(
    column: Words,
    n_known: int,
    total: Floats,
    least: float,
    bar: float,
    settings: Settings,
    focus: Focus,
    tallies: Tallies,
    right_purities: Floats,
    offer: Any,
) -> None:
    """Where the column still has its missing cells, they are tried on the right and then on the left."""
    for missing_left in range(2 if n_known < len(column) else 1):
        part, start = (column[:n_known], tallies.missing) if missing_left else (column, tallies.zero)
        if focus.n_classes > 2:
            cut = scan_classes(part, start, total, least, bar, focus, tallies.left, right_purities)
        else:
            cut = scan_sum(part, start, total, least, bar, settings.algorithm == C45, focus)
        if cut.last_left < 0:
            continue
        lead = cut.gain - offer.gain
        if lead > focus.tolerance or (lead >= -focus.tolerance and cut.last_left < offer.last_left):
            offer.gain, offer.last_left, offer.missing_left = cut.gain, cut.last_left, missing_left
            offer.sure_up_to = sure_up_to(
                min(cut.left_size, total[SIZE] - cut.left_size), cut.margin, least, focus
            )
        offer.sure_up_to = sure_up_to(offer.sure_up_to, abs(lead), least, focus)
        if settings.by_ratio:
            spread = x_log_x(cut.left_weight, focus.x_log_x)
            spread += x_log_x(total[WEIGHT] - cut.left_weight, focus.x_log_x)
            offer.information = _information(spread, total, tallies.node, focus)
        if settings.algorithm == C45:
            offer.gain -= math.log2(cut.n_admissible)
            if offer.gain <= focus.tolerance:
                offer.gain = -np.inf


@kernel_step
def _c45_side(
    samples: Records,
    cells: Cells,
    feature: int,
    has_missing: bool,
    known: Floats,
    least: float,
    settings: Settings,
) -> float:
    """The weight that C4.5 wants on each side of a threshold; infinity without twice as many rows."""
    side = max(least, min(25.0, 0.1 * known[WEIGHT] / settings.n_classes) - SIZE_SLACK)
    n_rows = 0
    for sample in samples:
        n_rows += 0 if has_missing and np.isnan(read_cell(cells, feature, sample.row)) else sample.repeats
        if n_rows >= 2 * side:
            return side
    return np.inf


@kernel_step
def _offer_categories(
    column: Words,
    kind: int,
    total: Floats,
    least: float,
    bar: float,
    settings: Settings,
    focus: Focus,
    tallies: Tallies,
    bins: Bins,
    offer: Any,
) -> None:
    """Where the column still has its missing cells, they are one more category."""
    n_bins, unsplit = fill_bins(column, focus, bins), tally_purity(total, focus)
    if n_bins < 2:
        return
    if kind == MULTIWAY:
        parted, spread = multiway(bins, n_bins, least, settings.algorithm == ID3, focus)
        sure, offer.information = np.inf, _information(spread, total, tallies.node, focus)
    elif kind == ONE_AGAINST_REST or n_bins == 2:
        parted, sure = one_against_rest(bins, n_bins, total, least, bar + unsplit, focus)
    elif focus.n_classes > 2 and n_bins <= MAX_EXHAUSTIVE:
        parted, sure = every_subset(bins, n_bins, total, least, bar + unsplit, focus, tallies.left)
    else:
        parted, sure = ordered_subsets(bins, n_bins, total, least, bar + unsplit, focus, tallies.left)
    if sure > 0:
        offer.gain, offer.sure_up_to = parted - unsplit, sure


@kernel_step
def _information(spread: float, known: Floats, node: Floats, focus: Focus) -> float:
    """Weight times split information, in which the missing cells are one more branch."""
    table = focus.x_log_x
    return x_log_x(node[WEIGHT], table) - spread - x_log_x(node[WEIGHT] - known[WEIGHT], table)


@kernel_step
def _best_ratio(offers: Records, columns: Records, weight: float, settings: Settings, focus: Focus) -> int:
    """C4.5 passes over gains below the average, since a lopsided split has a high ratio whatever it gains."""
    least_gain, tie = focus.tolerance, TIE
    if settings.algorithm == C45:
        total, n_offers = 0.0, 0
        for feature in range(settings.first_feature, settings.end_feature):
            if offers[feature].gain > -np.inf and columns[feature].in_average:
                total += offers[feature].gain
                n_offers += 1
        if n_offers == 0:
            return -1
        least_gain, tie = total / n_offers - C45_AVERAGE_SLACK * weight, C45_TIE
    best, best_ratio = -1, 0.0
    for feature in range(settings.first_feature, settings.end_feature):
        offer = offers[feature]
        ratio = offer.gain / offer.information if offer.gain >= least_gain and offer.information > 0 else 0.0
        if ratio > best_ratio + tie:
            best, best_ratio = feature, ratio
    return best
