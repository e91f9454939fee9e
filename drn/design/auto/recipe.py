"""A candidate's structure, and what follows from it: which weights train, the prior, the cost."""

from dataclasses import replace
from enum import Enum
from typing import NamedTuple

import numpy as np

from drn.compiled import Array
from drn.design.auto.arx import transformed
from drn.design.auto.data import Data
from drn.networks.statespace import StateSpace

MOST_WEIGHTS = 2999  # in a whole model


class Place(Enum):
    """Where the hidden units sit: a description, and the matrices that stay zero."""

    ALL = "throughout", ()
    STATE = "in the state equation", ("Vy",)
    LOOP = "from state to state", ("Wu", "Vy")
    INPUT = "at the input", ("Wx",)
    OUTPUT = "at the output", ("Vx",)

    def __init__(self, description: str, zeros: tuple[str, ...]) -> None:
        self.description, self.zeros = description, zeros


class Source(Enum):
    """Where a network's dynamics start from, and how a recipe names that."""

    ARX = ""
    SMOOTH = "smooth response"  # a `smooth_model`
    MODAL = "fitted modes"  # a `modal_model`


class Recipe(NamedTuple):
    """What the designer chooses."""

    order: int  # states, integrators aside
    delays: tuple[int, ...]
    direct: bool = True  # whether D trains
    integrators: tuple[int, ...] = ()  # the outputs that get an exact integrator, as last states
    coloured: bool = False  # whether errors are whitened for training
    hidden: int = 0
    place: Place = Place.ALL
    decay: float = 0.1  # the precision of the prior, for weights of typical size 1
    gentle: bool = False  # whether hidden units bend slowly; see `weight_sizes`
    focused: bool = False  # whether the prior follows the units' directions; see `Prior.focused`
    source: Source = Source.ARX
    stride: int = 1  # an ARX start is regressed on the means of so many samples
    curved: bool = False  # whether hidden units, at the output, also read the integrators
    unused: tuple[int, ...] = ()  # inputs that nothing reads

    def __str__(self) -> str:
        parts = [f"order {self.order}"]
        if self.hidden:
            parts += [
                f"{self.hidden} {'gentle ' * self.gentle}hidden units {self.place.description}",
                f"decay {self.decay:.2g}",
            ]
        else:
            parts.insert(0, "linear")
        notes = {
            self.source.value: self.regressed,
            f"from means of {self.stride} samples": self.stride > 1,
            "focused": self.focused,
            "integrating": self.integrators,
            "curved": self.curved,
            f"delays {'/'.join(map(str, self.delays))}": any(self.delays),
            f"without input {'/'.join(str(j + 1) for j in self.unused)}": self.unused,
            "no direct term": not self.direct,
            "coloured noise": self.coloured,
        }
        return ", ".join(parts + [note for note, applies in notes.items() if applies])

    def weights(self, outputs: int) -> int:
        """An upper bound on the number of weights."""
        n = self.order + len(self.integrators)
        signals = self.order + len(self.delays) - len(self.unused) + 1
        fixed = (2 + self.curved * self.hidden) * len(self.integrators)
        return self.hidden * signals + (n + outputs) * (signals + self.hidden) + fixed

    @property
    def regressed(self) -> bool:
        """Whether its dynamics come from regression alone. Only offsets and starts then train."""
        return self.source is not Source.ARX

    def seen(self) -> int:
        """How many of the states the hidden units read."""
        return 0 if "Wx" in self.place.zeros else self.order + self.curved * len(self.integrators)

    def used(self) -> Array:
        """Which inputs are read."""
        return ~np.isin(np.arange(len(self.delays)), self.unused)

    def cost(self, samples: float, outputs: int, runs: int = 1) -> float:
        """The work of one training iteration, in about seconds on one core, or less if pooled."""
        trained = outputs if self.source is Source.MODAL else self.weights(outputs)
        n, size = self.order + len(self.integrators), trained + self.order + 4
        each = 200 + size * (
            1 + outputs + 0.1 * (n + 1) * (n + outputs + 2) + 0.022 * outputs * size
        )
        return 1e-9 * (4.5e5 + 1e5 * runs + samples * each + 0.05 * (size + n * runs) ** 3)

    def cost_per_sample(self, outputs: int) -> float:
        """What each sample adds to it."""
        return self.cost(1, outputs) - self.cost(0, outputs)

    def cost_on(self, data: Data) -> float:
        """The same, on given data."""
        return self.cost(len(data.y), data.y.shape[1], len(data.runs))


def with_integrators(network: StateSpace, outputs: tuple[int, ...]) -> StateSpace:
    """Turn a linear model of some outputs' increments into one of the outputs themselves."""
    net, count = network, len(outputs)
    summed = np.eye(net.outputs)[list(outputs)]
    A = np.block([[net.A, np.zeros((net.states, count))], [summed @ net.C, np.eye(count)]])
    B, C = np.vstack([net.B, summed @ net.D]), np.hstack([net.C, summed.T])
    return StateSpace.of(len(A), net.inputs, net.outputs, 0, A=A, B=B, C=C, D=net.D)


