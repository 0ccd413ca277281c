"""The plots of a report, as images inside its page."""

import base64
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from matplotlib.figure import Figure

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.inspection.partial_dependence import Effect
from foldwise.render.plots import JobPlot
from foldwise.render.plots.canvas import WIDTH, image
from foldwise.render.plots.effect import effect_plot
from foldwise.render.plots.of_job import FinishedJob, job_plot

_PIXELS_PER_INCH = 96

_CAPTIONS_BY_SECTION: dict[str, dict[JobPlot, str]] = {
    "scores": {
        "roc": "How well the scores rank the rows, with all folds pooled. Nearer the top left is better.",
        "calibration": "On the diagonal, a stated probability comes true as often as it says.",
        "learning-curve": "While the test score still improves, more rows would help.",
    },
    "candidates": {
        "grid": "Where the training score runs far ahead of the test score, the model is learning noise.",
    },
    "failures": {"residuals": "Held-out errors. A shapeless band round zero is good."},
    "thresholds": {
        "pr": "How many predicted positives are right, as more of the true ones are found.",
        "gains": "How many of the true cases are found by checking the highest scores first.",
        "net-benefit": "Use the model at the thresholds where its line is the highest.",
        "cost": "What the best threshold costs, from cheap misses on the left to dear ones on the right.",
    },
}
_EFFECT_CAPTION = "The mean prediction if every row had each value of this column, and all else stayed."


class Picture(NamedTuple):
    """A plot for an `img` element, in which an SVG can run no script and its ids cannot clash with others."""

    source: str
    width: int
    """In CSS pixels."""
    is_wide: bool
    caption: str

    @classmethod
    def of(cls, figure: Figure, caption: str) -> "Picture":
        inches = figure.get_figwidth()
        source = f"data:image/svg+xml;base64,{base64.b64encode(image(figure, 'svg')).decode()}"
        return cls(source, round(inches * _PIXELS_PER_INCH), inches > WIDTH * 1.1, caption)


def pictures_by_section(job: FinishedJob, effects: Sequence[Effect]) -> dict[str, list[Picture]]:
    pictures = defaultdict(list)
    left_out = set(_uninformative_plots(job))
    for section, captions in _CAPTIONS_BY_SECTION.items():
        for name, caption in captions.items():
            # A plot that does not apply to the job is refused.
            with suppress(InvalidInput):
                if name not in left_out:
                    pictures[section].append(Picture.of(job_plot(job, name), caption))
    pictures["drivers"] = [Picture.of(effect_plot(effect), _EFFECT_CAPTION) for effect in effects]
    return pictures


def _uninformative_plots(job: FinishedJob) -> Iterator[JobPlot]:
    # A leaderboard compares algorithms better than a panel for each of their parameters does.
    if job.result.n_candidates == 1 or job.result.leaderboard:
        yield "grid"
    # Without costs, net benefit answers the same question.
    if job.record.target.costs is None:
        yield "cost"
