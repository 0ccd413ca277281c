"""How much one request may ask for. Each field is the setting FOLDWISE_<NAME>."""

from pydantic import BaseModel, PositiveFloat, PositiveInt

from foldwise.domain.core.errors import LimitExceeded
from foldwise.domain.core.workload import SMALL_CELLS, require_worker

# Past these amounts, work is within its limit but too heavy for the server's own process.
_HEAVY_AMOUNTS = {
    "max_upload_mb": 4,
    "max_columns": 1_000,
    "max_classes": 200,
    "max_encoded_cells": 4 * SMALL_CELLS,
    "max_fits": 20_000,
    "max_resampled_rows": 10_000_000,
}


class Limits(BaseModel):
    max_upload_mb: PositiveFloat = 512
    max_json_mb: PositiveFloat = 64
    max_json_depth: PositiveInt = 32
    max_columns: PositiveInt = 10_000
    max_classes: PositiveInt = 1_000
    max_encoded_cells: PositiveInt = 250_000_000
    max_fits: PositiveInt = 200_000
    max_resampled_rows: PositiveInt = 1_000_000_000
    max_queued_jobs: PositiveInt = 1_000
    max_queued_requests: PositiveInt = 100
    max_job_seconds: PositiveFloat = 3_600
    max_job_memory_mb: PositiveFloat = 8_192

    def check(self, limit: str, amount: float, what: str, error: type[LimitExceeded] = LimitExceeded) -> None:
        """`what` describes the amount: "The table has 12,000 columns"."""
        allowed = getattr(self, limit)
        if amount > allowed:
            raise error(f"{what}, past the limit of {allowed:,.12g} (FOLDWISE_{limit.upper()}).")
        if amount > _HEAVY_AMOUNTS.get(limit, allowed):
            require_worker()
