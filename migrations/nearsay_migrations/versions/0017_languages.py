"""How a space composes words, and which of its words say little."""

from nearsay_migrations import run_script

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    run_script(__file__)
