"""The designer's threads: how many there are, and that their timing changes nothing."""

import time

import numpy as np
from auto_helpers import data_of, white
from scipy.signal import lfilter

from drn.compiled import thread_count
from drn.design.auto.data import blocks
from drn.design.auto.fold import Fold
from drn.design.auto.probe import Probe
from drn.design.auto.race import Entry, Race
from drn.design.auto.recipe import Recipe
from drn.design.auto.workers import working


def test_the_environment_caps_the_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count() == 1


def test_newcomers_start_from_the_same_networks_however_the_threads_are_timed(monkeypatch):
    u, found = white(300), []
    data = data_of([u], [lfilter([0, 0.5], [1, -0.5], np.tanh(2 * u))])
    probe, recipe = Probe.of(data, np.random.default_rng(0)), Recipe(2, (0,), hidden=3)
    for owner, name in ((Entry, "review"), (Race, "_begin")):
        with working() as workers, monkeypatch.context() as patch:
            race = Race(data, [Fold(data, blocks(data), 0)], probe, 0, workers, lambda spent: None)
            race.train([linear := race.enter(recipe._replace(hidden=0))], 1.0, 3)
            race.train([parent := race.enter(recipe, linear)], 1.0, 3)
            children = [race.enter(recipe._replace(hidden=q), parent) for q in (4, 5)]
            patch.setattr(owner, name, delayed(getattr(owner, name)))
            race.train([parent, *children], 1.0, 8)
        found.append([child.error for child in children])
    assert found[0] == found[1] and np.isfinite(found).all()


def delayed(method):
    def late(*arguments):
        time.sleep(0.2)
        return method(*arguments)

    return late
