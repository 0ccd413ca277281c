"""Export a tree in Graphviz's DOT language."""

from foldwise.domain.trees.tree import Tree
from foldwise.render.conditions import answer_words, branches_of, one_line
from foldwise.render.exports.text import footnotes

# Graphviz reads a backslash as an escape and & as the start of an entity, even between quotes.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})
# Graphviz refuses a quoted string past 16,384 bytes.
_MAX_LABEL = 2_000
_MAX_CATEGORIES = 20


def as_dot(tree: Tree) -> str:
    lines = ["digraph tree {", "  node [shape=box, style=rounded];", f"  {_label(*footnotes(tree))};"]
    for number in range(tree.n_nodes):
        branches = branches_of(tree, number)
        tested = [one_line(condition.feature.name) for _, condition in branches[:1]]
        lines.append(f"  {number} [{_label(*tested, answer_words(tree, number))}];")
        for child, condition in branches:
            test = condition.test(_MAX_CATEGORIES) + "*" * condition.takes_missing
            lines.append(f"  {number} -> {child} [{_label(test)}];")
    return "\n".join([*lines, "}", ""])


def _label(*lines: str) -> str:
    text = "\n".join(lines)
    if len(text) > _MAX_LABEL:
        text = f"{text[:_MAX_LABEL]}…"
    return f'label="{text.translate(_ESCAPES)}"'
