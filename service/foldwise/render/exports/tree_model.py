"""Export and import a single tree together with the steps round it."""

from collections.abc import Callable
from typing import Literal, TypeAlias

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.learners.model import Model
from foldwise.domain.learners.preprocessing.model import PreprocessedModel, without_steps
from foldwise.domain.learners.preprocessing.steps import Steps
from foldwise.domain.learners.tree import TreeModel
from foldwise.domain.trees.tree import Tree
from foldwise.render.exports.document import TreeDocument, as_json
from foldwise.render.exports.dot import as_dot
from foldwise.render.exports.importing import read_document
from foldwise.render.exports.python import as_python
from foldwise.render.exports.sql import as_sql
from foldwise.render.exports.text import as_rules, as_text

TreeFormat: TypeAlias = Literal["json", "text", "rules", "dot", "sql", "python"]

_EXPORTERS: dict[TreeFormat, Callable[[Tree], str]] = {
    "text": as_text,
    "rules": as_rules,
    "dot": as_dot,
    "sql": as_sql,
    "python": as_python,
}


def export_tree(model: Model, format: TreeFormat) -> str:
    """JSON holds the tree as it was fitted, and its steps. The others show it in the user's own terms."""
    inner, steps = without_steps(model)
    assert inner.tree is not None and model.tree is not None
    if format == "json":
        return as_json(inner.tree, steps)
    if format in ("sql", "python"):
        _check_code_can_carry(model.tree, steps, format)
    return _EXPORTERS[format](model.tree)


def import_tree(document: TreeDocument, limits: Limits) -> Model:
    model = TreeModel(read_document(document, limits))
    if document.preprocess is None:
        return model
    try:
        preprocessed = PreprocessedModel(model, document.preprocess)
        preprocessed.check_steps()
    except ValueError as error:
        raise InvalidInput(f"The tree is not valid: {error}.") from None
    return preprocessed


def _check_code_can_carry(tree: Tree, steps: Steps, format: TreeFormat) -> None:
    tested = {tree.features[position].name for position in tree.tested}
    for part in steps.columns:
        if part.kind != "rank" and part.name in tested:
            raise InvalidInput(
                f"The tree tests the {part.kind} of {quoted(part.source)}, which the {format} export does "
                'not compute: export json, or train with "preprocess": {"date_parts": false}.'
            )
    nodes = tree.structure.nodes
    if steps.outputs and ((nodes["n_children"] > 0) & (nodes["missing"] < 0)).any():
        raise InvalidInput(
            "The tree averages several leaves for a missing cell before it transforms their value, which the "
            f"{format} export cannot do: export json."
        )
