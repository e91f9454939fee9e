"""Compile what HDRN and IO-DRN need."""

from itertools import product

import numpy as np

from drn.design.gabp import GABP
from drn.design.training import Run, Training
from drn.networks.recurrent import GAINS, Architecture, samples
from workflow.lib.job import start

job = start()
data = samples([np.eye(3, 1)], [np.eye(3, 1)])
training = Training(cap=1, compiled=job.params.loops)
for kind, hidden in product(GAINS, (1, training.most_hidden)):
    how = training._replace(start_hidden=(hidden,))
    run = Run(Architecture(kind, 1, 1), data, how, np.random.default_rng(0))
    GABP().design(run)
    run.outcome()[1].grown(run.rng).folded(0, 0.0)
