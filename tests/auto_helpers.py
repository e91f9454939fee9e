"""What the tests of the designer's parts share."""

from dataclasses import replace

import numpy as np

from drn.design.auto.data import join
from drn.design.auto.recipe import Recipe, widened
from drn.networks.statespace import StateSpace


def data_of(us, ys, top=np.inf):
    us, ys = ([np.reshape(part, (len(part), -1)) for part in each] for each in (us, ys))
    return join(us, ys, np.outer([-np.inf, top], np.ones(ys[0].shape[1])))


def white(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def small_network(pole=0.6):
    linear = StateSpace.of(2, 1, 1, 0, A=[[pole, 0.2], [0, 0.4]], B=[[0.5], [1]], C=[[1, 0.3]])
    network = widened(linear, Recipe(2, (0,), hidden=3), np.random.default_rng(0))
    return replace(network, Vx=0.1 * white(2, 3), Vy=0.1 * white(1, 3))
