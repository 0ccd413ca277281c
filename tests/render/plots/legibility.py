from itertools import combinations

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from foldwise.render.plots.layout import fit_margins


def drawn_texts(figure):
    """Each text that is really drawn, with its box. An axis also holds labels that it does not draw."""
    fit_margins(figure)
    canvas, drawn = FigureCanvasAgg(figure), []
    canvas.draw()
    hidden = {
        label
        for axes in figure.axes
        for axis in (axes.xaxis, axes.yaxis)
        for tick in axis.majorTicks + axis.minorTicks
        for label in (tick.label1, tick.label2)
        if not axes.axison
        or not min(axis.get_view_interval()) <= tick.get_loc() <= max(axis.get_view_interval())
    }
    for text in figure.findobj(Text):
        if text.get_visible() and text.get_text() and text not in hidden:
            drawn.append((text, text.get_window_extent(canvas.get_renderer()).padded(-1)))
    return drawn


def assert_legible(figure):
    """No text leaves the figure or lies on another. Slanted texts' boxes overlap though they do not."""
    texts = drawn_texts(figure)
    for text, box in texts:
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), text
    for (one, box), (other, other_box) in combinations(texts, 2):
        assert one.get_rotation() % 90 or not box.overlaps(other_box), (one, other)
    return [text.get_text() for text, _ in texts]
