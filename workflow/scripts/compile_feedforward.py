"""Compile what the damped sine needs."""

import numpy as np

from drn.networks.feedforward import FeedForward
from drn.optimisers.driver import METHODS, Rules, solve
from workflow.lib.job import start

job = start()
network = FeedForward(1, 2, 1)
problem = network.error(np.zeros((3, 1)), np.ones((3, 1)))
network.predict(np.ones(network.size), np.zeros((3, 1)))
for method in METHODS:
    solve(problem, np.ones(network.size), method, Rules(1), compiled=job.params.loops)
