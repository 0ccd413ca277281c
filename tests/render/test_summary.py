import pytest

from foldwise.render.summary import method_note, requirement_note


@pytest.mark.parametrize(
    ("on", "found"), [("value", "but is 0.79999."), ("ci", "but is 0.799996 to 0.9000.")]
)
def test_a_near_miss_is_not_rounded_onto_its_limit(on, found):
    missed = {"metric": "f1", "min": 0.8, "max": None, "value": 0.79999, "ci": [0.799996, 0.9]}
    assert requirement_note(missed | {"on": on, "passed": False}).endswith(found)


def test_no_estimate_has_no_method():
    assert method_note({"estimate": {"value": None, "method": "resampling"}}) == ""
