"""Each release has a file of its own, so that two test workers can share them."""

from upgrade.stored_data import *  # noqa: F403

RELEASE = 1
