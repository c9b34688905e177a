import random

import pytest

from nearsay.jobs.kinds import KINDS
from rig import Rig
from rig_faults import FAULTS
from rig_jobs import JOBS

# Each kind of job meets one fault here, and the harshest pairings are added. The soak runs them all.
CASES = [(kind, list(FAULTS)[n % len(FAULTS)]) for n, kind in enumerate(JOBS)]
CASES += [
    ("index", "cancel"),
    ("index", "open_dump"),
    ("import", "kill_postgres"),
    ("sync", "held_locks"),
    ("fit", "cancel"),
    ("refresh of cells", "freeze_past_the_lease"),
]


@pytest.fixture(scope="module")
def rig(tmp_path_factory, new_home):
    made = Rig(tmp_path_factory.mktemp("rig"), new_home())
    yield made
    made.close()


@pytest.mark.parametrize(("kind", "fault"), CASES)
def test_a_job_ends_as_if_undisturbed(rig, kind, fault):
    rig.survive(kind, fault, random.Random(f"{kind} {fault}"))


@pytest.mark.parametrize(
    ("step", "fault"),
    [("choose_centres", "kill_child"), ("place_words", "cancel"), ("store_cells", "freeze_past_the_lease")],
)
def test_cells_are_built_as_if_undisturbed(rig, step, fault):
    rig.survive("cells", fault, random.Random(0), f"index.{step}")


def test_the_rig_runs_every_kind_of_job(rig):
    assert {row["kind"] for row in rig.live.sql("SELECT kind FROM nearsay.jobs")} == set(KINDS)
