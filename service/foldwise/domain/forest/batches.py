"""Grow a forest in batches of trees, on several threads, and hand the batches over in order."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from queue import SimpleQueue

from foldwise.domain.forest.buffers import Batch, ForestSettings, Scratch, new_batch, new_scratch
from foldwise.domain.forest.grow import grow_trees
from foldwise.domain.forest.training import RankedSamples

# A batch has about this many rows in all its trees, which makes the cost of calling a kernel negligible.
_ROWS_PER_BATCH = 2**15
# Even a small forest should have a batch for each thread.
_MAX_TREES_PER_BATCH = 25


def grow_batches(
    ranked: RankedSamples, settings: ForestSettings, sizes: Sequence[int], n_rows: int, threads: int
) -> Iterator[Batch]:
    """Yield as many trees as the largest of `sizes`. A batch ends at each of those sizes.

    `n_rows` is the width of `Batch.reached`. A batch's arrays are reused once the next one is asked for.
    """
    n_trees = min(max(_ROWS_PER_BATCH // n_rows, 1), _MAX_TREES_PER_BATCH, max(sizes))
    spans = (
        (first, min(n_trees, end - first))
        for start, end in pairwise([0, *sorted(sizes)])
        for first in range(start, end, n_trees)
    )
    scratches: SimpleQueue[Scratch] = SimpleQueue()
    for _ in range(threads):
        scratches.put(new_scratch(ranked, settings))

    def grow(space: Batch, first_tree: int, count: int) -> Batch:
        batch = space._replace(
            roots=space.roots[:count], gains=space.gains[:count], reached=space.reached[:count]
        )
        scratch = scratches.get()
        n_nodes, n_splits = grow_trees(ranked, settings, first_tree, batch, scratch)
        scratches.put(scratch)
        return batch._replace(
            splits=batch.splits[:n_splits], nodes=batch.nodes[:n_nodes], values=batch.values[:n_nodes]
        )

    if threads == 1:
        space = new_batch(ranked, settings, n_trees, n_rows)
        yield from (grow(space, *span) for span in spans)
        return
    # With one batch more than there are threads, none of them waits while the caller reads a batch.
    spaces = [new_batch(ranked, settings, n_trees, n_rows) for _ in range(threads + 1)]
    growing: deque[Future[Batch]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for number, span in enumerate(spans):
            if len(growing) == len(spaces):
                yield growing.popleft().result()
            growing.append(pool.submit(grow, spaces[number % len(spaces)], *span))
        yield from (future.result() for future in growing)
