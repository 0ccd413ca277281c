import pytest

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.target import Target
from foldwise.domain.trees.params import resolve_params

CLASSES, NUMBERS = Target("y", "classification", (0, 1)), Target("y", "regression")


@pytest.mark.parametrize(
    ("algorithm", "given", "target", "expected"),
    [
        (
            "cart",
            {},
            CLASSES,
            {"criterion": "gini", "missing": "best_side", "pruning": "none", "confidence": None},
        ),
        ("cart", {"ccp_alpha": 0}, NUMBERS, {"criterion": "squared_error", "pruning": "cost_complexity"}),
        ("id3", {"pruning": "cost_complexity"}, CLASSES, {"criterion": "entropy", "ccp_alpha": "cv"}),
        (
            "c45",
            {"max_depth": None},
            CLASSES,
            {"min_samples_leaf": 2, "pruning": "error_based", "confidence": 0.25},
        ),
    ],
)
def test_defaults_are_filled_in_and_resolve_to_themselves(algorithm, given, target, expected):
    params = resolve_params(algorithm, given, target)
    assert params.model_dump(include=set(expected)) == expected
    assert resolve_params(algorithm, params.model_dump(mode="json"), target) == params


@pytest.mark.parametrize(
    ("algorithm", "given", "target", "message"),
    [
        ("c4.5", {}, CLASSES, 'Did you mean "c45"'),
        ("id3", {}, NUMBERS, "use cart"),
        ("cart", {"max_dept": 2}, CLASSES, 'Did you mean "max_depth"'),
        ("cart", {"max_depth": 0}, CLASSES, "max_depth cannot be 0: it should be greater than or equal to 1"),
        ("cart", {"max_depth": True}, CLASSES, "max_depth cannot be true"),
        ("cart", {"min_samples_split": 1}, CLASSES, "whole number from 2"),
        ("cart", {"min_samples_leaf": 2.5}, CLASSES, "whole number from 1"),
        ("cart", {"criterion": "gini"}, NUMBERS, "choose squared_error"),
        ("cart", {"pruning": ["none"]}, CLASSES, "pruning cannot be"),
        ("cart", {"pruning": "chi_square"}, NUMBERS, "counts of classes"),
        ("cart", {"pruning": "none", "ccp_alpha": 0.1}, CLASSES, "is for cost_complexity"),
        ("cart", {"class_weight": {"2": 1}}, CLASSES, 'No class "2"'),
        ("cart", {"class_weight": {"0": 0, "1": 0}}, CLASSES, "0 for every class"),
        ("cart", {"class_weight": "balanced"}, NUMBERS, "needs classes"),
        ("c45", {"missing": "surrogate"}, CLASSES, "every branch by weight"),
    ],
)
def test_faults_are_named(algorithm, given, target, message):
    with pytest.raises(InvalidInput, match=message):
        resolve_params(algorithm, given, target)
