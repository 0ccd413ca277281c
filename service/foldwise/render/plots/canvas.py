"""What all plots share: fonts, colours, size and the way to bytes."""

import io
import logging
import warnings
from functools import lru_cache
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, get_font_names
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter

from foldwise.render.plots import ImageFormat

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#f0e442")
BLUE, ORANGE = PALETTE[:2]
INK, MUTED, FAINT = "#1c2530", "#5b6673", "#c4cad2"
GUIDE: dict[str, Any] = {"color": MUTED, "linestyle": (0, (4, 3)), "linewidth": 1}

POINTS_AN_INCH = 72
# Inches. Text stays legible when a plot this narrow is shrunk to a phone.
WIDTH = 4.6
FONT_SIZE = 9.5
NAME_WIDTH = 150

_DPI = 150
_MOST_PIXELS = 30e6
_CHINESE_FONTS = (
    "WenQuanYi Micro Hei",
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Microsoft YaHei",
    "Hiragino Sans GB",
    "Arial Unicode MS",
)

# Set once and for all, since threads share these settings and a context manager would race.
matplotlib.rcParams.update(
    {
        "font.family": ["sans-serif", *(name for name in _CHINESE_FONTS if name in get_font_names())],
        # An SVG's reader may lack the first; the second has nearly the same widths.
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
        "grid.color": "#edf0f3",
        "xtick.color": MUTED,
        "ytick.color": MUTED,
        "figure.titlesize": 11,
        "figure.titleweight": "bold",
        "figure.constrained_layout.h_pad": 0.07,
        "figure.constrained_layout.w_pad": 0.07,
        "legend.frameon": False,
        "legend.fontsize": 9,
    }
)
# The Chinese font has no bold, and an SVG is drawn with its reader's fonts, which may have more signs.
logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font")


def new_figure(title: str, height: float = 4.2, width: float = WIDTH) -> Figure:
    figure = Figure((width, height), layout="constrained")
    figure.suptitle(shortened(title, (width - 0.2) * POINTS_AN_INCH / 1.35), x=0.015, ha="left")
    return figure


def new_plot(title: str, x_label: str = "", y_label: str = "", height: float = 4.2) -> tuple[Figure, Axes]:
    figure = new_figure(title, height)
    return figure, figure.add_subplot(xlabel=shortened(x_label, 240), ylabel=shortened(y_label, 200))


def add_legend(figure: Figure, columns: int = 1) -> None:
    """Below the plot, where it can hide nothing."""
    lines = figure.axes[0].lines
    # matplotlib would leave out a user's label that starts with an underscore.
    named = [line for line in lines if not str(line.get_label()).startswith("_child")]
    labels = [str(line.get_label()) for line in named]
    figure.legend(named, labels, loc="outside lower left", ncols=columns)


def notice(title: str, message: str) -> Figure:
    figure = new_figure(title, height=1.3)
    figure.text(0.5, 0.4, message, ha="center", va="center", color=MUTED)
    return figure


def plain_numbers() -> FuncFormatter:
    """Ticks that say their whole value, with no offset or factor in a corner of the plot."""
    return FuncFormatter(lambda value, _: f"{value:,.15g}".replace("-", "−"))


@lru_cache(maxsize=4096)
def text_width(text: str) -> float:
    """In points."""
    font = FontProperties(size=FONT_SIZE)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


def shortened(text: str, width: float = NAME_WIDTH) -> str:
    """Without its middle if it is too wide, since names tend to differ at either end."""
    kept = min(len(text), int(width / 2))
    while True:
        tail = kept // 3
        shown = text if kept == len(text) else f"{text[: kept - tail]}…{text[len(text) - tail :]}"
        if (found := text_width(shown)) <= width:
            return shown
        kept = min(kept - 1, int(kept * width / found))


def image(figure: Figure, format: ImageFormat) -> bytes:
    width, height = figure.get_size_inches()
    dpi = min(_DPI, (_MOST_PIXELS / (width * height)) ** 0.5)
    metadata = dict.fromkeys(("Date", "Creator", "Format", "Type") if format == "svg" else ("Software",))
    written = io.BytesIO()
    figure.savefig(written, format=format, dpi=dpi, metadata=metadata)
    return written.getvalue()
