"""Indexes that find near centroids through cells, with no graph."""

from nearsay_migrations import run_script

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    run_script(__file__)
