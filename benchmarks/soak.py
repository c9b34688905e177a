"""Every fault of tests/rig.py against every kind of job, again and again at random moments."""

import itertools
import random
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

from harness import bare_parser, row, sized

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from rig import Rig
from rig_faults import FAULTS
from rig_jobs import JOBS


def main() -> None:
    parser = bare_parser(__doc__)
    parser.add_argument(
        "--faults", type=int, default=sized(len(JOBS) * len(FAULTS), 2), help="how many faults to inject"
    )
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    pairings = list(itertools.product(JOBS, FAULTS))
    # Every pairing of a job and a fault comes once before any comes again.
    cases = list(itertools.islice(itertools.cycle(rng.sample(pairings, len(pairings))), arguments.faults))
    survived: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder))
        try:
            for number, case in enumerate(cases, 1):
                print(number, *case, file=sys.stderr, flush=True)
                try:
                    rig.survive(*case, rng)
                    survived[case] += 1
                except Exception:
                    traceback.print_exc()
        finally:
            rig.close()
    for case, failures in (Counter(cases) - survived).items():
        row(*case, f"{failures} not survived")
    print(f"{survived.total()} of {len(cases)} survived, over {len(JOBS)} kinds of job and {len(FAULTS)} faults")
    sys.exit(survived.total() < len(cases))


if __name__ == "__main__":
    main()
