"""Our networks, written in JAX. Each has several spellings, of which the fastest counts."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.nn import sigmoid


class Style(NamedTuple):
    """One way to spell a recurrence."""

    unroll: int
    hoist: bool  # the input terms are computed before the scan
    fuse: bool  # products are sums of elementwise terms, which XLA fuses with their neighbours

    def times(self, matrix: Array, vector: Array) -> Array:
        """The product of a matrix and a vector."""
        return (matrix * vector).sum(axis=-1) if self.fuse else matrix @ vector


def mean_square(style: Style, kind: str, w: Array, gains: Array, data: dict[str, Array]) -> Array:
    """The mean squared free-run error of HDRN or IO-DRN, with the weights in drn's order."""
    u, (r, p), iodrn = data["u"], (data["u"].shape[1], data["t"].shape[1]), kind == "iodrn"
    units, b = w[:-p].reshape(data["units"].shape[0], -1), w[-p:]
    nc = p if iodrn else len(units)
    wc, wz, w3 = units[:, :nc], units[:, nc:-p], units[:, -p:].T * data["units"]
    z = jnp.column_stack([u, jnp.ones(len(u))])
    if iodrn:
        contexts = lax.scan(lambda c, now: (now + gains[1] * c, c), jnp.zeros(r), u)[1]
        z = jnp.column_stack([z, contexts])

    def step(c: Array, fed: Array) -> tuple[Array, Array]:
        x = sigmoid(style.times(wc, c) + (fed if style.hoist else style.times(wz, fed)))
        signal = sigmoid(style.times(w3, x) + b) if iodrn else x
        return signal + gains[0] * c, signal

    _, signals = lax.scan(step, jnp.zeros(nc), z @ wz.T if style.hoist else z, unroll=style.unroll)
    y = signals if iodrn else sigmoid(signals @ w3.T + b)
    return (data["counts"] * (y - data["t"]) ** 2).sum() / data["counts"].sum()


def state_space(style: Style, net: dict[str, Array], v: Array) -> Array:
    """The outputs of one member of a model that `drn.fit` designs."""
    n, q = len(net["x0"]), len(net["bh"])
    by_state, by_input = (
        jnp.vstack([net[name] for name in names]) for names in (("Wx", "A", "C"), ("Wu", "B", "D"))
    )
    by_unit = jnp.vstack([net["Vx"], net["Vy"]])
    bias = jnp.concatenate([net["bh"], net["bx"], net["by"]])

    def step(x: Array, fed: Array) -> tuple[Array, Array]:
        sums = style.times(by_state, x) + (
            fed if style.hoist else style.times(by_input, fed) + bias
        )
        onward = sums[q:] + style.times(by_unit, jnp.tanh(sums[:q]))
        return onward[:n], onward[n:]

    feed = v @ by_input.T + bias if style.hoist else v
    return lax.scan(step, net["x0"], feed, unroll=style.unroll)[1]
