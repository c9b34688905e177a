"""Seals that outlive their corpus, and the corpora that spaces, runs and jobs were made from."""

from nearsay_migrations import run_script

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    run_script(__file__)
