"""Our side of the tasks that JAX also does: gradients, an ES generation, OSBP and a free run."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from drn.design.esbp import ESBP
from drn.design.fit import fit
from drn.design.training import Run, Scaled, Training
from drn.evolution.es import Genomes
from drn.networks.recurrent import GAINS, Architecture, Network, samples
from drn.networks.recurrent_kernels import Samples
from drn.networks.statespace import SHAPES
from drn.optimisers.driver import Rules, solve
from drn.optimisers.gradient import OptimalStep
from drn.records.record import Split
from workflow.lib.job import Row, load_split
from workflow.speed.clock import best
from workflow.speed.sides import agree, ask


class Task(NamedTuple):
    """Our call and its results, and what the function `name` in `peers.jax_tasks` is given."""

    title: str
    size: str
    call: Callable[[], Any]
    results: Any
    name: str
    given: Row


def _plain(data: Samples, hidden: int) -> Row:
    t, counts = data.targets[:, : data.p], data.counts[:, : data.p]
    return {"u": data.feed[:, : data.r], "t": t, "counts": counts, "units": np.ones(hidden)}


def _given(network: Network, data: Samples) -> Row:
    arrays = {"w": network.weights, "gains": network.gains, "data": _plain(data, network.hidden)}
    return {"kind": network.architecture.kind, **arrays}


def gradient(kind: str, r: int, q: int, p: int, n: int, rng: np.random.Generator) -> Task:
    """The error and gradient of a random network on random data."""
    shape, data = Architecture(kind, r, p), samples([rng.random((n, r))], [rng.random((n, p))])
    weights = rng.uniform(-1, 1, shape.size(q)) / np.sqrt(q)
    network = Network(shape, q, np.full(len(GAINS[kind]), 0.3), weights)
    problem = network.error(data)
    return Task(
        f"Error and gradient of {'IO-DRN' if kind == 'iodrn' else 'HDRN'}",
        f"{r}×{q}×{p} on {n:,} samples",
        lambda: problem.gradient(weights),
        problem.gradient(weights),
        "gradient",
        _given(network, data),
    )


def generation(plant: Split, rng: np.random.Generator) -> Task:
    """The first generation of ESBP: mutate, evaluate and select."""
    data, es = Scaled.of(plant.train, plant.window).data, ESBP().es
    shape = Architecture("iodrn", data.r, data.p)
    run = Run(shape, data, Training(), rng)
    now = next(ESBP().generations(run))
    most = int(now.parents.hidden.max()) + 1

    def advance() -> tuple:
        born = es.mutate(now, shape, run.training.most_hidden, rng)
        errors = run.errors(born.weights, born.hidden, born.gains)
        return born, errors, es.select(now, born, errors)

    def masked(genomes: Genomes) -> tuple:
        rows = rng.uniform(-1, 1, (len(genomes.hidden), shape.size(most)))
        for row, w, q in zip(rows, genomes.weights, genomes.hidden, strict=True):
            units, thresholds = shape.split(w, q)
            row[: units.size], row[-shape.outputs :] = units.ravel(), thresholds
        return rows, genomes.gains, 1.0 * (np.arange(most) < genomes.hidden[:, None])

    born, errors, after = advance()
    how = {"step": es.step * now.step_share(), "gain_step": es.gain_step}
    given: Row = {"parents": (*masked(now.parents), now.errors), "children": masked(born)}
    given |= {"data": _plain(data, most), "how": how | {"probability": now.probability()}}
    size = f"{es.offspring} IO-DRNs of up to {most} units on {len(data.feed):,} samples"
    results = (errors, after.parents.gains, after.errors)
    return Task("One ES generation", size, advance, results, "generation", given)


def training(plant: Split, seed: int, compared: int = 10) -> Task:
    """A whole `drn.fit` by ESBP. A first call, watched, shows what OSBP does within it."""
    u, y = plant.train[0]

    def call() -> None:
        fit(u, y, method="esbp", seed=seed)

    with patch.object(Run, "train", autospec=True, side_effect=Run.train) as watched:
        call()
    run, network = watched.call_args.args
    short = solve(network.error(run.data), network.weights, "osbp", Rules(compared))
    how = {"iterations": run.iterations, "compared": compared, **OptimalStep()._asdict()}
    layers = f"{run.data.r}×{network.hidden}×{run.data.p}"
    size = f"{run.iterations:,} iterations of IO-DRN {layers} on {len(run.data.feed):,} samples"
    given = _given(network, run.data) | {"how": how}
    return Task("OSBP through drn.fit", size, call, (short.x, short.f), "training", given)


def free_run(plant: Split, length: int, seed: int) -> Task:
    """The default model of a plant, over its training inputs again and again."""
    model = fit(*plant.train[0], seed=seed)
    u = np.resize(plant.train[0].u, (length, len(model.inputs)))
    shared = ("delays", "u_offset", "u_scale", "y_offset", "y_scale", "output_limits")
    (part,) = model.parts
    given: Row = {"model": {name: getattr(model, name) for name in shared}, "u": u}
    given["model"]["trim"] = part.trim
    given["members"] = [{name: getattr(net, name) for name in SHAPES} for net in model.members]
    size = f"{length:,} samples; {model.describe()}"
    return Task("Free run", size, lambda: model.simulate(u), [model.simulate(u)], "free_run", given)


def tasks(job: Any) -> Iterator[Task]:
    """Every task, warmed up."""
    how, seed = job.params.settings, job.params.seed
    rng, furnace = np.random.default_rng(seed), load_split(job.input.furnace)
    for r, q, p, n in how["networks"]:
        yield from (gradient(kind, r, q, p, n, rng) for kind in ("iodrn", "hdrn"))
    yield generation(furnace, rng)
    yield training(furnace, seed)
    yield free_run(load_split(job.input.tanks), how["free_run"], seed)


def measure(job: Any) -> Iterator[Row]:
    """Time each task on both sides."""
    how = job.params.settings
    for task in tasks(job):
        question = {"task": task.name, "given": task.given, "styles": how["jax_styles"][task.name]}
        seconds = best(task.call, repeats=2)
        peer, _ = ask("peers.jax_tasks", question, how["packages"]["jax"])
        print(task.title, task.size, peer["tried"])
        unroll, hoist, fuse = peer["style"]
        notes = [f"unroll {unroll}", *["input terms outside the scan"] * hoist, *["fused"] * fuse]
        yield {
            "task": task.title,
            "size": task.size,
            "peer": "JAX",
            "gap": agree(task.title, task.results, peer["results"]),
            "ours_seconds": seconds,
            "peer_seconds": peer["seconds"],
            "note": f"JAX is fastest with: {', '.join(notes)}.",
        }
