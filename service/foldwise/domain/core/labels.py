"""What class labels mean: which spellings name the same class, and which class is the positive one."""

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.schema import Label

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?")
_BOOLEANS = {"true": Decimal(1), "false": Decimal(0)}

# Each pair is (positive, negative). A word that occurs twice has its usual opposite first.
_OPPOSITES = [
    ("1", "0"),
    ("1", "-1"),
    ("true", "false"),
    ("t", "f"),
    ("yes", "no"),
    ("y", "n"),
    ("positive", "negative"),
    ("pos", "neg"),
    ("p", "n"),
    ("+", "-"),
    ("present", "absent"),
    ("on", "off"),
    ("oui", "non"),
    ("ja", "nein"),
    ("ja", "nee"),
    ("sí", "no"),
    ("sì", "no"),
    ("si", "no"),
    ("sim", "não"),
    ("да", "нет"),
    ("vrai", "faux"),
    ("wahr", "falsch"),
    ("verdadero", "falso"),
    ("positif", "négatif"),
    ("positiv", "negativ"),
    ("positivo", "negativo"),
    ("是", "否"),
    ("有", "无"),
    ("有", "無"),
    ("真", "假"),
    ("阳性", "阴性"),
    ("陽性", "陰性"),
    ("はい", "いいえ"),
]
_NEGATION = re.compile(r"(no|not|non)[ _-]?")


def label_value(label: Label) -> Decimal | None:
    """Give the number that a label spells, such as 1 for "1.0" or "TRUE". Other text gives None."""
    text = str(label).strip().casefold()
    return Decimal(text) if _NUMBER.fullmatch(text) else _BOOLEANS.get(text)


def match_labels(labels: Sequence[Label], classes: Sequence[Label], field: str) -> list[Label]:
    """Rewrite distinct labels as `classes` spells them, so that the text "1.0" becomes the class "1".

    A label that matches no class stays as it is. Where either side has two spellings of one number,
    they may be different codes, such as "1.1" and "1.10", so the match is refused.
    """
    known = set(classes)
    unmatched = [label for label in labels if isinstance(label, str) and label not in known]
    if not unmatched:
        return list(labels)
    class_spellings = _spellings_by_value(classes)
    label_spellings = _spellings_by_value(labels)
    matches: dict[Label, Label] = {}
    for label in unmatched:
        value = label_value(label)
        if value is None or value not in class_spellings:
            continue
        match = class_spellings[value][0]
        if len(class_spellings[value]) > 1 or len(label_spellings[value]) > 1:
            raise InvalidInput(
                f"{field} has {quoted(label)}, which may or may not be the class {quoted(match)}; "
                "write each class one way."
            )
        matches[label] = match
    return [matches.get(label, label) for label in labels]


def _spellings_by_value(labels: Sequence[Label]) -> dict[Decimal, list[str]]:
    spellings = defaultdict(list)
    for label in labels:
        if isinstance(label, str) and (value := label_value(label)) is not None:
            spellings[value].append(label)
    return spellings


def conventional_positive(classes: Sequence[Label]) -> int | None:
    """Give the position of the positive class, where the names of two classes say which it is."""
    if len(classes) != 2:
        return None
    for position in (1, 0):
        if _are_positive_and_negative(classes[position], classes[1 - position]):
            return position
    return None


def _are_positive_and_negative(first: Label, second: Label) -> bool:
    """Recognise pairs such as yes/no, "spam"/"not spam" and "tested_positive"/"tested_negative"."""
    if label_value(first) == 1 and label_value(second) in (0, -1):
        return True
    positive = str(first).strip().casefold()
    negative = str(second).strip().casefold()
    if (
        len(positive) > 2
        and negative.endswith(positive)
        and _NEGATION.fullmatch(negative.removesuffix(positive))
    ):
        return True
    positive_words = re.split(r"[ _]", positive)
    negative_words = re.split(r"[ _]", negative)
    if len(positive_words) != len(negative_words):
        return False
    differing = [pair for pair in zip(positive_words, negative_words, strict=True) if pair[0] != pair[1]]
    return len(differing) == 1 and differing[0] in _OPPOSITES


def opposite_label(label: Label) -> Label | None:
    """Give the other label of a conventional pair, such as 1 for 0, or "No" for "Yes"."""
    word = str(label).casefold()
    for positive, negative in _OPPOSITES:
        if word not in (positive, negative):
            continue
        opposite = negative if word == positive else positive
        if not isinstance(label, str):
            return int(word == negative)
        if label.isupper():
            return opposite.upper()
        return opposite.capitalize() if label.istitle() else opposite
    return None
