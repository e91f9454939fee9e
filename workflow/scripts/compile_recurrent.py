"""Compile what HDRN and IO-DRN need."""

import numpy as np

from drn.design.gabp import GABP
from drn.design.training import Run, Training
from drn.networks.recurrent import Architecture, samples
from workflow.lib.job import start

job = start()
data = samples([np.eye(3, 1)], [np.eye(3, 1)])
training = Training(cap=1, compiled=job.params.loops)
GABP().design(Run(Architecture("hdrn", 1, 1), data, training, np.random.default_rng(0)))
