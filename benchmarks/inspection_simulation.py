"""Do prediction intervals cover, and are weak slices real? `python -m benchmarks.inspection_simulation`

Each run draws a table, runs a job on it in process, and calls the functions behind `interval` and /slices.
"""

import sys

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.populations import ADULT, PRICES, PUPILS, WAGES
from foldwise.domain.inspection.conformal import ConformalIntervals
from foldwise.domain.inspection.held_out_rows import independent_units
from foldwise.domain.inspection.slices import members
from foldwise.domain.inspection.weak_slices import find_weak_slices
from tests.domain.evaluation.searching import outcome_of, study_of
from tests.tables import table_of

LEVEL = 0.9
LINEAR = {"algorithm": "linear_regression"}
BOOSTED = {"algorithm": "lightgbm", "split": {"k": 5}}
INTERVAL_CELLS = [
    (PRICES, 500, "cart", {}),
    (PRICES, 5_000, "cart", {}),
    (PRICES, 40_000, "cart", {}),
    (PRICES, 5_000, "linear_regression", LINEAR),
    (PRICES, 5_000, "lightgbm", BOOSTED),
    (PRICES, 5_000, "lightgbm, log_target", BOOSTED | {"preprocess": {"log_target": True}}),
    (WAGES, 2_000, "linear_regression", LINEAR),
    (PUPILS, 2_000, "cart", {}),
]


def coverage(population, n_rows, fields, seed):
    """On all unseen rows, then on their lowest and highest fifth by prediction and by true value."""
    seen, unseen = population.draw(n_rows, np.random.default_rng(seed))
    study = study_of(seen, population.target, seed=seed, **population.fields | fields)
    outcome = outcome_of(study)
    units = independent_units(outcome.out_of_fold, seen)
    conformal = ConformalIntervals.fit(outcome.out_of_fold, study.task.features, units)
    predictions = outcome.model.predict(unseen)
    predicted = predictions.values[predictions.index[0], 0]
    low, high = conformal.around(predicted, unseen, LEVEL).T
    y = unseen.column(population.target).values
    is_covered = (low <= y) & (y <= high)
    fifths = [np.array_split(np.argsort(values, kind="stable"), 5) for values in (predicted, y)]
    parts = [slice(None), *(fifth[end] for fifth in fifths for end in (0, -1))]
    widths = [(high - low)[part].mean() for part in parts[1:3]]
    return [*(is_covered[part].mean() for part in parts), widths[1] / widths[0]]


def normal_columns(random, n_rows):
    cells = {f"x{number}": random.normal(size=n_rows) for number in range(6)}
    return cells | {"kind": random.choice(list("abcde"), n_rows)}


def coin_flips(random, n_rows):
    return normal_columns(random, n_rows) | {"y": random.choice(["no", "yes"], n_rows)}


def rare_flips(random, n_rows):
    return normal_columns(random, n_rows) | {"y": random.choice(["no", "yes"], n_rows, p=[0.93, 0.07])}


def skewed_noise(random, n_rows):
    return normal_columns(random, n_rows) | {"y": random.lognormal(size=n_rows)}


def even_errors(random, n_rows):
    cells = normal_columns(random, n_rows)
    return cells | {"y": cells["x0"] + 0.5 * cells["x1"] + random.normal(size=n_rows)}


def proportional_errors(random, n_rows):
    cells = normal_columns(random, n_rows)
    return cells | {"y": np.exp(cells["x0"] + 0.3 * random.normal(size=n_rows))}


