import pytest

from foldwise.api.http.json_body import parse_json, validated
from foldwise.domain.core.errors import InvalidInput, LimitExceeded
from foldwise.domain.core.limits import Limits
from foldwise.domain.resampling.plans import Plan
from foldwise.domain.tasks.spec import TaskSpec


class Request(TaskSpec):
    split: Plan | None = None


@pytest.mark.parametrize(
    ("fields", "detail"),
    [
        ('"sede": 1', 'No field "sede". Did you mean "seed"?'),
        ('"preprocess": {"imput": "mean"}', 'No preprocess field "imput". Did you mean "impute"?'),
        (
            '"split": {"method": "holdout", "testsize": 1}',
            'No split field "testsize". Did you mean "test_size"?',
        ),
        ('"split": {"k": 1}', "split.k should be greater than or equal to 2, not 1."),
        ('"task": "regresion"', 'No task "regresion". Did you mean "regression"?'),
        (
            '"preprocess": {"impute": {"a b": "maen"}}',
            'No preprocess.impute["a b"] "maen". Did you mean "mean"?',
        ),
        ('"costs": [{"true": 1, "predicted": 0}]', "costs[0].cost is required."),
        ('"features": []', "features should have at least 1 item, not 0."),
        ('"seed": "1"', 'seed should be an integer, not "1".'),
        ('"preprocess": 3', "preprocess should be an object, not 3."),
        (
            '"positive_label": []',
            "positive_label should be a boolean or an integer or a number or a string, not [].",
        ),
        ('"weight": "a\\u0000"', "weight is not valid: text cannot hold a NUL character."),
        ('"exclude": ["a", "\\ud800"]', "exclude[1] holds a lone surrogate, which is not Unicode text."),
        ('"threshold": NaN', "threshold should be a finite number, not NaN, Infinity or one past 1e308."),
        ('"seed": ' + "9" * 5000, "seed should be a finite number, not NaN, Infinity or one past 1e308."),
    ],
    ids=lambda text: text[:30],
)
def test_a_fault_is_one_sentence_that_names_the_field(fields, detail):
    with pytest.raises(InvalidInput) as refusal:
        validated(Request, parse_json(f'{{"dataset_id": "d", "target": "y", {fields}}}'.encode(), Limits()))
    assert str(refusal.value) == detail


def test_a_misspelt_field_is_reported_before_the_missing_one():
    with pytest.raises(InvalidInput, match='Did you mean "target"'):
        validated(Request, {"dataset_id": "d", "traget": "y"})


@pytest.mark.parametrize("body", [b'{"a": 1,\n}', b"\xff\xfe", b"a=1"])
def test_what_is_not_json_is_placed(body):
    with pytest.raises(InvalidInput, match=r"not valid JSON: .* at line \d"):
        parse_json(body, Limits())


def test_nesting_is_limited_and_brackets_in_text_do_not_count():
    limits = Limits(max_json_depth=2)
    assert parse_json(rb'[["\\", "\"[[["], {"{": 1}]', limits) == [["\\", '"[[['], {"{": 1}]
    with pytest.raises(LimitExceeded, match=r"100,000 levels deep.*FOLDWISE_MAX_JSON_DEPTH"):
        parse_json(b"[" * 100_000, limits)
