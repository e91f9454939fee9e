"""What the tests of the designer and its parts share."""

from dataclasses import replace

import numpy as np
from scipy.signal import lfilter

from drn.design.auto.data import join
from drn.design.auto.recipe import Recipe, widened
from drn.networks.statespace import StateSpace
from drn.records.plants import random_steps
from drn.records.record import rmse

QUICK = 0.15
NOISE = 0.02


def data_of(us, ys, top=np.inf):
    us, ys = ([np.reshape(part, (len(part), -1)) for part in each] for each in (us, ys))
    return join(us, ys, np.outer([-np.inf, top], np.ones(ys[0].shape[1])))


def white(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def differences(function, x):
    return [(function(x + step) - function(x - step)) / 2e-6 for step in 1e-6 * np.eye(len(x))]


def small_network(pole=0.6):
    linear = StateSpace.of(2, 1, 1, 0, A=[[pole, 0.2], [0, 0.4]], B=[[0.5], [1]], C=[[1, 0.3]])
    network = widened(linear, Recipe(2, (0,), hidden=3), np.random.default_rng(0))
    return replace(network, Vx=0.1 * white(2, 3), Vy=0.1 * white(1, 3))


def steps(samples, seed=0):
    return random_steps(np.random.default_rng(seed), samples, -1.0, 1.0)


def lag(u, pole=0.8, delay=1):
    return lfilter([0] * delay + [1 - pole], [1, -pole], u)


def noisy(y, seed=0):
    return y + np.random.default_rng(100 + seed).normal(0.0, NOISE, np.shape(y))


def error_on_new_input(model, plant, skip=20):
    u = steps(600, seed=9)
    y = plant(u)[:, None]
    return rmse(model.simulate(u, y[:20]), y, skip)


def curved(u):
    return lag(u + u**2)
