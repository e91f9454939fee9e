"""A fitted model: networks in standard units, and all that is needed to run them on a plant's data.

    y = clip(y_offset + y_scale * parts((u - u_offset) / u_scale), *output_limits)

Each `Part` gives some of the outputs, in order. Most models have one part that gives them all.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from drn.compiled import Array, thread_count
from drn.networks.statespace import StateSpace
from drn.networks.statespace_start import unsaturated
from drn.part import Part, Run, combine, counted
from drn.spikes import without_spikes
from drn.tables import check_inputs, named_columns

_BLOCK = 30_000  # samples simulated at a time, so that the members' outputs stay in the cache


class Candidate(NamedTuple):
    """One structure that the designer tried."""

    structure: str
    error: float | None  # held-out RMSE over the outputs' standard deviation; None if it failed
    fate: str


@dataclass(frozen=True)
class Validation:
    """Free-run RMSE on held-out data, for each output in its own units."""

    rmse: list[float]
    mean_rmse: list[float]  # of the training data's mean
    linear_rmse: list[float]  # of the best linear model
    samples: int  # how many samples were held out
    candidates: list[Candidate] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Model:
    """What `drn.fit` returns. The equations are at the top of this module."""

    parts: tuple[Part, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    u_offset: Array
    u_scale: Array
    y_offset: Array
    y_scale: Array
    input_range: Array  # 2 × inputs: the lowest and the highest value in training
    output_limits: Array  # 2 × outputs: where a sensor saturates; -inf and inf if it does not
    method: str
    validation: Validation
    sample_time: float | None = None

    @property
    def members(self) -> tuple[StateSpace, ...]:
        """The networks of all parts."""
        return tuple(member for part in self.parts for member in part.members)

    @property
    def delays(self) -> tuple[int, ...]:
        """Each input's longest dead time, in samples."""
        return tuple(map(max, zip(*(part.delays for part in self.parts), strict=True)))

    @property
    def weights(self) -> int:
        """The number of weights in all members."""
        return sum(member.weights for member in self.members)

    def parts_and_columns(self) -> Iterator[tuple[Part, slice]]:
        """Each part, and where its outputs stand among the model's."""
        first = 0
        for part in self.parts:
            yield part, slice(first, first + part.outputs)
            first += part.outputs

    def describe(self) -> str:
        """The structure, in one line."""
        weights = counted([self.weights], "weight")
        if len(self.parts) == 1:
            return f"{self.parts[0].describe(self.inputs)}, {weights}"
        each = [
            f"for {', '.join(self.outputs[columns])}: {part.describe(self.inputs)}"
            for part, columns in self.parts_and_columns()
        ]
        return "; ".join([*each, f"{weights} in all"])

    def simulate(self, u: Any, y_init: Any = None) -> Array:
        """Run free, and return samples × outputs with one row for each row of `u`.

        `y_init` holds the measured outputs for the first few rows of `u`. It only sets the start
        state, delay lines included. It may have gaps (NaN), and spikes count as gaps. A DataFrame's
        columns go by name.
        """
        u = self._inputs(u)
        return self._run(u, self._measured(u, y_init))

    def _inputs(self, u: Any) -> Array:
        values = named_columns(u, self.inputs, "u")
        check_inputs([values], self.inputs, self.input_range)
        return values

    def _run(self, u: Array, measured: Array) -> Array:
        """Block after block: on a long record, fresh memory for all costs more than the run."""
        first_inputs, noise = self._standard(u[: len(measured)]), self._noise()
        runs = [
            Run(part, first_inputs, measured[:, columns], noise[columns], min(len(u), _BLOCK))
            for part, columns in self.parts_and_columns()
        ]
        y = np.empty((len(u), len(self.outputs)))
        with ThreadPoolExecutor(thread_count()) as pool:
            each: Any = pool.map if len(u) > _BLOCK else map  # threads cost more than a short run
            for first in range(0, len(u), _BLOCK):
                past, block = min(first, max(self.delays)), y[first : first + _BLOCK]
                v = self._standard(u[first - past : first + _BLOCK])
                begun = [(run.advance(v, past, each), run.part.trim) for run in runs]
                np.concatenate([combine([*out], trim) for out, trim in begun], axis=1, out=block)
                np.clip(self.y_offset + self.y_scale * block, *self.output_limits, out=block)
        return y

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, atomically. `drn.load` reads it back exactly."""
        from drn.storage import save

        save(self, path)

    def linearize(self, u: Any = None, y: Any = None) -> Any:
        """A discrete `scipy.signal.StateSpace` for deviations from an operating point.

        The point is the steady state under constant inputs `u`, by default their training mean.
        Give the outputs `y` too if the inputs do not fix them, as for an integrating plant.
        """
        from drn.analysis import linearize

        return linearize(self, u, y)

    def standard_inputs(self, u: Any) -> Array:
        """The inputs in the parts' units."""
        return self._standard(self._inputs(u))

    def _standard(self, u: Array) -> Array:
        return (u - self.u_offset) / self.u_scale

    def start_states(self, u: Any, y_init: Any = None) -> list[Array]:
        """Each member's likeliest state, if the inputs rested at their first row before."""
        u = self._inputs(u)
        measured, noise = self._measured(u, y_init), self._noise()
        v = self._standard(u[: len(measured)])
        return [
            state
            for part, columns in self.parts_and_columns()
            for state in part.starts(v, measured[:, columns], noise[columns])
        ]

    def _measured(self, u: Array, y_init: Any) -> Array:
        """`y_init` in standard units, with NaN for the values that must not set a start."""
        if y_init is None or np.size(y_init) == 0:
            return np.empty((0, len(self.outputs)))
        if np.ndim(y_init) < 2 and np.size(y_init) == len(self.outputs):
            y_init = np.reshape(np.asarray(y_init), (1, -1))  # a single sample
        y = unsaturated(named_columns(y_init, self.outputs, "y_init"), self.output_limits)
        if len(y) > len(u):
            raise ValueError(f"y_init has {len(y)} rows, but u has only {len(u)}")

        def run(measured: Array) -> Array:
            return (self._run(u[: len(y)], measured) - self.y_offset) / self.y_scale

        return without_spikes((y - self.y_offset) / self.y_scale, self._noise(), run)

    def _noise(self) -> Array:
        return np.maximum(np.array(self.validation.rmse) / self.y_scale, 1e-6)


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote. A damaged or newer file raises a `ValueError`."""
    from drn import storage

    return storage.load(path)
