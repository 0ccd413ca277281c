"""Partition a node's samples and sorted columns among its branches.

The partition is stable, so the columns stay sorted, and each child is a slice of its parent. Samples that go
down every branch (C4.5's fractional cases) form one more slice at the end. They are copied and merged into a
child only when that child is grown.
"""

from typing import Any

import numpy as np

from foldwise.domain.core.arrays import Codes
from foldwise.domain.trees.data.sorted_columns import (
    SortedColumn,
    SortedColumns,
    is_constant,
    position_of,
    with_position,
)
from foldwise.domain.trees.growing.buffers import PartitionBuffers
from foldwise.domain.trees.jit import copy_record, inlined
from foldwise.domain.trees.structure import Records


@inlined
def measure_branches(
    samples: Records, n_branches: int, unit_weights: bool, partition: PartitionBuffers
) -> None:
    """Fill in the BRANCH records from `branch_of`. With `unit_weights`, every weight and count is 1."""
    branches = partition.branches[: n_branches + 1]
    for branch in branches:
        branch.n_samples = 0
        branch.weight = branch.count = 0.0
    if n_branches == 2:
        _measure_two_branches(samples, unit_weights, partition.branch_of, branches)
    else:
        for i in range(len(samples)):
            branch = branches[partition.branch_of[i]]
            branch.n_samples += 1
            branch.weight += samples[i].weight
            branch.count += samples[i].count
    known_weight = 0.0
    for branch in branches[:-1]:
        known_weight += branch.weight
    start = 0
    for branch in branches:
        branch.start = start
        branch.share = branch.weight / known_weight
        start += branch.n_samples


@inlined
def _measure_two_branches(samples: Records, unit_weights: bool, branch_of: Codes, branches: Records) -> None:
    """Add up each side in local variables, which is faster than in memory. Missing cells are only counted."""
    for side in range(2):
        n_samples = 0
        weight = count = 0.0
        for i in range(len(samples)):
            n_samples += branch_of[i] == side
        for i in range(0 if unit_weights else len(samples)):
            is_on_side = _side_indicator(branch_of[i], side)
            weight += samples[i].weight * is_on_side
            count += samples[i].count * is_on_side
        branch = branches[side]
        branch.n_samples = n_samples
        branch.weight = n_samples if unit_weights else weight
        branch.count = n_samples if unit_weights else count
    branches[2].n_samples = len(samples) - branches[0].n_samples - branches[1].n_samples


@inlined
def _side_indicator(branch: int, side: int) -> int:
    """Return 1 if `branch` (0, 1 or 2) equals `side` (0 or 1), and otherwise 0.

    A comparison would be compiled to a jump, which the processor would often mispredict.
    """
    return ((side + 1) >> branch) & 1


@inlined
def partition_samples(samples: Records, n_branches: int, partition: PartitionBuffers) -> None:
    """Reorder the samples by branch, and record in `new_positions` where each one went."""
    if n_branches == 2 and partition.branches[2].n_samples == 0:
        _partition_samples_in_two(samples, partition)
        return
    for branch in partition.branches[: n_branches + 1]:
        branch.cursor = branch.start
    for i in range(len(samples)):
        branch = partition.branches[partition.branch_of[i]]
        copy_record(partition.spare_samples[branch.cursor], samples[i])
        partition.new_positions[i] = branch.cursor
        branch.cursor += 1
    for i in range(len(samples)):
        copy_record(samples[i], partition.spare_samples[i])


@inlined
def _partition_samples_in_two(samples: Records, partition: PartitionBuffers) -> None:
    """Write each sample to both sides but advance only one cursor, so that there is no jump to mispredict."""
    n_left = np.uint64(partition.branches[0].n_samples)
    left = right = np.uint64(0)
    for i in range(len(samples)):
        side = np.uint64(partition.branch_of[i])
        copy_record(partition.spare_samples[right], samples[i])
        copy_record(samples[left], samples[i])
        partition.new_positions[i] = _select(side, left, n_left + right)
        left += np.uint64(1) - side
        right += side
    right_samples = samples[n_left:]
    for i in range(len(right_samples)):
        copy_record(right_samples[i], partition.spare_samples[i])


@inlined
def _select(side: np.uint64, if_left: np.uint64, if_right: np.uint64) -> np.uint64:
    """Choose by `side`, which is 0 or 1, with arithmetic instead of a jump."""
    return if_left + side * (if_right - if_left)


