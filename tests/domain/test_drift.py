"""The population stability index and its test, against worked examples and SciPy."""

import numpy as np
import pytest
from scipy import stats

from foldwise.domain.inspection.drift import UNSEEN, SampledColumn, Shift, judge_shifts, measure_shift
from foldwise.domain.metrics.compare.unpaired import IntervalEstimate, unpaired_difference


def categories(*counts):
    return SampledColumn(np.arange(float(len(counts))).repeat(counts))


def test_the_index_of_a_worked_example():
    shift = measure_shift(categories(50, 30, 20), categories(80, 60, 60), is_categorical=True)
    assert shift.psi == pytest.approx((0.4 - 0.5) * np.log(0.4 / 0.5) + (0.3 - 0.2) * np.log(0.3 / 0.2))


def test_numbers_are_cut_at_the_deciles_of_the_reference():
    reference = np.arange(100.0)
    shift = measure_shift(
        SampledColumn(reference), SampledColumn(np.append(reference, [1e3] * 25)), is_categorical=False
    )
    assert shift.psi == pytest.approx(9 * -0.02 * np.log(0.8) + 0.18 * np.log(2.8))


def test_the_same_shift_counts_only_in_a_large_sample():
    small, large = (
        measure_shift(categories(500, 500), categories(7 * n, 3 * n), is_categorical=True) for n in (1, 20)
    )
    assert small.psi == pytest.approx(large.psi)
    one_sided = stats.fisher_exact([[140, 60], [500, 500]], "greater").pvalue
    assert (small.p_value > 0.05, large.p_value) == (True, pytest.approx(4 * one_sided))


@pytest.mark.parametrize(
    ("new", "is_categorical"), [(np.nan, True), (np.nan, False), (UNSEEN, True), (-1, False)]
)
def test_new_values_in_a_constant_column_are_drift(new, is_categorical):
    current = SampledColumn(np.array([0.0] * 80 + [new] * 20))
    shift = measure_shift(categories(1000), current, is_categorical=is_categorical)
    assert shift.p_value < 1e-6 < 0.25 < shift.psi < np.inf


def test_repeated_subjects_count_once():
    samples = categories(500, 500), categories(140, 60)
    grouped = (SampledColumn(sample.values, np.arange(len(sample.values)) // 20) for sample in samples)
    assert measure_shift(*grouped, is_categorical=True).p_value > 0.05


def test_many_features_need_stronger_evidence():
    def is_drifted(n_features):
        shifts = {str(i): Shift(0, 1) for i in range(1, n_features)} | {"moved": Shift(0.2, 0.01)}
        return judge_shifts(shifts, Shift(0, 1), 0.05, 0)[0][0].drifted

    assert (is_drifted(2), is_drifted(10)) == (True, False)


def test_an_unpaired_difference_equals_newcombes():
    from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

    a, b = (
        IntervalEstimate(k / n, proportion_confint(k, n, method="wilson")) for k, n in ((56, 70), (48, 80))
    )
    assert unpaired_difference(a, b).ci == pytest.approx(
        confint_proportions_2indep(56, 70, 48, 80, "newcomb")
    )
