"""What a request says about its intervals."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictInt, model_validator

from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Schema, Seed

DEFAULT_RESAMPLES = 1000


class Confidence(Schema):
    level: Annotated[float, Field(ge=0.5, le=0.9999)] = 0.95
    method: Literal["auto", "bootstrap", "delong"] | None = None
    """`auto` is the interval that suits each metric, `bootstrap` the percentile bootstrap, and `delong` the
    normal interval of a two-class AUC. Default: `bootstrap` if `resamples` is given, else `auto`."""
    resamples: Annotated[StrictInt, Field(ge=10, le=100_000)] | None = None
    """How many bootstrap samples of the rows to draw. Default: 1,000."""
    seed: Seed = 0
    """For the bootstrap. Default: the request's seed."""

    @model_validator(mode="after")
    def _resamples_need_the_bootstrap(self) -> Self:
        if self.resamples is not None and not self.asks_for_bootstrap:
            raise ValueError('resamples is for the method "bootstrap"')
        return self

    @property
    def asks_for_bootstrap(self) -> bool:
        return self.resamples is not None if self.method is None else self.method == "bootstrap"

    @property
    def n_draws(self) -> int:
        return self.resamples or DEFAULT_RESAMPLES

    def check(self, n_rows: int, limits: Limits, *, always_resamples: bool = False) -> None:
        """Refuse a bootstrap that would draw more rows than the limit allows."""
        if always_resamples or self.asks_for_bootstrap:
            drawn = self.n_draws * n_rows
            what = f"ci.resamples asks for {self.n_draws:,} draws of {n_rows:,} rows, {drawn:,} in all"
            limits.check("max_resampled_rows", drawn, what)
