"""The functions that steps run, each under a name that is stored with its steps.

A function can be renamed or moved freely. Its registered name and its arguments' names are stored data, which only
a migration may change.
"""

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Concatenate, Generic, ParamSpec

from pydantic import BaseModel, JsonValue, create_model

from nearsay.errors import UnavailableError
from nearsay.jobs.step import Call, Step

P = ParamSpec("P")


class StepFunction(Generic[P]):
    """A step's function. Calling this, without the `step` argument, makes a `Call` for `Step.then`; `now` runs it."""

    def __init__(self, name: str, function: Callable[Concatenate[Step, P], None]) -> None:
        self.name = name
        self.now = function
        signature = inspect.signature(function)
        self._signature = signature.replace(parameters=[*signature.parameters.values()][1:])

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Call:
        given = self._model.model_validate(self._signature.bind(*args, **kwargs).arguments)
        return Call(self.name, given.model_dump(mode="json"))

    def run(self, step: Step, stored: Mapping[str, JsonValue]) -> None:
        function: Callable[..., None] = self.now
        function(step, **dict(self._model.model_validate(stored)))

    @cached_property
    def _model(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            name: (given.annotation, ... if given.default is given.empty else given.default)
            for name, given in self._signature.parameters.items()
        }
        return create_model(self.name, **fields)


_REGISTERED: dict[str, StepFunction[...]] = {}


def step_named(name: str) -> Callable[[Callable[Concatenate[Step, P], None]], StepFunction[P]]:
    """Register a step's function under `name`. A job's status shows the part after the last dot."""

    def register(function: Callable[Concatenate[Step, P], None]) -> StepFunction[P]:
        if name in _REGISTERED:
            raise ValueError(f"two steps are named {name}")
        made: StepFunction[P] = StepFunction(name, function)
        _REGISTERED[name] = made
        return made

    return register


def find_step(name: str) -> StepFunction[...]:
    if name not in _REGISTERED:
        raise UnavailableError(f"this worker has no step {name!r}; run the same version of nearsay on every worker")
    return _REGISTERED[name]
