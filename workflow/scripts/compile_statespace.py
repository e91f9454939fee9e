"""Compile what `drn.fit` needs."""

import numpy as np

from drn.design.fit import fit
from workflow.lib.job import start

start()
u = np.random.default_rng(0).normal(size=100)
fit(u, np.tanh(np.roll(u, 1)), effort=0.01).simulate(u, u[:5])
