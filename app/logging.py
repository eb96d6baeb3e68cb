"""The log of long-running commands: JSON lines, or plain ones on a terminal."""

import logging
import sys
from collections.abc import Mapping
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from pydantic_core import to_json

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class Lines(logging.Formatter):
    """A mapping given as a record's one argument becomes fields of its line."""

    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, Any] = dict(record.args) if isinstance(record.args, Mapping) else {}
        if current := request_id.get():
            fields["request_id"] = current
        if record.exc_info:
            fields["error"] = self.formatException(record.exc_info)
        time, message = datetime.fromtimestamp(record.created, UTC), record.getMessage()
        if self._for_a_person:
            return " ".join([f"{time:%H:%M:%S}", message, *map(str, fields.values())])
        line = {"time": time, "level": record.levelname.lower(), "message": message, **fields}
        return to_json(line).decode()

    _for_a_person = sys.stderr.isatty()


def configuration(level: str) -> dict[str, Any]:
    """For `logging.config.dictConfig`, which uvicorn calls in each of its processes."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"lines": {"()": f"{__name__}.Lines"}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "lines"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {name: {"level": level.upper()} for name in ("app", "uvicorn")},
    }
