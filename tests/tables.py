"""Tables for domain tests, built without the product's own reader."""

import numpy as np
import pandas as pd

from foldwise.domain.core.table import Column, Table
from tests.shared_files import shared_file


def column_of(name, cells):
    series = pd.Series(cells).infer_objects()
    if pd.api.types.is_numeric_dtype(series) and not pd.api.types.is_bool_dtype(series):
        return Column(name, "numeric", series.to_numpy(dtype=np.float64, copy=True))
    codes, categories = pd.factorize(series, sort=True)
    return Column(name, "categorical", np.where(codes < 0, np.nan, codes), tuple(categories.tolist()))


def table_of(cells_by_name):
    columns = tuple(column_of(name, cells) for name, cells in cells_by_name.items())
    return Table(columns, len(columns[0].values))


def shared_frame(name):
    path = shared_file(f"data/{name}.csv")
    return pd.read_csv(path, keep_default_na=False, na_values=["", "NA", "?"], float_precision="round_trip")


def shared_table(name):
    return table_of(shared_frame(name))
