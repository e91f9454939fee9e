"""OSBP in JAX: the logic of `drn.optimisers.linesearch`, with `where` in the place of `if`."""

from typing import Any

import jax.numpy as jnp
from jax import Array, lax, tree


def _either(condition: Array, one: Any, other: Any) -> Any:
    return tree.map(lambda a, b: jnp.where(condition, a, b), one, other)


def _cubic_minimum(a: Array, b: Array) -> Array:
    d1 = a[2] + b[2] - 3 * (a[1] - b[1]) / (a[0] - b[0])
    d2 = jnp.sign(b[0] - a[0]) * jnp.sqrt(d1 * d1 - a[2] * b[2])
    return b[0] - (b[0] - a[0]) * (b[2] + d2 - d1) / (b[2] - a[2] + 2 * d2)


def _search(gradient: Any, here: tuple, guess: Array, precision: float) -> tuple[tuple, Array]:
    """The lowest (x, f, g) down the gradient, and the step to it."""
    x, f, g = here
    slope = -g @ g

    def probe(state: tuple) -> tuple:
        _, count, step, best, low, other, enclosed, width = state
        trial = (x - step * g, *gradient(x - step * g))
        sample = jnp.array([step, trial[1], -trial[2] @ g])
        lower = jnp.isfinite(sample.sum()) & (sample[1] <= low[1])
        passed = sample[2] * (step - low[0]) > 0
        other, enclosed = _either(
            lower, _either(passed | ~enclosed, (low, passed), (other, enclosed)), (sample, True)
        )
        best, low = _either(lower, (trial, sample), (best, low))
        step, span = _cubic_minimum(low, other), other[0] - low[0]
        tiny = (abs(span) <= 1e-10 * low[0]) | (abs(span * slope) <= jnp.finfo(float).eps * abs(f))
        done = (lower & (abs(sample[2]) <= -precision * slope)) | (enclosed & tiny)
        longer = jnp.where(step > low[0], jnp.minimum(step, 10 * low[0]), 4 * low[0])
        share = (step - low[0]) / span
        trusted = (share > 0) & (share < 1) & (abs(span) <= 0.9 * width)
        share = jnp.where(trusted, jnp.maximum(share, 1e-6), jnp.where(low[0] > 0, 0.5, 0.1))
        step, width = _either(enclosed, (low[0] + share * span, abs(span)), (longer, width))
        return done, count + 1, step, best, low, other, enclosed, width

    start, step = jnp.array([0.0, f, slope]), jnp.where(guess > 0, guess, (-slope) ** -0.5)
    first = (False, 0, step, here, start, start, False, jnp.inf)
    last = lax.while_loop(lambda state: ~state[0] & (state[1] < 60), probe, first)
    return last[3], last[4][0]


def osbp(gradient: Any, x: Array, iterations: Array, precision: float) -> tuple[Array, Array]:
    """The weights and the error after so many iterations."""

    def iterate(_: Array, state: tuple) -> tuple:
        here, before_last, last = state
        there, step = _search(gradient, here, before_last, precision)
        return there, last, step

    return lax.fori_loop(0, iterations, iterate, ((x, *gradient(x)), 0.0, 0.0))[0][:2]
