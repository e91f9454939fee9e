"""Logs that are sampled much faster than their plant moves."""

import numpy as np
import pandas as pd
import pytest
from auto_helpers import NOISE, data_of, lag, noisy, steps, white

import drn
from drn.design.auto.coarse import coarsened, rough_arx, rough_dead_times, stride_of
from drn.records.record import rmse


def slow_steps(samples, seed=0):
    return np.repeat(steps(samples // 20, seed), 20)


def test_blocks_hold_the_means_of_what_was_measured_and_never_span_two_runs():
    us = [white(length, seed=length) for length in (14, 3, 9)]
    ys = [np.where(u > 0.3, u, np.nan) for u in us]
    means = coarsened(data_of(us, ys), 4)
    for found, given in ((means.u, us), (means.y, ys)):
        whole = pd.Series(np.r_[given[0][:12], given[2][:8]])
        np.testing.assert_allclose(found[:, 0], whole.groupby(whole.index // 4).mean())
    assert means.runs == (slice(0, 3), slice(3, 5))


@pytest.mark.parametrize(("period", "expected"), [(60, 1), (400, 8), (1600, 32), (9000, 32)])
def test_the_stride_follows_the_output_s_pace_but_not_its_noise(period, expected):
    """A sine of unit variance changes by 1 - cos(2π lag / period), which is 0.02 at period / 31."""
    y = np.sqrt(2) * np.sin(2 * np.pi * np.arange(30_000) / period) + 0.3 * white(30_000)
    assert stride_of(data_of([y], [y])) == expected


def test_the_rough_model_has_the_plant_s_gain_and_mean_delay():
    u = slow_steps(12_000)
    model = rough_arx(data_of([u], [noisy(lag(u, 0.99))]), 10, 16)
    impulse = model.simulate(np.eye(3000, 1))[:, 0]
    assert impulse.sum() == pytest.approx(1, abs=0.02)
    assert np.average(np.arange(3000), weights=impulse) == pytest.approx(100, abs=4)


def test_rough_dead_times_are_right_within_three_blocks():
    u = np.column_stack([slow_steps(20_000, seed) for seed in range(3)])
    y = noisy(lag(u[:, 0], 0.99, 900) + lag(u[:, 1], 0.995, 100))
    found = rough_dead_times(data_of([u], [y]), 16)
    assert found[:2] == pytest.approx((900, 100), abs=48)
    assert found[2] is None


@pytest.mark.parametrize("method", ["linear", "auto"])
def test_a_dead_time_of_many_hundred_samples_is_found(method):
    u, new = slow_steps(14_000), slow_steps(6000, seed=9)
    model = drn.fit(u, noisy(lag(u, 0.99, 715)), method=method, effort=0.1)
    assert model.delays[0] == pytest.approx(715, abs=20)
    assert rmse(model.simulate(new)[:, 0], lag(new, 0.99, 715), 1500) < NOISE / 2
