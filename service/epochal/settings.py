"""Server settings, read from `EPOCHAL_*` variables."""

from functools import lru_cache
from ipaddress import ip_address
from pathlib import Path
from typing import Self

from platformdirs import user_data_path
from pydantic import Field, PositiveInt, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from epochal.errors import Invalid
from epochal.limits import MB, Limits


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="EPOCHAL_", env_ignore_empty=True)

    home: Path = user_data_path("epochal")
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    data_dir: Path | None = None
    lease_seconds: float = Field(30, ge=0.5, le=86_400)
    checkpoint_seconds: float = Field(1, gt=0)
    client_timeout_seconds: float = Field(75, ge=0.5, le=86_400)
    model_cache_bytes: PositiveInt = 1_000 * MB
    api_key: SecretStr | None = None
    predict_key: SecretStr | None = None
    webhook_url: SecretStr | None = None
    webhook_secret: SecretStr | None = None
    session_seconds: int = Field(86_400, ge=1, le=365 * 86_400)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.predict_key and (not self.api_key or self.api_key == self.predict_key):
            raise ValueError("EPOCHAL_PREDICT_KEY needs an EPOCHAL_API_KEY that differs from it")
        broker = self.broker_url and self.broker_url.get_secret_value()
        if broker and not broker.startswith(("redis://", "rediss://")):
            raise ValueError("EPOCHAL_BROKER_URL must start with redis:// or rediss://")
        return self

    @property
    def downloads_dir(self) -> Path:
        return self.home / "data"


def load_settings() -> Settings:
    """Read the environment and make the home. Errors never quote a value: it may be a secret."""
    try:
        settings = Settings()
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except ValidationError as error:
        first = error.errors()[0]
        variable = f"EPOCHAL_{first['loc'][0]}".upper() if first["loc"] else None
        raise Invalid(first["msg"].removeprefix("Value error, "), variable) from None
    except OSError as error:
        raise Invalid(f"cannot make this folder ({error}).", "EPOCHAL_HOME") from None
    return settings


@lru_cache
def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
