"""Folds, stored compactly. The row numbers of a fold are listed only when they are asked for."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.core.archive import from_archive, to_archive
from foldwise.domain.core.arrays import Codes, Flags, Rows
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.limits import Limits

Counts: TypeAlias = NDArray[np.int64]


class Fold(NamedTuple):
    train: Rows
    test: Rows


class FoldDesign(NamedTuple):
    """How a plan's folds depend on each other, as the corrected resampled t-test needs to know."""

    overlap: float
    """The number of test rows for each distinct training row."""
    passes: int
    """How many times the folds partition the same rows. A further pass brings no new data."""
    least_share: float = 0
    """A floor under the 1/k of the variance, since repeated hold-outs test no more rows than there are."""


@dataclass(frozen=True, eq=False)
class Folds(Sequence[Fold]):
    """The names of a subclass's fields are the keys of its stored form, so they must not change."""

    @abstractmethod
    def _fold(self, number: int) -> Fold: ...

    def __getitem__(self, number: int) -> Fold:  # type: ignore[override]
        return self._fold(range(len(self))[number])

    def sizes(self) -> Counts:
        """Count the rows of each training and test part, in an array of shape (folds, 2)."""
        return np.array([[len(part) for part in fold] for fold in self])

    def class_counts(self, classes: Codes, n_classes: int) -> Counts:
        """Count each class in each part, in shape (folds, 2, classes). `classes` spans the whole table."""
        return np.array([[np.bincount(classes[part], minlength=n_classes) for part in fold] for fold in self])

    def to_bytes(self) -> bytes:
        """The rows themselves are stored, so that no later scikit-learn can change a stored split."""
        layout = next(name for name, kind in _LAYOUTS.items() if kind is type(self))
        return to_archive({"layout": layout}, {name: np.asarray(value) for name, value in vars(self).items()})

    @staticmethod
    def from_bytes(stored: bytes) -> "Folds":
        header, arrays = from_archive(stored)
        fields = {name: array if array.ndim else array.item() for name, array in arrays.items()}
        return _LAYOUTS[header["layout"]](**fields)


@dataclass(frozen=True, eq=False)
class Partitions(Folds):
    """In each repeat, every fold tests some rows and trains on all the others."""

    rows: Rows
    tested_in: Codes
    """The fold that tests each row, or `k` if none does, in shape (repeats, rows)."""
    k: int

    def __len__(self) -> int:
        return len(self.tested_in) * self.k

    def _fold(self, number: int) -> Fold:
        tested = self.tested_in[number // self.k] == number % self.k
        return Fold(self.rows.compress(~tested), self.rows.compress(tested))

    def sizes(self) -> Counts:
        return self._count(np.zeros_like(self.rows), 1)[:, :, 0]

    def class_counts(self, classes: Codes, n_classes: int) -> Counts:
        return self._count(classes[self.rows], n_classes)

    def _count(self, classes: Codes, n_classes: int) -> Counts:
        """Count in one pass for each repeat. Listing every fold would be quadratic for leave-one-out."""
        cells = self.k * n_classes
        by_repeat = [np.bincount(fold * n_classes + classes, minlength=cells) for fold in self.tested_in]
        test = np.concatenate([counts[:cells] for counts in by_repeat]).reshape(-1, n_classes)
        return np.stack([np.bincount(classes, minlength=n_classes) - test, test], axis=1)


@dataclass(frozen=True, eq=False)
class Slices(Folds):
    """Every fold trains on the start of an ordering of the rows and tests on a later stretch."""

    orders: Rows
    """The orderings, in shape (folds, rows), or (1, rows) if the folds share one."""
    bounds: Counts
    """For each fold: the end of its training part, and the start and the end of its test part."""

    def __len__(self) -> int:
        return len(self.bounds)

    def _fold(self, number: int) -> Fold:
        order = self.orders[number % len(self.orders)]
        train_end, test_start, test_end = self.bounds[number]
        return Fold(order[:train_end], order[test_start:test_end])


@dataclass(frozen=True, eq=False)
class Draws(Folds):
    """Bootstrap samples, drawn again when needed: NumPy promises never to change RandomState's stream."""

    rows: Rows
    repeats: int
    seed: int

    def __len__(self) -> int:
        return self.repeats

    def _fold(self, number: int) -> Fold:
        drawn, out_of_bag = self._draw(number, len(self.rows))
        return Fold(self.rows[drawn], self.rows[out_of_bag])

    def _draw(self, number: int, size: int) -> tuple[Counts, Flags]:
        # The first sample is that of scikit-learn's `resample`. Every other has its own random stream.
        random = np.random.RandomState([self.seed, number] if number else self.seed)
        while True:
            drawn = random.randint(size, size=size)
            out_of_bag = np.ones(size, dtype=np.bool_)
            out_of_bag[drawn] = False
            if out_of_bag.any():
                return drawn, out_of_bag


@dataclass(frozen=True, eq=False)
class GroupDraws(Draws):
    """Bootstrap samples of whole groups."""

    groups: Codes

    def _fold(self, number: int) -> Fold:
        drawn, out_of_bag = self._draw(number, int(self.groups.max()) + 1)
        copies = np.bincount(drawn, minlength=len(out_of_bag))
        return Fold(np.repeat(self.rows, copies[self.groups]), self.rows[out_of_bag[self.groups]])


_LAYOUTS: dict[str, type[Folds]] = {
    "partitions": Partitions,
    "slices": Slices,
    "draws": Draws,
    "group_draws": GroupDraws,
}


@dataclass(frozen=True, eq=False)
class _RepeatedRows(Folds):
    folds: Folds
    copies: Counts
    """How many times each row of the table is listed in a part that holds it."""

    def __len__(self) -> int:
        return len(self.folds)

    def _fold(self, number: int) -> Fold:
        return Fold(*(np.repeat(part, self.copies[part]) for part in self.folds[number]))


def over_rows(folds: Folds, rows: Rows, n_rows: int) -> Folds:
    """Return the same folds, with each row as often as it occurs in `rows`: never, once or more."""
    copies = np.bincount(rows, minlength=n_rows)
    if (copies == 1).all():
        return folds
    present = folds.class_counts((copies > 0).astype(np.int32), 2)[:, :, 1]
    if not present.all():
        number, part = np.argwhere(present == 0)[0]
        raise InvalidInput(
            f"Fold {number} of the split has no {Fold._fields[part]} row left once the rows that lack a "
            "target or are dropped are left out: make the split with this target."
        )
    return _RepeatedRows(folds, copies)


def check_listing(n_folds: int, n_rows: int, limits: Limits) -> None:
    """Refuse folds whose row numbers would take too long to list."""
    listed = n_folds * n_rows
    limits.check("max_resampled_rows", listed, f"{n_folds:,} folds of {n_rows:,} rows are {listed:,} rows")
