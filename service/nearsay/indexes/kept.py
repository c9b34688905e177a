"""Arrays of an index that never change, of which a process keeps those that it used last."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray

K = TypeVar("K", bound=Hashable)

KEPT_BYTES = 256 * 2**20
_BYTES_PER_KEY = 200


class Kept(Generic[K]):
    def __init__(self) -> None:
        self._arrays: OrderedDict[K, NDArray[Any]] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def of(self, keys: Sequence[K], read: Callable[[list[K]], Sequence[NDArray[Any]]]) -> list[NDArray[Any]]:
        """`read` gives the arrays of the keys that are not kept."""
        with self._lock:
            found = {key: self._arrays[key] for key in keys if key in self._arrays}
            for key in found:
                self._arrays.move_to_end(key)
        if missing := [key for key in keys if key not in found]:
            new = dict(zip(missing, read(missing), strict=True))
            self._keep(new)
            found |= new
        return [found[key] for key in keys]

    def _keep(self, new: dict[K, NDArray[Any]]) -> None:
        with self._lock:
            for key, array in new.items():
                if self._arrays.setdefault(key, array) is array:
                    self._bytes += array.nbytes + _BYTES_PER_KEY
            while self._bytes > KEPT_BYTES:
                self._bytes -= self._arrays.popitem(last=False)[1].nbytes + _BYTES_PER_KEY
