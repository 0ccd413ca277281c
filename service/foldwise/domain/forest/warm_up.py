"""Compile the forest's kernels, or load them from the cache, before a user waits for them."""

from foldwise.domain.forest.buffers import ForestSettings
from foldwise.domain.forest.candidates import ForestCandidate, predict_candidates
from foldwise.domain.trees.base_params import BaseTreeParams
from foldwise.domain.trees.data.training import prepare_training_set, weigh_rows
from foldwise.domain.trees.warm_up import tiny_task


def warm_up() -> None:
    """A grid of two depths runs every kernel."""
    task = tiny_task()
    params = BaseTreeParams()
    training = prepare_training_set(task, weigh_rows(task, task.rows, params), params, threads=1)
    candidates = [ForestCandidate(1, ForestSettings(n_classes=2, max_depth=depth)) for depth in (1, 2)]
    predict_candidates(training, task.rows, candidates, threads=1)
