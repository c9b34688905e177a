"""Surviving a fork. The child has only the forking thread, so a lock that another thread held is never released."""

import os
import sys
import threading
from collections.abc import Callable
from functools import cached_property
from typing import Protocol
from weakref import WeakSet

# Windows cannot fork, so there nearsay is only a client.
CAN_FORK = hasattr(os, "register_at_fork")


class HasLocks(Protocol):
    def after_fork(self) -> None:
        """Make new locks, and forget whatever the old ones may have left half changed."""


_LIVING: WeakSet[HasLocks] = WeakSet()


def renew_after_fork(owner: HasLocks) -> None:
    _LIVING.add(owner)


def run_after_fork(action: Callable[[], object]) -> None:
    if CAN_FORK:
        os.register_at_fork(after_in_child=action)


def hold_during_forks(lock: "threading.Lock") -> None:
    if CAN_FORK:
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


def _in_child() -> None:
    for owner in list(_LIVING):
        owner.after_fork()
    if sys.version_info < (3, 12):
        # Before 3.12, each cached_property has one lock for all instances, held while a value is computed.
        modules = [module for name, module in sys.modules.copy().items() if name.startswith("nearsay.")]
        classes = {value for module in modules for value in vars(module).values() if isinstance(value, type)}
        for attribute in (value for each in classes for value in vars(each).values()):
            if isinstance(attribute, cached_property):
                vars(attribute)["lock"] = threading.RLock()


run_after_fork(_in_child)
