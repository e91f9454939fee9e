"""Plants with many resonances, against the modes that they were built from."""

from dataclasses import replace

import numpy as np
import pytest
from auto_helpers import NOISE, data_of, noisy, white
from scipy.signal import butter, lfilter

import drn
from drn.design.auto import linear
from drn.design.auto.arx import truncated
from drn.design.auto.modes import modal_model, modal_order, most_poles, rings
from drn.networks.statespace import StateSpace
from drn.records.record import rmse

POLES = np.exp(np.array([0.08, 0.12, 0.15, 0.21, 0.26, 0.3]) * (1j - 0.03))


def structure(u, outputs=1, poles=POLES):
    modes = [
        lfilter([0, 1 - abs(pole)], [1, -pole], u @ drive).imag
        for pole, drive in zip(poles, 1 + np.abs(white(len(poles), u.shape[1])), strict=True)
    ]
    return np.transpose(modes) @ np.sign(white(len(poles), outputs, seed=3)) / 2


def shaking(samples, inputs=1, seed=0, band=0.12):
    u = lfilter(*butter(4, band), white(samples, inputs, seed=seed), axis=0)
    return u / u.std()


@pytest.mark.parametrize(("inputs", "outputs"), [(1, 1), (2, 3)])
def test_vector_fitting_finds_the_poles_despite_gaps_offsets_and_unknown_starts(inputs, outputs):
    u = shaking(4000, inputs)
    y = noisy(structure(u, outputs)) + 1
    y[900:1100] = np.nan
    data = data_of([u[500:2000], u[2500:]], [y[500:2000], y[2500:]])
    order, error = modal_order(data)
    assert 12 <= order < most_poles(data) / 2
    assert error == pytest.approx(NOISE, rel=0.15)
    found = np.linalg.eigvals(truncated(modal_model(data, order), order, data).A)
    assert np.abs(found[:, None] - POLES).min(axis=0).max() < 5e-4


@pytest.mark.parametrize(("damping", "expected"), [(0.05, True), (0.5, False)])
def test_only_a_lightly_damped_mode_rings(damping, expected):
    pole = np.exp(0.3 * (1j - damping))
    A = [[pole.real, pole.imag, 0], [-pole.imag, pole.real, 0], [0, 0, -0.99]]
    assert rings(replace(StateSpace.of(3, 1, 1, 0), A=A)) == expected


def test_an_oversampled_structure_is_fitted_to_the_noise_and_says_so():
    u, new = shaking(3000), shaking(1000, seed=9)
    model = drn.fit(u, noisy(structure(u)), method="linear", effort=0.3)
    y = structure(new)
    assert rmse(model.simulate(new, noisy(y)[:200]), y, 200) < NOISE / 2
    assert model.validation.rmse[0] == pytest.approx(NOISE, rel=0.2)


def test_modes_are_found_where_no_other_candidate_sees_a_resonance(monkeypatch):
    monkeypatch.setattr(linear, "rings", lambda network: False)
    u = shaking(8000, band=0.025)
    y = structure(u, poles=POLES**0.25)
    model = drn.fit(u[:6000], noisy(y)[:6000], method="linear", effort=0.3)
    assert rmse(model.simulate(u), y, 6000) < NOISE / 2