def noisy_subjects(random, n_rows):
    """Ten rows a subject, which share their features and most of their target."""
    subject = np.arange(n_rows) // 10
    cells = {name: values[subject] for name, values in skewed_noise(random, n_rows // 10).items()}
    return cells | {"subject": subject, "y": cells["y"] + 0.1 * random.normal(size=n_rows)}


def drifting_noise(random, n_rows):
    """The features and the size of the errors wander over time, each on its own."""

    def wandering():
        return np.convolve(random.normal(size=n_rows + 19), np.ones(20) / np.sqrt(20), "valid")

    cells = {f"x{number}": wandering() for number in range(6)}
    return cells | {"y": np.exp(0.7 * wandering()) * random.normal(size=n_rows)}


def shuffled_adult(random, n_rows):
    table, _ = ADULT.draw(n_rows, random)
    cells = {column.name: [column.label(value) for value in column.values] for column in table.columns}
    income = cells.pop("income")
    return cells | {"y": random.permutation(income)}


def is_planted(cells):
    """About an eighth of the rows."""
    return (cells["x2"] > 0.5) & np.isin(cells["kind"], ["a", "b"])


def planted_errors(random, n_rows):
    cells = normal_columns(random, n_rows)
    noise = random.normal(size=n_rows) * np.where(is_planted(cells), 3, 1)
    return cells | {"y": cells["x0"] + 0.5 * cells["x1"] + noise}


def planted_flips(random, n_rows):
    cells = normal_columns(random, n_rows)
    is_flipped = random.random(n_rows) < np.where(is_planted(cells), 0.4, 0.05)
    return cells | {"y": np.where((cells["x0"] > 0) ^ is_flipped, "yes", "no")}


NOISE_CELLS = [
    ("coin flips", coin_flips, 1_000, {}),
    ("coin flips, 5 x 3 folds", coin_flips, 300, {"split": {"k": 5, "repeats": 3}}),
    ("7% positives", rare_flips, 2_000, {}),
    ("adult with shuffled labels", shuffled_adult, 1_000, {}),
    ("skewed noise", skewed_noise, 1_000, {}),
    ("a signal with even errors, linear", even_errors, 2_000, LINEAR),
    (
        "errors in proportion to the target, linear on the log",
        proportional_errors,
        2_000,
        LINEAR | {"preprocess": {"log_target": True}},
    ),
    ("noise by subject, grouped", noisy_subjects, 1_000, {"split": {"group_by": "subject"}}),
    ("drifting noise in time order", drifting_noise, 2_000, LINEAR | {"split": {"method": "time_series"}}),
]
PLANTED_CELLS = [
    ("errors 3 times as large, cart", planted_errors, 2_000, {}),
    ("errors 3 times as large, linear", planted_errors, 1_000, LINEAR),
    ("40% of labels flipped against 5%, cart", planted_flips, 2_000, {}),
]


def weak_slices(draw, n_rows, fields, seed):
    """Return the table's cells, and which of its rows each weak slice holds."""
    cells = draw(np.random.default_rng(seed), n_rows)
    table = table_of(cells)
    study = study_of(table, seed=seed, **fields)
    record = outcome_of(study).out_of_fold
    search = find_weak_slices(record, table, study.request.features, study.metrics[0])
    return cells, [members(weak.filters, np.arange(n_rows)) for weak in search.slices]


def finds_the_planted_slice(cells, slices):
    """The slices and the planted rows must share over half of their union."""
    found = np.any(slices, axis=0)
    return np.sum(found & is_planted(cells)) > np.sum(found | is_planted(cells)) / 2


def print_coverage(n_runs):
    print("| table | rows | model | all | low, high fifth by prediction | by true value | width ratio |")
    for population, n_rows, name, fields in INTERVAL_CELLS:
        # A draw of many rows varies little, so it needs few runs.
        seeds = range(max(3, n_runs * 500 // n_rows))
        *shares, ratio = np.mean([coverage(population, n_rows, fields, seed) for seed in seeds], axis=0)
        covered = "{:.1%} | {:.1%}, {:.1%} | {:.1%}, {:.1%}".format(*shares)
        print(f"| {population.name} | {n_rows:,} | {name} | {covered} | {ratio:.1f} |", flush=True)


def print_slices(n_runs):
    print("| table | rows | a slice is reported |")
    for name, draw, n_rows, fields in NOISE_CELLS:
        share = np.mean([bool(weak_slices(draw, n_rows, fields, seed)[1]) for seed in range(n_runs)])
        print(f"| {name} | {n_rows:,} | {share:.1%} |", flush=True)
    print("\n| planted | rows | a slice is reported | it is the planted one |")
    for name, draw, n_rows, fields in PLANTED_CELLS:
        runs = [weak_slices(draw, n_rows, fields, seed) for seed in range(n_runs)]
        reported = np.mean([bool(slices) for _, slices in runs])
        found = np.mean([finds_the_planted_slice(*run) for run in runs])
        print(f"| {name} | {n_rows:,} | {reported:.1%} | {found:.1%} |", flush=True)


def main(n_runs=100):
    with threadpool_limits(1):
        print_coverage(n_runs)
        print()
        print_slices(n_runs)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
