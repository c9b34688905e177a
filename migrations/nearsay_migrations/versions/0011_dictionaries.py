"""Dictionaries, whose words a search never takes for typos."""

from nearsay_migrations import run_script

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    run_script(__file__)
