"""A start for networks where no linear model shows the dynamics, as for the heat of a current."""

from dataclasses import replace

import numpy as np

from drn.design.auto.arx import arx, balanced, bridged, longest_lag, truncated
from drn.design.auto.data import Data
from drn.design.auto.recipe import Recipe, widened
from drn.networks.statespace import StateSpace


def hammerstein_start(recipe: Recipe, data: Data, rng: np.random.Generator) -> StateSpace:
    """Random hidden units at the input, and an ARX model that takes them for further inputs."""
    m = data.u.shape[1]
    units = widened(StateSpace.of(0, m, data.y.shape[1], 0), recipe, rng)
    h = np.tanh(data.u @ units.Wu.T + units.bh)
    mean = h.mean(axis=0)
    wide = data._replace(u=np.hstack([data.u, h - mean]), y=bridged(data))
    linear = truncated(balanced(arx(wide, longest_lag(wide)), wide), recipe.order, wide)
    (B, Vx), (D, Vy) = np.hsplit(linear.B, [m]), np.hsplit(linear.D, [m])
    Wx = np.zeros((recipe.hidden, recipe.order))
    return replace(
        linear,
        B=B,
        D=D,
        Vx=Vx,
        Vy=Vy,
        bx=-Vx @ mean,
        by=-Vy @ mean,
        Wx=Wx,
        Wu=units.Wu,
        bh=units.bh,
    )
