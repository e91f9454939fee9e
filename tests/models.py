"""Models built by hand, so that tests know the truth without fitting."""

import numpy as np

from drn.model import Candidate, Model, Validation
from drn.networks.statespace import SHAPES, StateSpace
from drn.part import Part


def network(rng, states, hidden, inputs=2, outputs=2, logistic=False):
    """A random network that is weak enough to be stable, with every matrix in use."""
    sizes = {"n": states, "m": inputs, "p": outputs, "q": hidden}
    arrays = {
        name: rng.normal(0, 0.2 if name in ("A", "K", "Vx") else 0.5, [sizes[a] for a in axes])
        for name, axes in SHAPES.items()
    }
    return StateSpace(**arrays, logistic_output=logistic)


def model_of(*members, trim=0, delays=None, **changes):
    """A model around some networks, in their own units unless `changes` says otherwise."""
    m, p = members[0].inputs, members[0].outputs
    fields = {
        "parts": (Part(members, trim, delays or (0,) * m),),
        "inputs": ("fuel", "damper")[:m],
        "outputs": ("pressure", "level")[:p],
        "u_offset": np.zeros(m),
        "u_scale": np.ones(m),
        "y_offset": np.zeros(p),
        "y_scale": np.ones(p),
        "input_range": np.outer([-5.0, 5.0], np.ones(m)),
        "output_limits": np.outer([-np.inf, np.inf], np.ones(p)),
        "method": "auto",
        "validation": Validation(
            [0.1] * p,
            [1.0] * p,
            [0.2] * p,
            50,
            [Candidate("a", 0.1, "chosen"), Candidate("b", None, "failed")],
        ),
    }
    return Model(**fields | changes)


def kinds():
    """One model of each kind that the format can hold."""
    rng = np.random.default_rng(1)
    scaled = {
        "u_offset": np.array([0.3, -1.0]),
        "u_scale": np.array([0.7, 2.0]),
        "y_offset": np.array([100.0, -3.0]),
        "y_scale": np.array([5.0, 0.1]),
        "sample_time": 0.5,
    }
    return {
        "linear": model_of(network(rng, 3, 0), **scaled),
        "static": model_of(network(rng, 0, 3), **scaled),
        "gain": model_of(network(rng, 0, 0)),
        "logistic": model_of(network(rng, 2, 4, logistic=True), **scaled),
        "team": model_of(
            *(network(rng, n, q) for n, q in [(2, 3), (3, 0), (1, 2), (2, 2)]),
            trim=1,
            delays=(3, 0),
            output_limits=np.array([[-np.inf, -3.1], [104.0, np.inf]]),
            **scaled,
        ),
        "parts": model_of(
            network(rng, 0, 0),
            parts=(
                Part(tuple(network(rng, n, 2, outputs=1) for n in (1, 3, 2)), 1, (0, 2)),
                Part((network(rng, 2, 0, outputs=1),), 0, (5, 1)),
            ),
            output_limits=np.array([[-np.inf, -3.1], [104.0, np.inf]]),
            **scaled,
        ),
    }


KINDS = kinds()
INPUTS = np.random.default_rng(2).normal(size=(200, 2))
