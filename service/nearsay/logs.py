"""The logs of long-running processes: one JSON object a line, with no passwords or tokens."""

import json
import logging
import re
from collections.abc import Iterable
from datetime import UTC, datetime

_FIELDS = ("job", "kind", "step", "attempt", "method", "path", "status", "seconds")
_SECRET = re.compile(r"(://[^/:@\s]*:)[^\s]*(?=@)|((?:password|token|key)=|bearer )[^\s&\"']+", re.IGNORECASE)
# A caller chooses the method and the path, and must not be able to fill the disk with them.
_MAX_FIELD_CHARACTERS = 200


class JsonFormatter(logging.Formatter):
    """Masks anything that looks like a credential, and every occurrence of the given `secrets`."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        super().__init__()
        self._secrets = sorted(secrets, key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": self._scrubbed(record.getMessage()),
        }
        for field in _FIELDS:
            if (value := getattr(record, field, None)) is not None:
                entry[field] = self._scrubbed(value, _MAX_FIELD_CHARACTERS) if isinstance(value, str) else value
        if record.exc_info:
            entry["traceback"] = self._scrubbed(self.formatException(record.exc_info))
        return json.dumps(entry, default=str)

    def _scrubbed(self, text: str, longest: int | None = None) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return scrubbed(text[:longest])


def scrubbed(text: str) -> str:
    """Mask anything that looks like a credential."""
    return _SECRET.sub(r"\1\2***", text)


def log_as_json(secrets: Iterable[str] = ()) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter(secrets))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logger = logging.getLogger("nearsay")
    logger.handlers.clear()
    logger.setLevel(logging.INFO)
