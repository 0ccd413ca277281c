import pytest

from foldwise.domain.core.errors import InvalidInput
from foldwise.render import explanations
from tests.domain.trees.fitting import fit
from tests.tables import table_of

CELLS = {"x": [1, 2, 3, 4], "y": list("aabb")}


def test_a_lone_root_gives_empty_paths():
    tree = fit(CELLS, min_samples_split=5).tree
    assert explanations.explain(tree, table_of(CELLS)) == [[], [], [], []]


def test_too_many_steps_are_refused_with_the_rows_that_fit(monkeypatch):
    monkeypatch.setattr(explanations, "MAX_STEPS", 7)
    with pytest.raises(InvalidInput, match="send at most 3 rows"):
        explanations.explain(fit(CELLS).tree, table_of(CELLS))
