"""Indexes of e-mails' messages, and what `classify` learns of labels and tags."""

from nearsay_migrations import run_script

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    run_script(__file__)
