from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.metrics.compare.answer import Comparison, Pair
from foldwise.domain.metrics.curves.roc import roc_curve, roc_of_points
from foldwise.domain.metrics.curves.scored import Scored
from foldwise.render.confusion import confusion_table
from foldwise.render.plots import canvas
from foldwise.render.plots.comparison import comparison_plot, indistinguishable_groups
from foldwise.render.plots.curves import MAX_POINTS, roc_plot
from foldwise.render.plots.errors import confusion_plot, residuals_plot
from foldwise.render.plots.fit import grid_plot, pruning_path_plot
from foldwise.render.plots.importance import importance_plot
from tests.jobs_to_view import DOLLARS, SCRIPT, svg_texts
from tests.render.plots.legibility import assert_legible

LONG = "a column whose name goes on and on, 而且还有很长很长的中文名字, number"


def lines_of(axes):
    return {line.get_label(): line for line in axes.lines}


def test_roc_shows_its_area_and_the_chance_line():
    scored = Scored(
        np.array([1, 1, 0, 1, 0, 0], bool), np.array([0.75] * 3 + [0.25] * 3), positive_label="_a"
    )
    figure = roc_plot([roc_curve(scored)])
    assert {"_a: AUC 0.667", "Chance: AUC 0.5"} <= set(assert_legible(figure))
    points = lines_of(figure.axes[0])["_a: AUC 0.667"].get_xydata()
    assert points == pytest.approx(np.array([[0, 0], [1 / 3, 2 / 3], [1, 1]]))


def test_one_class_draws_the_reason():
    figure = roc_plot([roc_curve(Scored(np.ones(3, bool), np.arange(3.0)))])
    assert "Undefined, because the rows hold only one class." in assert_legible(figure)


def test_a_huge_curve_is_thinned_without_changing_its_area():
    fpr = np.linspace(0, 1, 200_000)
    x, y = roc_plot([roc_of_points(fpr, np.sqrt(fpr))]).axes[0].lines[0].get_data()
    assert len(x) <= MAX_POINTS
    assert np.trapezoid(y, x) == pytest.approx(2 / 3, abs=1e-4)


def test_confusion_has_the_truth_in_its_rows():
    figure = confusion_plot(
        confusion_table(["a", "b"], np.array([0, 0, 1, 0, 1, 0]), np.array([1, 0, 1, 1, 1, 0]))
    )
    cells = {text.get_position()[::-1]: text.get_text() for text in figure.axes[0].texts}
    assert cells == {(0, 0): "2", (0, 1): "2", (1, 0): "0", (1, 1): "2"}


def test_a_hundred_classes_keep_the_confused_ones():
    truth = np.arange(100).repeat(1_000)
    predicted = np.where(truth == 97, 42, truth)
    figure = confusion_plot(confusion_table([f"{LONG} {number}" for number in range(100)], truth, predicted))
    texts = assert_legible(figure)
    assert "(77 others)" in texts
    assert sum(text.endswith((' 97"', ' 42"')) for text in texts) == 4
    assert [text.get_text() for text in figure.axes[0].texts] == ["1,000"] * 23 + ["…"]


def test_sampled_residuals_keep_the_outlier():
    predicted = np.linspace(0, 1e9, 100_000)
    truth = predicted + np.random.default_rng(0).normal(size=100_000)
    truth[123] = predicted[123] - 50
    figure = residuals_plot(LONG, truth, predicted)
    residuals = figure.axes[0].lines[0].get_ydata()
    assert len(residuals) <= 5_000
    assert residuals.min() == pytest.approx(-50)
    assert_legible(figure)


def test_grid_shows_the_best_candidate_at_each_value():
    params = [{"max_depth": depth, "leaf": leaf} for depth, leaf in [(10, 5), (None, 5), (2, 1), (10, 1)]]
    figure = grid_plot(params, "accuracy", np.array([0.9, 0.8, 0.7, 0.6]), np.array([0.92, 1, 0.71, 0.99]))
    depth = figure.axes[0]
    assert [label.get_text() for label in depth.get_xticklabels()] == ["2", "10", "null"]
    assert list(lines_of(depth)["Test"].get_ydata()) == [0.7, 0.9, 0.8]
    assert list(lines_of(depth)["Training"].get_ydata()) == [0.71, 0.92, 1]


def test_a_winner_by_one_se_does_not_hide_a_better_score():
    params = [{"max_depth": depth, "leaf": leaf} for depth, leaf in [(3, 10), (3, 5), (8, 5)]]
    errors = np.array([2.1, 2.0, 2.5])
    lines = lines_of(grid_plot(params, "rmse", errors, errors / 2).axes[0])
    assert list(lines["Test"].get_ydata()) == [2.0, 2.5]
    assert lines["Winner"].get_xydata().tolist() == [[0, 2.1]]


