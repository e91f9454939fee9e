"""Fit a plant's training records with `drn.fit`, then simulate its test records."""

import time

from drn.design.fit import fit
from drn.records.record import rmse
from workflow.lib.job import load_split, save_rows, seeds, start

job = start()
train, tests, window = load_split(job.input.records)
u, y = [record.u for record in train], [record.y for record in train]
method, rows = job.wildcards.method, []
for seed in seeds(job):
    began = time.perf_counter()
    model = fit(
        u,
        y,
        seed=10_000 * int(job.wildcards.master) + seed,
        method=method,
        effort=job.params.effort,
    )
    seconds = time.perf_counter() - began
    for name, test in tests.items():
        error = rmse(model.simulate(test.u, test.y[:window]), test.y, window)
        row = {"plant": job.wildcards.plant, "test": name, "method": method, "seed": seed}
        rows.append(row | {"rmse": error, "weights": model.weights, "seconds": seconds})
    print(seed, model.describe())
save_rows(job.output[0], rows)
