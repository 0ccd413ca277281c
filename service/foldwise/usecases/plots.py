"""Draw a tree or a job. The plotting modules are imported at first use, so that the server starts sooner."""

from typing import TYPE_CHECKING

from foldwise.domain.evaluation.result import SearchResult
from foldwise.domain.trees.pruning.cost_complexity import pruning_path
from foldwise.render.plots import ImageFormat, JobPlot
from foldwise.storage.jobs import Job
from foldwise.usecases import jobs
from foldwise.usecases.models.records import load_tree
from foldwise.usecases.searches.cv_results import all_candidates, fold_record
from foldwise.usecases.service import Service

if TYPE_CHECKING:
    from foldwise.render.plots.of_job import FinishedJob


def draw_tree(service: Service, id: str, max_depth: int | None, format: ImageFormat) -> bytes:
    from foldwise.render.plots import canvas, tree

    return canvas.image(tree.tree_plot(load_tree(service, id), max_depth), format)


def draw_importance(service: Service, id: str, format: ImageFormat) -> bytes:
    from foldwise.render.plots import canvas, importance

    tree = load_tree(service, id)
    shares = {feature.name: share for feature, share in zip(tree.features, tree.importances(), strict=True)}
    return canvas.image(importance.importance_plot(shares), format)


def draw_pruning_path(service: Service, id: str, format: ImageFormat) -> bytes:
    from foldwise.render.plots import canvas, fit

    return canvas.image(fit.pruning_path_plot(*pruning_path(load_tree(service, id))), format)


def draw_job(service: Service, id: str, name: JobPlot, format: ImageFormat) -> bytes:
    from foldwise.render.plots import canvas, of_job

    return canvas.image(
        of_job.job_plot(load_finished(service, jobs.succeeded(service, jobs.SEARCHES, id)), name), format
    )


def load_finished(service: Service, job: Job) -> "FinishedJob":
    from foldwise.render.plots.of_job import FinishedJob

    result = SearchResult.model_validate(job.result)
    return FinishedJob(result, fold_record(service, job.id), all_candidates(service, job.id))
