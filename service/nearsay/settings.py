"""The NEARSAY_* environment variables.

This uses a dataclass rather than pydantic-settings, whose import would take a third of a search command's time.
"""

import os
from dataclasses import dataclass
from pathlib import Path

from nearsay.errors import InputError


@dataclass(frozen=True)
class Settings:
    database_url: str | None
    broker_url: str | None
    home: Path
    embedded_allowed: bool
    lease_seconds: float

    @classmethod
    def from_environment(cls) -> "Settings":
        embedded = variable("EMBEDDED") or "auto"
        if embedded.lower() not in ("auto", "never"):
            raise InputError(f"NEARSAY_EMBEDDED is {embedded!r}; set it to auto or never")
        return cls(
            database_url=variable("DATABASE_URL"),
            broker_url=variable("BROKER_URL"),
            home=Path(variable("HOME") or _default_home()).expanduser().absolute(),
            embedded_allowed=embedded.lower() == "auto",
            lease_seconds=positive_number("LEASE_SECONDS", 30),
        )


def variable(name: str) -> str | None:
    """NEARSAY_<name>, where an empty value counts as unset."""
    return os.environ.get(f"NEARSAY_{name}", "").strip() or None


def positive_number(name: str, default: float) -> float:
    value = variable(name) or str(default)
    if not value.replace(".", "", 1).isdecimal() or float(value) == 0:
        raise InputError(f"NEARSAY_{name} is {value!r}; set it to a number above 0")
    return float(value)


def _default_home() -> Path:
    # Postgres refuses to run as root, and the user it runs as instead cannot enter root's home.
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        return Path("/var/lib/nearsay")
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "nearsay"
