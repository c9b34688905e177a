"""Verdicts, and the probability of a match."""

from nearsay_migrations import run_script

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    run_script(__file__)