def reading(network: StateSpace, inputs: Array) -> StateSpace:
    """The network as it runs if all but the marked inputs stay at their mean."""
    return replace(network, **{name: getattr(network, name) * inputs for name in ("B", "D", "Wu")})


def deepened(network: StateSpace, at: int, rng: np.random.Generator) -> StateSpace:
    """Insert a state: a lag of a random mix of the signals. Nothing reads it until trained."""
    net, pole = network, rng.uniform(0.0, 0.8)
    grown = {name: np.insert(getattr(net, name), at, 0.0, axis=0) for name in ("K", "bx", "x0")}
    for name in ("A", "B", "Vx"):
        old = getattr(net, name)
        grown[name] = np.insert(old, at, rng.normal(size=old.shape[1]), axis=0)
    grown["A"][at, at:] = 0.0  # it does not read the integrators
    for name in ("A", "C", "Wx"):
        grown[name] = np.insert(grown.get(name, getattr(net, name)), at, 0.0, axis=1)
    grown["A"][at, at] = pole
    return replace(net, **grown)


def widened(network: StateSpace, recipe: Recipe, rng: np.random.Generator) -> StateSpace:
    """Add random hidden units up to the recipe's number. They have no effect until trained."""
    net, new = network, recipe.hidden - network.hidden
    seen = np.arange(net.states) < recipe.seen()
    seen = np.r_[seen, recipe.used() & ("Wu" not in recipe.place.zeros)]
    size = 0.4 if recipe.gentle else 0.8
    incoming = rng.normal(size=(new, len(seen))) * seen * size / np.sqrt(max(seen.sum(), 1))
    return replace(
        net,
        Wx=np.vstack([net.Wx, incoming[:, : net.states]]),
        Wu=np.vstack([net.Wu, incoming[:, net.states :]]),
        bh=np.r_[net.bh, rng.uniform(-1.0, 1.0, new)],
        Vx=np.pad(net.Vx, ((0, 0), (0, new))) * (not recipe.curved),  # `deepened` fills a row
        Vy=np.pad(net.Vy, ((0, 0), (0, new))),
    )


def standardised(
    network: StateSpace, starts: Array, data: Data, order: int
) -> tuple[StateSpace, Array, Array]:
    """The same network with uncorrelated states of mean 0 and variance 1, and its start states.

    The states are turned so that their steps from sample to sample are uncorrelated too, which
    parts the slow from the fast. The size of those steps comes third. Integrators stay as they are.
    """
    paths = [network.trajectory(data.u[run], x) for run, x in zip(data.runs, starts, strict=True)]
    x, steps = np.vstack(paths), np.vstack([np.diff(path, axis=0) for path in paths])
    centre, back = np.zeros(network.states), np.eye(network.states)
    centre[:order] = x[:, :order].mean(axis=0)
    x = (x - centre)[:, :order]
    variances, axes = np.linalg.eigh(x.T @ x / len(x))
    spread = np.sqrt(np.maximum(variances, 1e-8 * variances.max(initial=0.0) + 1e-12))
    white = steps[:, :order] @ axes / spread
    back[:order, :order] = axes * spread @ np.linalg.eigh(white.T @ white)[1]
    forth = np.linalg.inv(back)
    sizes = np.clip(np.sqrt(np.mean((steps @ forth.T) ** 2, axis=0)), 1 / data.longest, 1.0)
    return transformed(network, forth, back, centre), (starts - centre) @ forth.T, sizes


def weight_sizes(network: StateSpace, recipe: Recipe, steps: Array, data: Data) -> StateSpace:
    """A typical size for each weight, or zero if it is not trained.

    Weights into a state are as large as that state's steps, so that the prior means the same at
    any sampling rate. Nothing reads an integrator but its own output, or a constant input.
    Gentle units have small weights in and large weights out, and so extrapolate like polynomials.
    """
    n, m, p, q = network.states, network.inputs, network.outputs, network.hidden
    if recipe.regressed:
        return StateSpace.of(n, m, p, q, by=np.ones(p))
    x, u, h = np.arange(n) < recipe.order, data.u.any(axis=0) & recipe.used(), np.ones(q)
    y, by = np.ones(p), ~np.isin(np.arange(p), recipe.integrators)
    into, out = (0.3 * h, 3 * h) if recipe.gentle else (h, h)
    links: dict[str, tuple] = {
        **{"A": (steps, x), "B": (steps, u), "Vx": (steps, out)},
        **{"C": (y, x), "D": (y, u & recipe.direct), "Vy": (y, out)},
        **{"Wx": (into, np.arange(n) < recipe.seen()), "Wu": (into, u)},
    }
    sizes = {
        name: np.outer(*link) for name, link in links.items() if name not in recipe.place.zeros
    }
    return StateSpace.of(n, m, p, q, **sizes, bx=steps, by=by, bh=2 * h)
