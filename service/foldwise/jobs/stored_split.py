"""A stored split, as a fit or a search uses it."""

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.resampling.fold import Folds
from foldwise.domain.resampling.plans import PLANS, Plan
from foldwise.storage.repository import Repository


def load_split(repository: Repository, split_id: str, dataset_id: str) -> tuple[Plan, Folds]:
    record, blob = repository.split(split_id)
    if record["dataset_id"] != dataset_id:
        raise InvalidInput(
            f"The split {quoted(split_id)} is of the dataset {quoted(record['dataset_id'])}, "
            f"not of {quoted(dataset_id)}."
        )
    return PLANS.validate_python(record["plan"]), Folds.from_bytes(blob)
