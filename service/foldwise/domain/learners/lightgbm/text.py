"""LightGBM's text format.

LightGBM trusts a model's text: a wrong length or index in it aborts the process or reads past an array.
So an imported text must have exactly the form that we write, and every index in it is checked.
"""

import re
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.learners.lightgbm.params import MAX_LEAVES, NumberObjective

_END = "end of trees\n"
# LightGBM walks a tree by recursion, and its Shapley values need memory in the square of the depth.
_MAX_DEPTH = 1_000
_CATEGORICAL_BIT = 1
_MAX_DECISION_TYPE = 11

_WHOLE = r"-?\d{1,10}"
_REAL = r"-?(?:\d{1,20}(?:\.\d{1,30})?(?:e[-+]\d{1,3})?|inf)"
_WHOLES = rf"(?:{_WHOLE}(?: {_WHOLE})*+)?"
_REALS = rf"(?:{_REAL}(?: {_REAL})*+)?"
_FEATURE_INFO = rf"(?:none|\[{_REAL}:{_REAL}\]|{_WHOLE}(?::{_WHOLE})*+)"


def _lines(**patterns: str) -> str:
    return "".join(f"{key}=(?P<{key}>{pattern})\n" for key, pattern in patterns.items())


_HEADER = re.compile(
    "tree\nversion=v4\n"
    + _lines(num_class=_WHOLE, num_tree_per_iteration=_WHOLE, label_index="0", max_feature_idx=_WHOLE)
    + _lines(objective="[^\n]*")
    + "(?:average_output\n)?"
    + _lines(feature_names="[^\n]*")
    + f"(?:{_lines(monotone_constraints=_WHOLES)})?"
    + _lines(feature_infos=f"{_FEATURE_INFO}(?: {_FEATURE_INFO})*+", tree_sizes=_WHOLES)
    + "\n",
    re.ASCII,
)
_TREE = re.compile(
    _lines(Tree=_WHOLE, num_leaves=_WHOLE, num_cat=_WHOLE)
    + _lines(split_feature=_WHOLES, split_gain=_REALS, threshold=_REALS, decision_type=_WHOLES)
    + _lines(left_child=_WHOLES, right_child=_WHOLES)
    + _lines(leaf_value=_REALS, leaf_weight=_REALS, leaf_count=_WHOLES)
    + _lines(internal_value=_REALS, internal_weight=_REALS, internal_count=_WHOLES)
    + f"(?:{_lines(cat_boundaries=_WHOLES, cat_threshold=_WHOLES)})?"
    + _lines(is_linear="0", shrinkage=_REAL)
    + "\n\n",
    re.ASCII,
)
_SPLIT_FIELDS = (
    "split_feature",
    "split_gain",
    "threshold",
    "decision_type",
    "left_child",
    "right_child",
    "internal_value",
    "internal_weight",
    "internal_count",
)


def text_of(booster: Any) -> str:
    """Give the header and the trees. Prediction needs none of the training parameters that follow them."""
    text: str = booster.model_to_string()
    return text[: text.index(_END) + len(_END)]


def check_text(text: str, n_features: int, n_classes: int) -> None:
    """Raise `ValueError` unless LightGBM can safely load the text and predict with it."""
    header = _HEADER.match(text)
    if header is None:
        raise ValueError("its LightGBM text has no valid header")
    n_outputs = n_classes if n_classes > 2 else 1
    _check_header(header, n_features, n_classes, n_outputs)
    sizes = [int(size) for size in header["tree_sizes"].split()]
    if not sizes or min(sizes) <= 0 or len(sizes) % n_outputs or text[header.end() + sum(sizes) :] != _END:
        raise ValueError("its LightGBM text does not hold the trees that tree_sizes lists")
    start = header.end()
    for number, size in enumerate(sizes):
        tree = _TREE.fullmatch(text, start, start + size)
        if tree is None or not _is_sound(tree, n_features):
            raise ValueError(f"tree {number} of its LightGBM text is damaged")
        start += size


def _check_header(header: re.Match[str], n_features: int, n_classes: int, n_outputs: int) -> None:
    objectives = {0: get_args(NumberObjective), 2: ("binary sigmoid:1",)}
    if header["objective"] not in objectives.get(n_classes, (f"multiclass num_class:{n_classes}",)):
        raise ValueError("the objective of its LightGBM text does not suit the target")
    if (header["num_class"], header["num_tree_per_iteration"]) != (str(n_outputs), str(n_outputs)):
        raise ValueError("its LightGBM text is for another number of classes")
    constraints = header["monotone_constraints"]
    if (
        header["max_feature_idx"] != str(n_features - 1)
        or header["feature_names"] != " ".join(f"Column_{i}" for i in range(n_features))
        or len(header["feature_infos"].split()) != n_features
        or (constraints is not None and len(constraints.split()) != n_features)
    ):
        raise ValueError("its LightGBM text is for other features")


def _is_sound(tree: re.Match[str], n_features: int) -> bool:
    def numbers(key: str) -> NDArray[np.float64]:
        return np.array((tree[key] or "").split(), np.float64)

    n_leaves = int(tree["num_leaves"])
    splits = {key: numbers(key) for key in _SPLIT_FIELDS}
    # A tree of one leaf has no leaf_weight.
    leaf_fields = ["leaf_value", "leaf_count", *["leaf_weight"] * (n_leaves > 1)]
    if (
        not 1 <= n_leaves <= MAX_LEAVES
        or any(len(values) != n_leaves - 1 for values in splits.values())
        or any(len(numbers(key)) != n_leaves for key in leaf_fields)
        or not np.isfinite(numbers("leaf_value")).all()
        or not _all_within(splits["split_feature"], 0, n_features - 1)
        or not _all_within(splits["decision_type"], 0, _MAX_DECISION_TYPE)
    ):
        return False
    # The threshold of a categorical split is the number of a bitset, which lies between two boundaries.
    n_bitsets = int(tree["num_cat"])
    boundaries = numbers("cat_boundaries")
    is_categorical = (splits["decision_type"].astype(np.intp) & _CATEGORICAL_BIT) > 0
    if not _all_within(splits["threshold"][is_categorical], 0, n_bitsets - 1):
        return False
    if n_bitsets and (
        not 1 < len(boundaries) == n_bitsets + 1
        or boundaries[0] != 0
        or (np.diff(boundaries) <= 0).any()
        or boundaries[-1] != len(numbers("cat_threshold"))
    ):
        return False
    return n_leaves == 1 or _forms_tree(splits["left_child"], splits["right_child"])


def _all_within(values: NDArray[np.float64], lowest: int, highest: int) -> bool:
    return bool(((values >= lowest) & (values <= highest)).all())


def _forms_tree(left: NDArray[np.float64], right: NDArray[np.float64]) -> bool:
    """Splits count from 0 and leaves down from -1. Each but the root needs one earlier parent."""
    n_splits = len(left)
    children = np.column_stack([left, right]).astype(np.int64)
    if sorted(children.ravel().tolist()) != [*range(-n_splits - 1, 0), *range(1, n_splits)]:
        return False
    depths = [0] * n_splits
    for parent, pair in enumerate(children.tolist()):
        for child in pair:
            if 0 <= child <= parent:
                return False
            if child > 0:
                depths[child] = depths[parent] + 1
    return max(depths) < _MAX_DEPTH
