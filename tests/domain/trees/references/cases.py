"""The tables on which Weka and rpart are compared: the built-in samples, and made-up ones in tables.csv."""

import json
from functools import cache
from pathlib import Path

import pandas as pd

from foldwise.ingest.samples import sample_table

FOLDER = Path(__file__).parent
CATEGORIES = ["colour", "size", "town", "owner"]
COMPLETE = [*CATEGORIES, "age", "income", "visits"]
WITH_GAPS = ["colour_gaps", "size", "town_gaps", "owner", "age_gaps", "income_gaps", "visits"]

# Each case of tables.csv names its features, its target and its weights.
MADE_UP = {
    "categories": (CATEGORIES, "three_classes", None),
    "mixed": (COMPLETE, "three_classes", None),
    "missing": (WITH_GAPS, "two_classes", None),
    "missing_three_classes": (WITH_GAPS, "three_classes", None),
    "counts": (COMPLETE, "two_classes", "count"),
    "weights": (WITH_GAPS, "three_classes", "weight"),
    "amount": (COMPLETE, "amount", None),
    "amount_missing_weights": (WITH_GAPS, "amount", "weight"),
}
REGRESSION = ["diabetes_progression", "amount", "amount_missing_weights"]
CLASSIFICATION = [
    "iris",
    "wine",
    "breast_cancer",
    "digits",
    *(one for one in MADE_UP if one not in REGRESSION),
]


@cache
def frame_of(case):
    """Return the case's features, then its weights as `w` if it has any, and its target as `y`."""
    if case not in MADE_UP:
        columns = {column.name: column.values for column in sample_table(case).columns}
        return pd.DataFrame(columns).rename(columns={"target": "y"})
    features, target, weight = MADE_UP[case]
    table = pd.read_csv(FOLDER / "tables.csv")
    return table[features].assign(**{"w": table[weight]} if weight else {}, y=table[target])


@cache
def answers_of(program):
    return json.loads((FOLDER / f"{program}.json").read_text())
