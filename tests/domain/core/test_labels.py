import pytest

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.labels import conventional_positive, match_labels, opposite_label
from foldwise.domain.core.target import class_by_key


@pytest.mark.parametrize(
    "pair",
    [
        "positive/negative",
        "POS/Neg",
        "Y/N",
        "t/f",
        "+/-",
        "是/否",
        "Oui/Non",
        "1.0/0.0",
        "+1/-1",
        "spam/not spam",
        "smoker/non-smoker",
        "tested_positive/tested_negative",
    ],
)
def test_the_names_say_which_class_is_positive(pair):
    positive, negative = pair.split("/")
    assert conventional_positive([positive, negative]) == 0
    assert conventional_positive([negative, positive]) == 1


@pytest.mark.parametrize("classes", [("f", "m"), ("bad", "good"), (1, 2), ("N", "S"), ("no", "yes", "maybe")])
def test_other_names_do_not(classes):
    assert conventional_positive(classes) is None


@pytest.mark.parametrize(("label", "opposite"), [(0, 1), (-1, 1), (True, 0), ("Yes", "No"), ("NEG", "POS")])
def test_the_opposite_of_a_label_is_written_in_its_style(label, opposite):
    assert opposite_label(label) == opposite


def test_a_number_is_one_class_however_its_text_is_written():
    assert match_labels(["1.0", "FALSE", "2.5", "A"], ["0", "1", "a"], "y") == ["1", "0", "2.5", "A"]
    assert class_by_key((False, True), "1") == class_by_key((0, 1), "1.0") == 1


def test_codes_that_spell_the_same_number_stay_apart():
    assert match_labels(["1.10", "1.1"], ["1.1", "1.10"], "y") == ["1.10", "1.1"]
    assert match_labels(["12345678901234567891"], ["12345678901234567890"], "y") == ["12345678901234567891"]


@pytest.mark.parametrize(("labels", "classes"), [(["1.0"], ["01", "1"]), (["1.1", "1.10"], ["1.1"])])
def test_a_match_in_doubt_is_refused(labels, classes):
    with pytest.raises(InvalidInput, match="write each class one way"):
        match_labels(labels, classes, "y")