@inlined
def partition_columns(
    columns: SortedColumns,
    start: int,
    n_samples: int,
    n_branches: int,
    partition: PartitionBuffers,
    spare: SortedColumn,
) -> None:
    """Reorder each sorted column by branch, after `partition_samples`, and update its positions."""
    branches = partition.branches[: n_branches + 1]
    for index in range(len(columns)):
        column = columns[index][start : start + n_samples]
        # A constant column is constant in every child too, so its stale positions are never read.
        if is_constant(column):
            continue
        if n_branches == 2 and branches[2].n_samples == 0:
            _partition_column_in_two(column, partition.new_positions, branches[0].n_samples, spare)
        else:
            _partition_column(column, partition, branches, spare)


@inlined
def _partition_column_in_two(
    column: SortedColumn, new_positions: Codes, n_left: int, spare: SortedColumn
) -> None:
    """Write each entry to both sides but advance only one cursor, so that there is no jump to mispredict."""
    left = right = np.uint64(0)
    for i in range(len(column)):
        position = new_positions[position_of(column[i])]
        entry = with_position(column[i], position)
        column[left] = entry
        # The right child counts positions from its own first sample.
        spare[right] = entry - n_left
        left += np.uint64(position < n_left)
        right += np.uint64(position >= n_left)
    right_entries = column[n_left:]
    for i in range(len(right_entries)):
        right_entries[i] = spare[i]


@inlined
def _partition_column(
    column: SortedColumn, partition: PartitionBuffers, branches: Records, spare: SortedColumn
) -> None:
    for branch in branches:
        branch.cursor = branch.start
    for entry in column:
        position = position_of(entry)
        branch = branches[partition.branch_of[position]]
        spare[branch.cursor] = with_position(entry, partition.new_positions[position] - branch.start)
        branch.cursor += 1
    for i in range(len(column)):
        column[i] = spare[i]


@inlined
def assign_branch(child: Any, parent_start: int, branches: Records, branch: int) -> None:
    """Point a pending child at the samples of its branch. The last of `branches` holds the missing cells."""
    child.start = parent_start + branches[branch].start
    child.n_own = branches[branch].n_samples
    child.missing_start = parent_start + branches[-1].start
    child.n_missing = branches[-1].n_samples
    child.missing_share = branches[branch].share


@inlined
def copy_samples(samples: Records, pending: Any) -> None:
    """Copy a node's own samples to the free space, followed by its share of the fractional ones."""
    for i in range(pending.n_own):
        copy_record(samples[pending.free_start + i], samples[pending.start + i])
    for i in range(pending.n_missing):
        copy = samples[pending.free_start + pending.n_own + i]
        copy_record(copy, samples[pending.missing_start + i])
        copy.weight *= pending.missing_share
        copy.count *= pending.missing_share


@inlined
def copy_columns(columns: SortedColumns, pending: Any) -> None:
    """Merge each column's own and fractional entries into the free space, to match `copy_samples`."""
    # The cursors are unsigned, and Numba would compare them with a signed number as floats.
    n_own = np.uint64(pending.n_own)
    n_missing = np.uint64(pending.n_missing)
    for index in range(len(columns)):
        own = columns[index][pending.start :][: pending.n_own]
        fractional = columns[index][pending.missing_start :][: pending.n_missing]
        merged = columns[index][pending.free_start :]
        i = j = np.uint64(0)
        while i < n_own and j < n_missing:
            own_entry = own[i]
            # The fractional samples were copied after the node's own, so their positions shift.
            fractional_entry = fractional[j] + len(own)
            merged[i + j] = min(own_entry, fractional_entry)
            i += np.uint64(own_entry <= fractional_entry)
            j += np.uint64(own_entry > fractional_entry)
        rest = own[i:] if i < n_own else fractional[j:]
        shift = 0 if i < n_own else len(own)
        merged = merged[i + j :]
        for k in range(len(rest)):
            merged[k] = rest[k] + shift


@inlined
def switch_to_copy(pending: Any) -> None:
    """Make the copy in the free space the node's own samples."""
    pending.start = pending.free_start
    pending.n_own += pending.n_missing
    pending.n_missing = 0
    pending.free_start += pending.n_own
