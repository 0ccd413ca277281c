"""What all plots share: their style, a new figure, and saving it as SVG or PNG."""

import io
import logging
import warnings
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.ticker import FuncFormatter

from foldwise.render.plots import ImageFormat
from foldwise.render.plots.layout import POINTS_PER_INCH, fit_margins
from foldwise.render.plots.text import FONT_SIZE, shortened, use_fonts_for_all_characters

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#f0e442")
BLUE, ORANGE = PALETTE[:2]
INK = "#1c2530"
MUTED = "#5b6673"
FAINT = "#c4cad2"
GRID = "#edf0f3"
REFERENCE_LINE: dict[str, Any] = {"color": MUTED, "linestyle": (0, (4, 3)), "linewidth": 1}

# This is in inches. Text stays legible when a plot this narrow is shrunk to a phone.
WIDTH = 4.6
# A title is this many times wider than the same words at the usual size and weight.
TITLE_SCALE = 1.35

_DPI = 150
_MAX_PIXELS = 30e6
# Text is measured with these. A PNG gets a font for any other script when it is saved.
_CHINESE_FONTS = (
    "WenQuanYi Micro Hei",
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Microsoft YaHei",
    "Hiragino Sans GB",
    "Arial Unicode MS",
    "Droid Sans Fallback",
)

# These are set once, because threads share them and a context manager would race.
matplotlib.rcParams.update(
    {
        "font.family": ["sans-serif", *(name for name in _CHINESE_FONTS if name in get_font_names())],
        # Whoever opens an SVG may lack the first font, and the second has nearly the same widths.
        "font.sans-serif": ["DejaVu Sans", "Verdana"],
        "font.size": FONT_SIZE,
        "svg.fonttype": "none",
        "svg.hashsalt": "foldwise",
        "text.parse_math": False,
        "text.usetex": False,
        "text.color": INK,
        "axes.edgecolor": FAINT,
        "axes.labelcolor": INK,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.grid": True,
        # Without a fixed place for an axes' title, matplotlib measures all the labels to find one.
        "axes.titley": 1.0,
        # The grid shows where the ticks are.
        "xtick.bottom": False,
        "ytick.left": False,
        "xtick.major.size": 0,
        "ytick.major.size": 0,
        "grid.color": GRID,
        "xtick.color": MUTED,
        "ytick.color": MUTED,
        "figure.titlesize": 11,
        "figure.titleweight": "bold",
        "legend.frameon": False,
        "legend.fontsize": 9,
    }
)
# Neither complaint matters: Chinese fonts have no bold, and an SVG is drawn with the viewer's own fonts.
logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font")


def new_figure(title: str, height: float = 4.2, width: float = WIDTH) -> Figure:
    figure = Figure((width, height))
    title = shortened(title, (width - 0.2) * POINTS_PER_INCH / TITLE_SCALE)
    figure.suptitle(title, x=0.07 / width, y=1 - 0.07 / height, ha="left")
    return figure


def new_plot(title: str, x_label: str = "", y_label: str = "", height: float = 4.2) -> tuple[Figure, Axes]:
    figure = new_figure(title, height)
    return figure, figure.add_subplot(xlabel=shortened(x_label, 240), ylabel=shortened(y_label, 200))


def add_legend(figure: Figure, columns: int = 1) -> None:
    """Put the legend below the plot, where it can hide nothing."""
    lines = figure.axes[0].lines
    # matplotlib would leave out a user's label that starts with an underscore.
    named = [line for line in lines if not str(line.get_label()).startswith("_child")]
    labels = [str(line.get_label()) for line in named]
    figure.legend(named, labels, loc="lower left", ncols=columns)


def notice(title: str, message: str) -> Figure:
    """Make a figure that says why there is nothing to plot."""
    figure = new_figure(title, height=1.3)
    figure.text(0.5, 0.4, message, ha="center", va="center", color=MUTED)
    return figure


def plain_numbers() -> FuncFormatter:
    """Label each tick with its whole value, with no offset or factor in a corner of the plot."""
    return FuncFormatter(lambda value, _: f"{value:,.15g}".replace("-", "−"))


def image(figure: Figure, format: ImageFormat) -> bytes:
    fit_margins(figure)
    if format == "png":
        use_fonts_for_all_characters(figure)
    width, height = figure.get_size_inches()
    dpi = min(_DPI, (_MAX_PIXELS / (width * height)) ** 0.5)
    # Without a date or a version in it, the same plot always has the same bytes.
    metadata = dict.fromkeys(("Date", "Creator", "Format", "Type") if format == "svg" else ("Software",))
    written = io.BytesIO()
    figure.savefig(written, format=format, dpi=dpi, metadata=metadata)
    return written.getvalue()
