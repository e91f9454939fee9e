"""Train both networks alike for a while. The goal is an error that both of them reached."""

import numpy as np

from drn.design.separate import random_network
from drn.design.training import Run, Scaled, Training
from drn.networks.recurrent import GAINS, Architecture
from workflow.lib.job import load_split, save_rows, start

job = start()
pilot, split = job.params.pilot, load_split(job.input.records)
data = Scaled.of(split.train, split.window).data
training = Training(goal=0.0, cap=pilot["iterations"], compiled=job.params.compiled)
reached = {}
for kind, gains in GAINS.items():
    errors = []
    for seed in range(pilot["starts"]):
        rng = np.random.default_rng([int(job.wildcards.master), 0, seed])
        run = Run(Architecture(kind, data.r, data.p), data, training, rng)
        run.train(random_network(run, pilot["hidden"], (pilot["gain"],) * len(gains)))
        errors.append(run.error)
    reached[f"pilot_{kind}"] = np.median(errors)
save_rows(job.output[0], [{"goal": max(reached.values()), **reached}])
