"""The built-in sample tables. They are scikit-learn's, with the label in the column `target`."""

import numpy as np

from foldwise.domain.core.table import Column, Table

SAMPLE_IDS = ("iris", "wine", "breast_cancer", "digits", "diabetes_progression")


def sample_table(sample_id: str) -> Table:
    # Imported here because it takes a second, and only a new database needs it.
    from sklearn import datasets

    sample = getattr(datasets, f"load_{sample_id.removesuffix('_progression')}")()
    named = [*zip(sample.feature_names, sample.data.T, strict=True), ("target", sample.target)]
    columns = (Column(str(name), "numeric", np.array(values, dtype=np.float64)) for name, values in named)
    return Table(tuple(columns), len(sample.target))
