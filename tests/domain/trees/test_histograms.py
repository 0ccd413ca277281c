"""The histogram of a column with few values gives the tree that scanning its sorted samples gives."""

import numpy as np
import pytest

from foldwise.domain.trees.data.presort import rank_columns
from foldwise.domain.trees.pruning import pre_pruning
from tests.domain.trees.fitting import fit, messy_cells, task_of
from tests.tables import table_of


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    ("algorithm", "n_classes"), [("cart", 0), ("cart", 2), ("cart", 5), ("id3", 3), ("c45", 2), ("c45", 4)]
)
def test_histograms_equal_sorted_columns(algorithm, n_classes, seed, monkeypatch):
    random = np.random.default_rng(seed)
    n_rows = [60, 400, 5000][seed % 3]
    table = table_of(messy_cells(seed, n_rows, n_classes, missing=random.choice([0, 0.15])))
    preprocess = [{}, {"impute": "mean"}, {"impute": "most_frequent"}, {}][seed % 4]
    spec = {"task": task_of(n_classes), "weight": random.choice([None, "w"]), "preprocess": preprocess}
    # A small part lacks some of the table's values, and a draw with replacement repeats rows.
    train = random.choice(n_rows, n_rows // random.choice([1, 5]), replace=seed % 2)
    given = [{}, {"quantiles": 3}, {"min_samples_leaf": 4}][random.integers(3)]
    trees = []
    for binned in True, False:
        monkeypatch.setattr(pre_pruning, "_histograms_are_faster", lambda *_, binned=binned: binned)
        trees.append(fit(table, algorithm, spec, train, **given).tree.structure)
    binned, scanned = trees
    assert binned.rules.tobytes() == scanned.rules.tobytes()
    np.testing.assert_array_equal(binned.categories, scanned.categories)
    np.testing.assert_array_equal(binned.values, scanned.values)
    np.testing.assert_allclose(binned.nodes["gain"], scanned.nodes["gain"], rtol=1e-9, atol=1e-9)


def test_each_of_a_few_values_is_a_bin():
    cells = {"b": [5.0, np.nan, 2.0] * 3, "many": np.arange(9.0), "a": list("xyxyxyxyx")}
    bins = rank_columns(table_of(cells).columns, 1).bins
    assert (bins.features.tolist(), bins.first_bins.tolist()) == ([0, 2], [0, 3, 5])
    assert bins.bin_of_cell.T.tolist() == [[1, 2, 0] * 3, [3, 4, 3, 4, 3, 4, 3, 4, 3]]


def test_columns_past_the_last_bin_are_scanned():
    # 700 columns of 100 values have more bins than 16 bits can number.
    x = np.random.default_rng(0).integers(0, 100, (700, 10_000)) * 1.0
    fitted = fit({f"x{i}": cells for i, cells in enumerate(x)} | {"y": (x[-1] > 40) * 1})
    assert len(rank_columns(fitted.task.features, 1).bins.features) == 655
    assert (fitted.split(), fitted.tree.n_leaves) == (("x699", 40.5), 2)
