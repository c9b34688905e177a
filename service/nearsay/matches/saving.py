"""Saves and loads dataclasses of arrays as a job's scratch data. Some of them are then kept with its result."""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from nearsay.errors import NotFoundError
from nearsay.jobs.step import Step, packed_words, unpacked_arrays, unpacked_words
from nearsay.results.reading import ResultInfo
from nearsay.store.transaction import Transaction

T = TypeVar("T")
Arrays = Mapping[str, NDArray[Any]]
# Loads the arrays that were saved under a name. It is `Step.load`, or what `kept` returns.
Source = Callable[[str], Arrays]

# Raise this with any change to the kept arrays, or to the hashes, features or model that give them their meaning. The
# lists are then compared again.
LAYOUT = 1


def save(step: Step, name: str, value: object) -> None:
    step.save(name, **_flat(value, "value"))


def load(source: Source, name: str, kind: type[T]) -> T:
    return cast(T, _built(kind, source(name), "value"))


def kept(tx: Transaction, result: ResultInfo) -> Source:
    def arrays(name: str) -> Arrays:
        statement = "SELECT data FROM result_array WHERE job = %(job)s AND name = %(name)s ORDER BY part"
        return unpacked_arrays(b"".join(tx.column(bytes, statement, job=result.job, name=name)))

    if result.options.get("layout") != LAYOUT:
        raise NotFoundError(
            f"job {result.job} of an earlier version of nearsay kept no model; run `nearsay match` again"
        )
    return arrays


def _flat(value: Any, name: str) -> dict[str, NDArray[Any]]:
    if not is_dataclass(value):
        return {name: packed_words(value) if isinstance(value, list) else np.asarray(value)}
    parts = (_flat(getattr(value, each.name), f"{name}.{each.name}") for each in fields(value))
    return {key: array for part in parts for key, array in part.items()}


def _built(kind: Any, arrays: Arrays, name: str) -> Any:
    if name not in arrays:
        return kind(*(_built(each.type, arrays, f"{name}.{each.name}") for each in fields(kind)))
    if kind == list[str]:
        return unpacked_words(arrays[name])
    return arrays[name] if arrays[name].ndim else arrays[name].item()
