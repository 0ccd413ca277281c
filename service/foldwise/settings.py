"""Each field is the environment variable FOLDWISE_<NAME>."""

from typing import Annotated, Literal

from joblib import cpu_count
from platformdirs import user_data_path
from pydantic import Field, NonNegativeInt, PositiveFloat, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from foldwise.domain.core.limits import Limits

MB = 2**20


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(
        env_prefix="FOLDWISE_", env_ignore_empty=True, hide_input_in_errors=True
    )

    database_url: str = Field(f"sqlite:///{user_data_path('foldwise') / 'foldwise.db'}", repr=False)
    # joblib, unlike os.cpu_count, heeds a container's share of the cores.
    workers: NonNegativeInt = Field(default_factory=cpu_count)
    dask_scheduler: str | None = None
    api_keys: Annotated[tuple[SecretStr, ...], NoDecode] = ()
    cache_mb: PositiveFloat = 1_024
    lease_seconds: PositiveFloat = 15
    checkpoint_seconds: PositiveFloat = 10
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("api_keys", mode="before")
    @classmethod
    def _split_at_commas(cls, keys: object) -> object:
        return [key.strip() for key in keys.split(",") if key.strip()] if isinstance(keys, str) else keys

    @property
    def threads(self) -> int:
        return max(self.workers, 1)
