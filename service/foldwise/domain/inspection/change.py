"""Whether a model's score on new rows differs from the estimate that its job gave."""

from typing import Literal

from foldwise.domain.core.figures import number, span
from foldwise.domain.core.schema import Schema
from foldwise.domain.evaluation.result import Estimate
from foldwise.domain.metrics.compare.unpaired import IntervalEstimate, unpaired_difference
from foldwise.domain.metrics.measurement import value_and_interval
from foldwise.domain.metrics.metric import Interval, Metric
from foldwise.domain.metrics.sample import Sample


class Change(Schema):
    metric: str
    """The first metric of the model's job."""
    estimate: float
    """What the job expected on new rows."""
    value: float
    difference: float
    """`value` minus `estimate`."""
    ci: Interval
    """95%. It allows for the uncertainty of both."""
    verdict: Literal["worse", "better", "no_clear_change"]
    message: str


def change_since(estimate: Estimate, metric: Metric, sample: Sample) -> Change | None:
    """Give None unless both scores have a value and an interval."""
    value, ci = value_and_interval(metric, sample)
    if value is None or ci is None or estimate.value is None or estimate.ci is None:
        return None
    found = unpaired_difference(IntervalEstimate(value, ci), IntervalEstimate(estimate.value, estimate.ci))
    assert found.ci is not None
    low, high = found.ci
    verdict: Literal["worse", "better", "no_clear_change"] = "no_clear_change"
    if not low <= 0 <= high:
        verdict = "better" if (low > 0) == metric.higher_is_better else "worse"
    outcome = (
        "is not shown to have changed" if verdict == "no_clear_change" else f"does {verdict} on these rows"
    )
    message = (
        f"The model {outcome}: {metric.name} is {number(value)}, against an estimate of "
        f"{number(estimate.value)} (95% interval of the difference {span(found.ci)})."
    )
    return Change(
        metric=metric.name,
        estimate=estimate.value,
        value=value,
        difference=found.difference,
        ci=found.ci,
        verdict=verdict,
        message=message,
    )
