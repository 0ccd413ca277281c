"""Condense a node's few-valued columns in one pass over its samples.

The samples that share a value and a class act as one heavier sample, an entry. A counted column is then a
short run of words like any other, whose positions are entries, and the same scans read it.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from foldwise.domain.core.arrays import Codes
from foldwise.domain.trees.data.sorted_columns import POSITION, Slots, Words
from foldwise.domain.trees.growing.buffers import Arena, Entries, Scratch
from foldwise.domain.trees.jit import kernel_step
from foldwise.domain.trees.splitting.impurity import SUMS, Focus
from foldwise.domain.trees.structure import Records


@kernel_step
def count_entries(node: int, samples: Records, focus: Focus, slots: Slots, scratch: Scratch) -> Focus:
    """Returns the node as the scans of counted columns read it."""
    entries = scratch.entries
    if len(slots.keys):
        n_words = entries.ends[-1]
        if entries.heir[0] != node:
            for word in entries.words[:n_words]:
                entry = np.uint32(word)
                entries.amounts[entry] = entries.weights[entry] = entries.sizes[entry] = 0.0
            _add(samples, 1.0, focus, slots, entries)
            _mark_present(samples, slots, entries)
            n_words = _list_present(slots, entries)
        entries.heir[0] = -1
        _finish_words(n_words, focus, slots, scratch)
    return Focus(
        entries.amounts,
        entries.weights,
        entries.weights if focus.whole else entries.sizes,
        focus.whole,
        False,
        focus.n_classes,
        focus.entropy,
        focus.tolerance,
        focus.x_log_x,
    )


@kernel_step
def bequeath(child: int, samples: Records, branch: Any, focus: Focus, slots: Slots, entries: Entries) -> None:
    """Leave the entries to a child with most of the sorted samples, by taking the others away.

    Only unweighted rows of classes come out exactly as if they had been counted afresh.
    """
    if len(slots.keys) and focus.whole and focus.n_classes and 2 * branch.n > len(samples):
        for others in (samples[: branch.start], samples[branch.start + branch.n :]):
            _add(others, -1.0, focus, slots, entries)
        entries.heir[0] = child


@kernel_step
def column_of(feature: int, task: Any, arena: Arena, entries: Entries) -> tuple[Words, bool]:
    """The node's words, and whether their positions are entries."""
    place = arena.slots.places[feature]
    if arena.slots.counted[feature]:
        return entries.words[entries.ends[place] : entries.ends[place + 1]], True
    return arena.words[place][task.start :][: task.n], False


@kernel_step
def follow_entries(feature: int, samples: Records, slots: Slots, entries: Entries, branch_of: Codes) -> None:
    """Send each sample down the branch of its entry."""
    place = np.uint32(slots.places[feature])
    for i in range(len(samples)):
        entry = _entry(slots.levels[np.uint32(samples[i].row), place], _class_of(samples[i], slots), slots)
        branch_of[i] = entries.branch_of[entry]


@kernel_step
def _class_of(sample: Any, slots: Slots) -> int:
    return int(sample.y) if slots.class_bits else 0


@kernel_step
def _entry(level: int, own_class: int, slots: Slots) -> Any:
    """Unsigned, because Numba checks other indices for wrapping round."""
    return np.uint32(slots.of_levels[level] + own_class)


@kernel_step
def _add(samples: Records, sign: float, focus: Focus, slots: Slots, entries: Entries) -> None:
    """A sample at a time: in a column at a time, each sum would wait for the one before."""
    for i in range(len(samples)):
        levels, own_class = slots.levels[np.uint32(samples[i].row)], _class_of(samples[i], slots)
        amount, weight, size = focus.amounts[i], sign * samples[i].weight, focus.sizes[i]
        for place in range(len(levels)):
            entry = _entry(levels[place], own_class, slots)
            entries.weights[entry] += weight
            if not focus.whole:
                entries.sizes[entry] += size
            if not focus.n_classes:
                entries.amounts[entry] += amount


@kernel_step
def _mark_present(samples: Records, slots: Slots, entries: Entries) -> None:
    """A large node may have any entry. A small one must not pay for all those that it lacks."""
    n_entries = len(entries.weights)
    if len(samples) * slots.levels.shape[1] >= 2 * n_entries:
        for block in range(n_entries >> 6):
            entries.present[block] = -1
        entries.present[n_entries >> 6] = (1 << (n_entries & 63)) - 1
        return
    for sample in samples:
        levels, own_class = slots.levels[np.uint32(sample.row)], _class_of(sample, slots)
        for place in range(len(levels)):
            entry = _entry(levels[place], own_class, slots)
            entries.present[np.uint32(entry >> 6)] |= 1 << (entry & 63)


@kernel_step
def _list_present(slots: Slots, entries: Entries) -> int:
    n_words = 0
    for block in range(len(entries.present)):
        present, entries.present[block] = entries.present[block], 0
        while present:
            entry = np.uint32(block << 6 | trailing_zeros(present))
            present &= present - 1
            slot = np.uint32(entry >> slots.class_bits)
            entries.words[np.uint32(n_words)] = slots.keys[slot] & ~POSITION | entry
            n_words += 1
    return n_words


@kernel_step
def _finish_words(n_words: int, focus: Focus, slots: Slots, scratch: Scratch) -> None:
    """Drop the empty entries, and give the others their amounts as `focus_on` does for samples."""
    entries, n_kept = scratch.entries, 0
    for word in entries.words[:n_words]:
        entry = np.uint32(word)
        weight = entries.weights[entry]
        if focus.n_classes:
            place = scratch.places[np.uint32(entry & (1 << slots.class_bits) - 1)]
            entries.amounts[entry] = place if focus.n_classes > 2 else weight * (place - SUMS)
        entries.words[np.uint32(n_kept)] = word
        n_kept += weight > 0
        entries.ends[np.uint32(slots.owners[np.uint32(entry >> slots.class_bits)] + 1)] = n_kept
