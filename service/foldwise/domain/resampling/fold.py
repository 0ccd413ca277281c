"""One division of the rows."""

from typing import NamedTuple

from foldwise.domain.arrays import Rows


class Fold(NamedTuple):
    train: Rows
    test: Rows
