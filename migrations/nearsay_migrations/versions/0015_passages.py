"""Indexes that cut their texts into passages."""

from nearsay_migrations import run_script

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    run_script(__file__)
