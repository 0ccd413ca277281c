"""Sort a node's samples, and each column's words, into its branches without losing their order.

A branch is a slice of its parent. Samples that go down every branch form one more slice, the last, which is
copied and merged into a branch only when that branch's turn comes.
"""

from typing import Any

import numpy as np

from foldwise.domain.core.arrays import Codes
from foldwise.domain.trees.data.sorted_columns import POSITION, Words
from foldwise.domain.trees.growing.buffers import Division
from foldwise.domain.trees.jit import copy_record, kernel_step
from foldwise.domain.trees.structure import Records


@kernel_step
def weigh_branches(samples: Records, n_branches: int, unit: bool, division: Division) -> None:
    """`unit`: every weight and count is known to be 1."""
    branches = division.branches[: n_branches + 1]
    for branch in branches:
        branch.n, branch.weight, branch.count = 0, 0.0, 0.0
    if n_branches == 2:
        _weigh_two(samples, unit, division.branch_of, branches)
    else:
        for i in range(len(samples)):
            branch = branches[division.branch_of[i]]
            branch.n += 1
            branch.weight += samples[i].weight
            branch.count += samples[i].count
    start, known_weight = 0, 0.0
    for branch in branches[:-1]:
        known_weight += branch.weight
    for branch in branches:
        branch.start, branch.share = start, branch.weight / known_weight
        start += branch.n


@kernel_step
def _weigh_two(samples: Records, unit: bool, branch_of: Codes, branches: Records) -> None:
    """In registers, where a sum waits less for the one before. The shared slice is only counted."""
    for side in range(2):
        n, weight, count = 0, 0.0, 0.0
        for i in range(len(samples)):
            n += branch_of[i] == side
        for i in range(0 if unit else len(samples)):
            # A comparison would be compiled to a jump, which the processor cannot foresee.
            taken = (side + 1) >> branch_of[i] & 1
            weight += samples[i].weight * taken
            count += samples[i].count * taken
        branch = branches[side]
        branch.n, branch.weight, branch.count = n, n if unit else weight, n if unit else count
    branches[2].n = len(samples) - branches[0].n - branches[1].n


@kernel_step
def sort_samples(samples: Records, n_branches: int, division: Division) -> None:
    if n_branches == 2 and division.branches[2].n == 0:
        _sort_samples_in_two(samples, division)
        return
    for branch in division.branches[: n_branches + 1]:
        branch.cursor = branch.start
    for i in range(len(samples)):
        branch = division.branches[division.branch_of[i]]
        copy_record(division.spare[branch.cursor], samples[i])
        division.moved_to[i] = branch.cursor
        branch.cursor += 1
    for i in range(len(samples)):
        copy_record(samples[i], division.spare[i])


@kernel_step
def _sort_samples_in_two(samples: Records, division: Division) -> None:
    n_left, left, right = np.uint64(division.branches[0].n), np.uint64(0), np.uint64(0)
    for i in range(len(samples)):
        side = np.uint64(division.branch_of[i])
        copy_record(division.spare[right], samples[i])
        copy_record(samples[left], samples[i])
        division.moved_to[i] = left + side * (n_left + right - left)
        left, right = left + np.uint64(1) - side, right + side
    rest = samples[n_left:]
    for i in range(len(rest)):
        copy_record(rest[i], division.spare[i])


@kernel_step
def sort_words(words: Words, start: int, n: int, n_branches: int, division: Division, spare: Words) -> None:
    """A constant column is left as it is: its keys stay equal in every branch, so nothing reads it again."""
    branches = division.branches[: n_branches + 1]
    for feature in range(len(words)):
        column = words[feature][start : start + n]
        if column[0] ^ column[-1] <= POSITION:
            continue
        if n_branches == 2 and branches[2].n == 0:
            _sort_in_two(column, division.moved_to, branches[0].n, spare)
        else:
            _sort_in_many(column, division, branches, spare)


@kernel_step
def _sort_in_two(column: Words, moved_to: Codes, n_left: int, spare: Words) -> None:
    """Each word is written to both sides and only one cursor moves, so there is no branch to mispredict."""
    left = right = np.uint64(0)
    for i in range(len(column)):
        position = moved_to[column[i] & POSITION]
        word = column[i] & ~POSITION | position
        column[left], spare[right] = word, word - n_left
        left += np.uint64(position < n_left)
        right += np.uint64(position >= n_left)
    rest = column[n_left:]
    for i in range(len(rest)):
        rest[i] = spare[i]


@kernel_step
def _sort_in_many(column: Words, division: Division, branches: Records, spare: Words) -> None:
    for branch in branches:
        branch.cursor = branch.start
    for word in column:
        branch = branches[division.branch_of[word & POSITION]]
        spare[branch.cursor] = word & ~POSITION | division.moved_to[word & POSITION] - branch.start
        branch.cursor += 1
    for i in range(len(column)):
        column[i] = spare[i]


@kernel_step
def aim_at_branch(task: Any, start: int, branches: Records, branch: int) -> None:
    """Give a task the samples of one branch of the node at `start`. `branches` ends with the shared slice."""
    task.start, task.n = start + branches[branch].start, branches[branch].n
    task.shared, task.n_shared = start + branches[-1].start, branches[-1].n
    task.share = branches[branch].share


@kernel_step
def copy_samples(samples: Records, task: Any) -> None:
    """Put a task's own samples, and its share of the shared ones, together at its top."""
    for i in range(task.n):
        copy_record(samples[task.top + i], samples[task.start + i])
    for i in range(task.n_shared):
        copy_record(samples[task.top + task.n + i], samples[task.shared + i])
        samples[task.top + task.n + i].weight *= task.share
        samples[task.top + task.n + i].count *= task.share


@kernel_step
def copy_words(words: Words, task: Any) -> None:
    # Numba compares a signed with an unsigned number as floats.
    n_own, n_shared = np.uint64(task.n), np.uint64(task.n_shared)
    for feature in range(len(words)):
        own, shared = words[feature][task.start :][: task.n], words[feature][task.shared :][: task.n_shared]
        merged = words[feature][task.top :]
        i = j = np.uint64(0)
        while i < n_own and j < n_shared:
            first, second = own[i], shared[j] + len(own)
            merged[i + j] = min(first, second)
            i += np.uint64(first <= second)
            j += np.uint64(first > second)
        rest, shift = (own[i:], 0) if i < n_own else (shared[j:], len(own))
        merged = merged[i + j :]
        for k in range(len(rest)):
            merged[k] = rest[k] + shift


@kernel_step
def move_to_copy(task: Any) -> None:
    task.start, task.n, task.n_shared = task.top, task.n + task.n_shared, 0
    task.top += task.n
