"""The speed of a batch in a new client process, which may be of this code or of a release."""

import json
import subprocess
import sys
from dataclasses import dataclass

_PROGRAM = """
import json, resource, sys, time
import nearsay
method, index, options, texts, warm_ups = json.load(sys.stdin)
began = time.perf_counter()
with nearsay.Client() as client:
    for _ in range(warm_ups):
        getattr(client, method)(index, texts, **options)
        began = time.perf_counter()
    results = getattr(client, method)(index, texts, **options)
seconds = time.perf_counter() - began
assert len(results) == len(texts)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
if sys.platform == "linux":
    # There, that figure starts from the parent's.
    peak = 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
print(json.dumps([len(texts) / seconds, peak]))
"""


@dataclass(frozen=True)
class Batch:
    rate: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{self.rate:,.0f} a second in {self.peak_bytes / 1e9:.2f} GB"


def timed_batch(
    method: str,
    index: str,
    texts: list[str],
    environment: dict[str, str] | None = None,
    warm_ups: int = 0,
    **options: object,
) -> Batch:
    """Time one of the client's methods from a list of texts to a list of results, connecting included.

    With `warm_ups`, the client has done the same work so many times before.
    """
    given = json.dumps([method, index, options, texts, warm_ups]).encode()
    return Batch(*json.loads(subprocess.check_output([sys.executable, "-c", _PROGRAM], input=given, env=environment)))
