"""Design networks for a plant, and score them on its test record."""

import time
import zlib
from itertools import product

import numpy as np

from drn.design.papers import DESIGNERS
from drn.design.training import Run, Scaled, Training
from drn.evolution.es import EvolutionStrategy
from drn.evolution.ga import GeneticAlgorithm
from drn.networks.recurrent import GAINS, Architecture
from drn.records.record import rmse
from workflow.lib.job import Row, load_rows, load_split, save_rows, seeds, start

job = start()
how, master = job.params.settings, int(job.wildcards.master)
split, (pilot,) = load_split(job.input.records), load_rows(job.input.goal)
scaled, test = Scaled.of(split.train, split.window), next(iter(split.tests.values()))
goal = (pilot["goal"] if how["goal"] is None else how["goal"]) * how["goal_factor"]
parts: dict[str, Row] = {
    "gabp": {"ga": GeneticAlgorithm(**how["ga"])},
    "esbp": {"es": EvolutionStrategy(**how["es"])},
}


def design(kind: str, algorithm: str, optimiser: str, seed: int) -> Row:
    """One run. Both networks, and all optimisers, get the same random numbers."""
    training = Training(
        **{
            key: how[key]
            for key in ("cap", "budget", "through_time", "start_hidden", "most_hidden")
        },
        goal=goal,
        optimiser=optimiser,
        options=how["options"].get(optimiser, {}),
        compiled=job.params.compiled,
    )
    shape = Architecture(kind, scaled.data.r, scaled.data.p, how["thresholds"])
    rng = np.random.default_rng([master, zlib.crc32(algorithm.encode()), seed])
    run, began = Run(shape, scaled.data, training, rng), time.perf_counter()
    DESIGNERS[algorithm](**how[algorithm], **parts.get(algorithm, {})).design(run)
    seconds, (error, network) = time.perf_counter() - began, run.outcome()
    simulated, history = scaled.simulate(network, test.u), np.concatenate(run.history)
    kept = np.unique(np.geomspace(1, len(history), 200).round().astype(int)) - 1
    history[:, 1] = np.fmin.accumulate(history[:, 1])
    return {
        **{"paper": "shi", "variant": job.wildcards.variant, "master": master, **pilot},
        **{"plant": job.wildcards.plant, "network": kind, "algorithm": algorithm, "seed": seed},
        **{"optimiser": optimiser, "goal": goal, "converged": error <= goal, "seconds": seconds},
        **{"evolution_iterations": run.generations, "gradient_iterations": run.iterations},
        **{"iterations": run.generations + run.iterations, "evaluations": run.work},
        **{"hidden": network.hidden, **dict(zip(GAINS[kind], network.gains, strict=True))},
        "weights": len(network.weights)
        - (not how["thresholds"]) * (network.hidden + shape.outputs),
        "train_error": error,
        "test_error": rmse(scaled.y.apply(simulated), scaled.y.apply(test.y), split.window),
        "test_rmse": rmse(simulated, test.y, split.window),
        "history": history[kept].round(6),  # work, lowest error so far, hidden units, gains
        "simulated": simulated[:2000] if seed == 0 and job.wildcards.variant == "paper" else None,
    }


cells = product(how["networks"], how["algorithms"])
if job.wildcards.cell != "all":
    cells = product(*([part] for part in job.wildcards.cell.split("-")))
rows = [
    design(kind, algorithm, optimiser, seed)
    for (kind, algorithm), optimiser, seed in product(cells, how["optimisers"], seeds(job))
]
save_rows(job.output[0], rows)
