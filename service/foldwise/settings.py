"""Each field is the environment variable FOLDWISE_<NAME>."""

from typing import Annotated, Literal

from joblib import cpu_count
from platformdirs import user_data_path
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from foldwise.domain.core.limits import Limits
from foldwise.memory import usable_memory

MB = 2**20


def memory_defaults(memory_mb: int) -> dict[str, int]:
    """The settings whose defaults follow the memory of the machine or the container."""
    return {
        "max_job_memory_mb": min(8_192, memory_mb // 2),
        "cache_mb": min(1_024, memory_mb // 16),
        # Two for each core, so that one long request leaves room for others, but at most one for each GB.
        "max_heavy_requests": max(2, min(2 * cpu_count(), memory_mb // 1_024)),
    }


_BY_MEMORY = memory_defaults(usable_memory() // MB)


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(
        env_prefix="FOLDWISE_", env_ignore_empty=True, hide_input_in_errors=True
    )

    database_url: str = Field(f"sqlite:///{user_data_path('foldwise') / 'foldwise.db'}", repr=False)
    # joblib, unlike os.cpu_count, heeds a container's share of the cores.
    workers: NonNegativeInt = Field(default_factory=cpu_count)
    max_heavy_requests: PositiveInt = _BY_MEMORY["max_heavy_requests"]
    max_job_memory_mb: PositiveFloat = _BY_MEMORY["max_job_memory_mb"]
    dask_scheduler: str | None = None
    api_keys: Annotated[tuple[SecretStr, ...], NoDecode] = ()
    read_keys: Annotated[tuple[SecretStr, ...], NoDecode] = ()
    root_path: Annotated[str, Field(pattern=r"^(/[A-Za-z0-9._~-]+)*$")] = ""
    cache_mb: PositiveFloat = _BY_MEMORY["cache_mb"]
    lease_seconds: PositiveFloat = 15
    checkpoint_seconds: PositiveFloat = 10
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("api_keys", "read_keys", mode="before")
    @classmethod
    def _split_at_commas(cls, keys: object) -> object:
        return [key.strip() for key in keys.split(",") if key.strip()] if isinstance(keys, str) else keys

    @field_validator("root_path", mode="before")
    @classmethod
    def _drop_trailing_slash(cls, path: str) -> str:
        return path.rstrip("/")

    @property
    def has_keys(self) -> bool:
        return bool(self.api_keys or self.read_keys)

    @property
    def job_cores(self) -> int:
        """The most cores that a job may get. Where others run it, a large machine or cluster is assumed."""
        return 256 if self.dask_scheduler or not self.workers else self.workers

    @property
    def threads(self) -> int:
        return max(self.workers, 1)
