"""Compile the kernels in two stages. One process compiles; the others wait, and then load what it cached."""

from foldwise.domain.forest.warm_up import warm_up as warm_up_forests
from foldwise.domain.learners.sklearn.ensemble_model import warm_up as warm_up_ensembles
from foldwise.domain.metrics.warm_up import warm_up as warm_up_metrics
from foldwise.domain.resampling.stratified_groups import warm_up as warm_up_groups
from foldwise.domain.trees import warm_up as trees
from foldwise.file_lock import file_lock
from foldwise.kernel_cache import kernel_cache_folder, record_checksums


def compile_kernels() -> None:
    compile_first_kernels()
    compile_other_kernels()


def compile_first_kernels() -> None:
    """Compile all that a search with the default algorithm needs, starting with what every job needs.

    Numba compiles one kernel at a time in a process, so a job that lacks one also waits for any other
    that is being compiled.
    """
    with file_lock(kernel_cache_folder() / "first.lock"):
        warm_up_metrics()
        warm_up_groups()
        trees.warm_up_search()


def compile_other_kernels() -> None:
    folder = kernel_cache_folder()
    with file_lock(folder / "other.lock"):
        trees.warm_up_rest()
        warm_up_ensembles()
        warm_up_forests()
        record_checksums(folder)
