"""Which samples the designer searches on, holds out and scores."""

import numpy as np
import pytest
from auto_helpers import data_of, white

from drn.design.auto.data import blocks, excerpt, held_out
from drn.design.auto.fold import Fold
from drn.networks.statespace import StateSpace


def test_folds_share_out_the_samples_and_hide_their_own():
    data = data_of([white(300), white(100)], [white(300, seed=1), white(100, seed=2)])
    block = blocks(data)
    times_held = sum(held_out(block, [number]) for number in range(4))
    assert np.flatnonzero(times_held != 1).tolist() == [*range(20), *range(300, 310)]
    fold = Fold(data, block, 1)
    assert np.flatnonzero(np.isnan(fold.training.y)).tolist() == fold.rows.tolist()


def test_straying_is_what_an_integrator_sums_up_over_the_longest_run():
    u = white(400)
    data = data_of([u[:50], u], [np.zeros(50), np.cumsum(u) - u])
    fold = Fold(data, blocks(data), 0)
    network = StateSpace.of(1, 1, 1, 0, A=[[1]], B=[[1]], C=[[1]], bx=[0.01]).packed
    found = fold.straying(network, data, np.zeros((450, 1)), np.full(1, 1e-3))
    assert found == pytest.approx(0.01 * np.sqrt(np.mean((np.arange(400) - 9.5) ** 2)), rel=1e-3)


def test_an_excerpt_goes_where_the_output_moves():
    y = np.zeros(200_000)
    y[150_000:170_000] = 3 * white(20_000)
    piece = excerpt(data_of([y], [y]), 5000)
    assert 3000 <= len(piece.y) <= 7000
    assert piece.rows.min() >= 149_000 and piece.rows.max() <= 171_000
    assert all((np.diff(piece.rows[run]) == 1).all() for run in piece.runs)
