"""The designers of Shi et al. by name, and their networks in state-space form."""

from collections.abc import Callable
from typing import Any

import numpy as np

from drn.compiled import Array
from drn.design.esbp import ESBP
from drn.design.gabp import GABP
from drn.design.separate import Grid, RandomStart
from drn.design.training import RangeScaling, Run, Scaled, Training
from drn.networks.recurrent import Architecture, Network
from drn.networks.statespace import StateSpace
from drn.records.record import Record

DESIGNERS: dict[str, Any] = {"gabp": GABP, "esbp": ESBP, "random": RandomStart, "grid": Grid}
MOST_SAMPLES = 100_000


def as_state_space(network: Network, inputs: RangeScaling) -> StateSpace:
    """The same network, for unscaled inputs, with its contexts as states.

    A logistic unit f(a) is (1 + tanh(a / 2)) / 2, which halves the weights on both its sides.
    """
    shape, q = network.architecture, network.hidden
    r, p, (nc, nz) = shape.inputs, shape.outputs, shape.widths(q)
    units, b = shape.split(network.weights, q)
    wc, wu, threshold, wuc, w3 = np.split(units, np.cumsum([nc, r, 1, nz - r - 1]), axis=1)
    slope, shift = 1 / inputs.scale, -inputs.offset / inputs.scale
    layers = {
        "Wx": np.hstack([wc, wuc]) / 2,
        "Wu": wu * slope / 2,
        "bh": (shape.form.bias * threshold[:, 0] + wu @ shift) / 2,
        "Vy": w3.T / 2,
        "by": shape.form.bias * b + w3.sum(axis=0) / 2,
    }
    if shape.kind == "hdrn":
        contexts = {"A": network.gains[0] * np.eye(q), "Vx": np.eye(q) / 2, "bx": np.full(q, 0.5)}
    else:
        contexts = {
            "A": np.diag(np.repeat(network.gains, [p, r])),
            "K": np.eye(p + r, p),
            "B": np.vstack([np.zeros((p, r)), np.diag(slope)]),
            "bx": np.concatenate([np.zeros(p), shift]),
        }
    return StateSpace.of(len(contexts["A"]), r, p, q, logistic_output=True, **layers, **contexts)


def design_state_space(
    us: list[Array],
    ys: list[Array],
    method: str,
    network: str,
    seed: int,
    effort: float,
    report: Callable[[float, str], None],
) -> tuple[StateSpace, Array, Array]:
    """Design a network for `drn.fit`, with the paper's settings and goal, on a budget of work.

    Returns the network, and the offset and scale that turn its outputs into the units of `ys`.
    Of longer data it uses the last `MOST_SAMPLES`, shared between the recordings.
    """
    share = min(1.0, MOST_SAMPLES / sum(map(len, us)))
    records = [
        Record(u, y).rows(-int(np.ceil(share * len(u))), None) for u, y in zip(us, ys, strict=True)
    ]
    scaled = Scaled.of(records, window=min(20, max(map(len, us)) // 10))
    evaluations = effort * np.clip(1e8 / len(scaled.data.feed), 2e3, 1e5)
    training = Training(cap=10**9, budget=1e3 + float(evaluations))
    shape = Architecture(network, us[0].shape[1], ys[0].shape[1])
    run = Run(shape, scaled.data, training, np.random.default_rng(seed), report)
    DESIGNERS[method]().design(run)
    return as_state_space(run.outcome()[1], scaled.u), scaled.y.offset, scaled.y.scale
