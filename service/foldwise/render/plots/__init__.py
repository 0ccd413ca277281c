"""Plots. Importing matplotlib takes longer than a small search, so import these modules at first use."""

from typing import Literal, TypeAlias

ImageFormat: TypeAlias = Literal["svg", "png"]
JobPlot: TypeAlias = Literal[
    "grid",
    "roc",
    "pr",
    "cost",
    "calibration",
    "gains",
    "net-benefit",
    "confusion",
    "residuals",
    "importance",
    "learning-curve",
]
