"""One store for the results of duplicates, match, topics and classify."""

from nearsay_migrations import run_script

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    run_script(__file__)
