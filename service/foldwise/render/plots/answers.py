"""Plot what a route under /metrics has computed."""

from matplotlib.figure import Figure

from foldwise.domain.metrics.compare.answer import Comparison
from foldwise.domain.metrics.curves.calibration import CalibrationCurve
from foldwise.domain.metrics.curves.cost import CostCurve
from foldwise.domain.metrics.curves.gains import GainsCurve
from foldwise.domain.metrics.curves.precision_recall import PrecisionRecallCurve
from foldwise.domain.metrics.curves.roc import RocCurve
from foldwise.render.plots import ImageFormat
from foldwise.render.plots.canvas import image
from foldwise.render.plots.comparison import comparison_plot
from foldwise.render.plots.curves import (
    calibration_plot,
    cost_plot,
    gains_plot,
    precision_recall_plot,
    roc_plot,
)

Answer = RocCurve | PrecisionRecallCurve | CostCurve | CalibrationCurve | GainsCurve | Comparison


def answer_image(answer: Answer, format: ImageFormat) -> bytes:
    return image(_plot(answer), format)


def _plot(answer: Answer) -> Figure:
    match answer:
        case RocCurve():
            return roc_plot([answer])
        case PrecisionRecallCurve():
            return precision_recall_plot([answer])
        case CostCurve():
            return cost_plot(answer)
        case CalibrationCurve():
            return calibration_plot(answer)
        case GainsCurve():
            return gains_plot(answer)
        case Comparison():
            return comparison_plot(answer)
