"""A faulty value in `y_init` does not set the start state, and every sound one does."""

import numpy as np
import pytest
from auto_helpers import steps, white
from models import model_of

from drn.model import Validation
from drn.networks.statespace import StateSpace
from drn.spikes import without_spikes

NOISE = 0.01
SLOW_AND_FAST = StateSpace.of(
    2, 1, 2, 0, A=np.diag([0.995, 0.3]), B=[[0.01], [0.5]], C=[[1.0, 1.0], [0.0, 1.0]]
)


def model(**changes):
    validation = Validation([NOISE] * 2, [1.0] * 2, [1.0] * 2, 50)
    return model_of(SLOW_AND_FAST, validation=validation, **changes)


@pytest.mark.parametrize("value", [-9999.0, 30.0, -4.0])
@pytest.mark.parametrize("rows", [0, 9, 19, [3, 12], slice(14)])
def test_a_spike_or_dropout_counts_as_a_gap(value, rows):
    u = steps(300)[:, None]
    y = SLOW_AND_FAST.simulate(u, np.array([1.5, 0.0]))
    spiked, gapped = (y[:20] + NOISE * white(20, 2) for _ in range(2))
    spiked[rows, 0], gapped[rows, 0] = value, np.nan
    simulated = model().simulate(u, spiked)
    assert np.array_equal(simulated, model().simulate(u, gapped))
    assert np.abs(simulated - y)[20:].max() < 2 * NOISE


def test_a_real_transient_sets_the_state():
    u = np.zeros((20, 1))
    y = SLOW_AND_FAST.simulate(u, np.array([0.5, 4.0])) + NOISE * white(20, 2)
    assert np.abs(model().simulate(u, y) - y).max() < 5 * NOISE


def test_a_move_that_an_input_from_before_the_run_explains_is_no_spike():
    late = np.r_[np.full(17, 2.0), np.zeros(23)][:, None]
    y = SLOW_AND_FAST.simulate(late, np.array([0.0, 2 * 0.5 / 0.7]))[:20] + NOISE * white(20, 2)
    assert np.abs(model(delays=(40,)).simulate(0 * late, y)[:20] - y).max() < 10 * NOISE


def test_ordinary_values_cost_no_extra_run():
    y = white(20, 2)
    y[5, 0] = y[:18, 1] = np.nan
    assert without_spikes(y, np.full(2, NOISE), pytest.fail) is y
