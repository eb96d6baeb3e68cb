"""Settings from the environment."""

import re
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.errors import InvalidInputError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_ignore_empty=True, frozen=True)

    database_url: SecretStr | None = Field(None, alias="DATABASE_URL")
    data_dir: Path = Field(user_data_path("recall", appauthor=False), alias="RECALL_DATA_DIR")
    api_key: SecretStr | None = Field(None, alias="RECALL_API_KEY")
    auto_fit: bool = Field(True, alias="RECALL_AUTO_FIT")
    auto_activate: bool = Field(True, alias="RECALL_AUTO_ACTIVATE")
    refit_events: int = Field(1000, ge=1, alias="RECALL_REFIT_EVENTS")
    key_rate: int = Field(20_000, ge=1, alias="RECALL_KEY_RATE")
    token_rate: int = Field(100, ge=1, alias="RECALL_TOKEN_RATE")
    max_requests: int = Field(1000, ge=1, alias="RECALL_MAX_REQUESTS")
    log_level: Literal["info", "warning"] = Field("info", alias="RECALL_LOG_LEVEL")
    cors_origins: str = Field("", alias="RECALL_CORS_ORIGINS")

    @field_validator("cors_origins")
    @classmethod
    def _are_origins(cls, listed: str) -> str:
        for origin in listed.replace(",", " ").split():
            if not re.fullmatch(r"[a-z][a-z\d+.-]*://[^/*A-Z]+", origin):
                raise ValueError(f"{origin!r} is not an origin such as https://app.example.com")
        return listed

    @property
    def allowed_origins(self) -> list[str]:
        return self.cors_origins.replace(",", " ").split()

    def private_file(self, name: str) -> Path:
        """A path in the data folder, which is made on first use for its owner alone."""
        folder = self.data_dir.expanduser()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder / name

    def resolved_database_url(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        return f"sqlite:///{quote(str(self.private_file('recall.db')))}"


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInputError(
            f"{first['loc'][0]}: {first['msg'].removeprefix('Value error, ')}"
        ) from None