@pytest.mark.parametrize(
    "values",
    [
        {"max_depth": [2, 5, 10, 15, 20, 30], "split": [3, 5, 7, 10, 15, 20], "leaf": range(1, 9)},
        {"ccp_alpha": np.geomspace(1e-6, 1, 288).tolist()},
        {"algorithm": ["logistic_regression", "gradient_boosting", "random_forest", "cart"]},
        {"max_depth": [3]},
    ],
)
def test_grids_are_legible(values):
    params = [dict(zip(values, point, strict=True)) for point in product(*values.values())]
    scores = np.linspace(1.5e9, 3e9, len(params))
    assert_legible(grid_plot(params, "mse", scores, scores / 2))


@pytest.mark.parametrize("alphas", [[0], [0, 0.5], [0, 0.2, 0.3], [0, 1e-30, 1e-3, 4e9]])
def test_pruning_paths_are_legible(alphas):
    counts = np.arange(len(alphas), 0, -1)
    assert "Pruning path" in assert_legible(pruning_path_plot(np.array(alphas), 1 / counts, counts))


def test_importances_come_largest_first():
    texts = assert_legible(importance_plot({f"{LONG} {number}": number / 4950 for number in range(100)}))
    assert [text[-2:] for text in texts if "…" in text] == [str(number) for number in range(99, 84, -1)]


def test_a_bar_joins_each_longest_run_within_the_critical_difference():
    assert list(indistinguishable_groups([1, 1.5, 2, 2.8, 5], critical=1)) == [(1, 2), (2, 2.8)]


def ranked(ranks, critical, winner):
    pairs = [Pair.model_construct(winner=winner)]
    return Comparison.model_construct(pairs=pairs, mean_ranks=ranks, critical_difference=critical)


@pytest.mark.parametrize("n_models", [3, 30])
def test_the_critical_difference_diagram_is_legible(n_models):
    ranks = {f"{LONG} {rank}": float(rank) for rank in range(1, n_models + 1)}
    assert "Critical difference 3.30" in assert_legible(comparison_plot(ranked(ranks, 3.3, f"{LONG} 1")))


@pytest.mark.parametrize(("winner", "spans"), [("a", [(1, 2), (2, 3)]), (None, [(1, 3)])])
def test_the_diagram_parts_no_models_that_the_verdict_does_not(winner, spans):
    (axes,) = comparison_plot(ranked({"a": 1.1, "b": 2, "c": 2.9}, 1.5, winner)).axes
    bars = [line.get_xdata() for line in axes.lines if line.get_color() == canvas.ORANGE]
    assert [tuple(np.round(ends)) for ends in bars] == spans


def test_names_stay_text_and_a_control_character_cannot_break_the_xml():
    figure = importance_plot({SCRIPT: 0.5, DOLLARS: 0.3, "a\x0bb": 0.2})
    assert {SCRIPT, DOLLARS, '"a\\u000bb"'} <= set(svg_texts(canvas.image(figure, "svg")))


def test_chinese_is_drawn_in_a_png():
    if len(canvas.matplotlib.rcParams["font.family"]) == 1:
        pytest.skip("needs a Chinese font, such as fonts-wqy-microhei")
    # Without a font, all these characters would be one and the same box.
    assert canvas.image(importance_plot({"纹理": 1}), "png") != canvas.image(
        importance_plot({"根蒂": 1}), "png"
    )


def test_threads_draw_what_one_thread_draws():
    def draw(number):
        return canvas.image(importance_plot({f"好瓜 {number}": 1, DOLLARS: 0.5}), ("svg", "png")[number % 2])

    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(draw, range(6))) == [draw(number) for number in range(6)]


@pytest.mark.parametrize(
    "middles",
    [
        ["price", "quality", "delivery"],
        ["item 1", "item 12", "item 2"],
        ["价格", "质量", "送货"],
        [
            f"{start} and then many more words which all of them share, {end}"
            for start in "AB"
            for end in "XY"
        ],
    ],
)
def test_names_that_differ_only_in_their_middle_get_different_labels(middles):
    names = [f"How satisfied were you with the {middle} of your most recent order?" for middle in middles]
    figure = importance_plot(dict.fromkeys(names, 0.25))
    assert_legible(figure)
    labels = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert len(set(labels)) == len(names)
    assert all(middle[-1] in label for middle, label in zip(middles, labels, strict=True))


def test_a_png_finds_a_font_for_any_script_or_says_that_there_is_none():
    # Of the fonts that come with matplotlib, only STIX has these script capitals.
    assert canvas.image(importance_plot({"𝒜": 1}), "png") != canvas.image(importance_plot({"𝒞": 1}), "png")
    unassigned = canvas.notice("Title", "\U000e0080")
    assert canvas.image(unassigned, "svg")
    with pytest.raises(InvalidInput, match=r"U\+E0080"):
        canvas.image(unassigned, "png")
