"""JAX's side of the kernel tasks. Each task gives a call to time, and the arrays to compare."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, random

from workflow.speed.clock import best, serve, timed
from workflow.speed.peers.jax_networks import Style, mean_square, state_space
from workflow.speed.peers.jax_osbp import osbp

Task = tuple[Callable[[], Any], Any]


def _gradient(style: Style, kind: str, gains: Array, data: Any) -> Any:
    return jax.value_and_grad(lambda w: mean_square(style, kind, w, gains, data) / 2)


def gradient(style: Style, kind: str, w: Array, gains: Array, data: Any) -> Task:
    """The error and its gradient."""
    compiled = jax.jit(lambda w, gains, data: _gradient(style, kind, gains, data)(w))
    return partial(compiled, w, gains, data), compiled(w, gains, data)


def training(style: Style, kind: str, w: Array, gains: Array, data: Any, how: Any) -> Task:
    """OSBP. Rounding grows over a long run, so the two sides are compared after a short one."""
    compiled = jax.jit(
        lambda w, data, n: osbp(_gradient(style, kind, gains, data), w, n, how["precision"])
    )
    return partial(compiled, w, data, how["iterations"]), compiled(w, data, how["compared"])


def generation(style: Style, parents: Any, children: Any, data: Any, how: Any) -> Task:
    """Mutate, evaluate and select IO-DRNs, with a mask for the units that each one has.

    The random streams differ from ours, so the sides are compared on our children.
    """

    def select(parents: Any, born: Any) -> Any:
        errors = jax.vmap(
            lambda w, gains, units: mean_square(style, "iodrn", w, gains, data | {"units": units})
        )(*born)
        everyone = jax.tree.map(lambda *both: jnp.concatenate(both), parents, (*born, errors))
        order = jnp.argsort(everyone[3])[: len(parents[3])]
        return errors, *(part[order] for part in everyone)

    def mutate(parents: Any, key: Array) -> Any:
        keys, count = random.split(key, 5), len(children[0])
        rows = random.randint(keys[0], count, 0, len(parents[0]))
        w, gains, units = (part[rows] for part in parents[:3])
        tune, add, drop = random.uniform(keys[1], (3, count, 1)) < how["probability"]
        gains += tune * how["gain_step"] * random.normal(keys[2], gains.shape)
        new = add * jax.nn.one_hot(units.argmin(axis=1), units.shape[1])
        luck = units * random.uniform(keys[3], units.shape)
        gone = drop * jax.nn.one_hot(luck.argmax(axis=1), units.shape[1])
        # A new unit takes the random weights that wait behind the mask.
        w += how["step"] * random.normal(keys[4], w.shape)
        return w, gains.clip(0, 0.99), units + new - gone

    # Under one jit, XLA moves the mutation into the scan and repeats it at every sample.
    mutated, selected, key = jax.jit(mutate), jax.jit(select), random.key(0)
    errors, _, gains, _, kept = selected(parents, children)
    mutated(parents, key)
    return lambda: selected(parents, mutated(parents, key)), (errors, gains, kept)


def free_run(style: Style, members: Any, model: Any, u: Array) -> Task:
    """A fitted model. Its members are padded to one size, and share one scan through `vmap`."""
    trim, delays = int(model["trim"]), [int(delay) for delay in model["delays"]]

    def stacked(*arrays: Array) -> Array:
        shapes = np.array([each.shape for each in arrays])
        spare = shapes.max(axis=0) - shapes
        pairs = zip(arrays, spare, strict=True)
        return jnp.array([np.pad(each, [(0, n) for n in more]) for each, more in pairs])

    def simulate(members: Any, u: Array) -> Array:
        late = [jnp.pad(u[:, j], (d, 0), "edge")[: len(u)] for j, d in enumerate(delays)]
        v = (jnp.column_stack(late) - model["u_offset"]) / model["u_scale"]
        runs = list(jax.vmap(lambda net: state_space(style, net, v))(members))
        for sweep in range(len(runs) if trim else 0):  # sorts far faster than jnp.sort does
            for i in range(sweep % 2, len(runs) - 1, 2):
                runs[i : i + 2] = jnp.minimum(*runs[i : i + 2]), jnp.maximum(*runs[i : i + 2])
        y = sum(runs[trim : len(runs) - trim]) / (len(runs) - 2 * trim)
        return jnp.clip(model["y_offset"] + model["y_scale"] * y, *model["output_limits"])

    compiled, members = jax.jit(simulate), jax.tree.map(stacked, *members)
    return partial(compiled, members, u), [compiled(members, u)]


def answer(question: dict[str, Any]) -> dict[str, Any]:
    """Time one task in each of the styles, and give the fastest with its results."""
    task = {each.__name__: each for each in (gradient, training, generation, free_run)}
    given = {
        name: value if isinstance(value, str) else jax.device_put(value)
        for name, value in question["given"].items()
    }
    tried: list[dict[str, Any]] = []
    for style in (Style(*each) for each in question["styles"]):
        call, results = task[question["task"]](style, **given)  # type: ignore[operator]
        results = jax.device_get(results)

        def finish(call: Any = call) -> None:
            jax.block_until_ready(call())

        seconds = timed(finish)[0]
        if seconds < 1:  # a longer call gains nothing from repeats
            seconds = best(finish, repeats=2)
        tried.append({"seconds": seconds, "style": tuple(style), "results": results})
    fastest = min(tried, key=lambda each: each["seconds"])
    return fastest | {"tried": {each["style"]: each["seconds"] for each in tried}}


if __name__ == "__main__":
    # By default XLA makes one kernel only of the tiniest loops, and is several times slower here.
    whole_loops = f"xla_cpu_small_while_loop_byte_threshold={10**9}"
    os.environ["XLA_FLAGS"] = f"--xla_backend_extra_options={whole_loops}"
    jax.config.update("jax_enable_x64", True)
    serve(answer)
