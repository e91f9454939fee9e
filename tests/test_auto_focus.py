"""The focused prior, and the step of the designer that tries it."""

from dataclasses import replace

import numpy as np
import pytest
from auto_helpers import lag, noisy, small_network, steps, white
from scipy.linalg import fractional_matrix_power

import drn
from drn.design.auto import designer
from drn.design.auto.prior import Prior
from drn.networks.statespace_unknowns import Unknowns
from drn.records.record import rmse

PLACES = np.arange(1, 19).reshape(6, 3)  # six units with three weights each, among 20 unknowns
PLAIN = Prior(np.ones(20), np.full(20, 2.0))


@pytest.mark.parametrize("zero", [None, "Wx", "Wu", "Vx", "Vy"])
def test_the_layers_hold_each_units_trained_weights_but_not_its_bias(zero):
    network = small_network()
    network = replace(network, **{zero: 0 * getattr(network, zero)}) if zero else network
    unknowns = Unknowns(network, network)
    into, out = (unknowns.layout.sizes[places] for places in unknowns.layers())
    for found, parts in ((into, [network.Wx, network.Wu]), (out, [network.Vx.T, network.Vy.T])):
        np.testing.assert_array_equal(found, np.hstack([part for part in parts if part.any()]))


def test_a_focused_prior_has_the_stated_covariance_and_charges_the_weights_as_before():
    x = white(20)
    prior, weights = PLAIN.focused(x, (PLACES,)), x[PLACES]
    block = prior.precision()[np.ix_(PLACES[2], PLACES[2])]
    product = block @ fractional_matrix_power(weights.T @ weights, 1.5)
    np.testing.assert_allclose(product / product[0, 0], np.eye(3), atol=0.01)
    paid = np.sum(prior.slope(x)[PLACES] * weights)
    assert paid == pytest.approx(2 * np.sum(weights**2), rel=0.01)
    np.testing.assert_allclose(prior.slope(x), prior.precision() @ (x - prior.centre))
    np.testing.assert_array_equal(prior.slope(x)[[0, 19]], PLAIN.slope(x)[[0, 19]])


def test_units_without_any_effect_leave_the_prior_plain():
    precision = PLAIN.focused(np.zeros(20), (PLACES,)).precision()
    np.testing.assert_allclose(precision, PLAIN.precision())


def test_focusing_lowers_the_error_where_a_curve_reads_one_direction_of_many(monkeypatch):
    def plant(u):
        return lag(np.minimum(lag(u[:, 0], 0.7), lag(u[:, 1], 0.9)), 0.6)[:, None]

    u, new = (np.column_stack([steps(800, seed + j) for j in range(2)]) for seed in (0, 2))

    def error_and_choice():
        model = drn.fit(u, noisy(plant(u)), effort=0.5)
        chosen = [each.structure for each in model.validation.candidates if each.fate == "chosen"]
        return rmse(model.simulate(new), plant(new), 50), chosen

    focused, chosen = error_and_choice()
    assert all("focused" in structure for structure in chosen)
    monkeypatch.setattr(designer, "focused_team", lambda team, *_: team)
    assert focused < 0.8 * error_and_choice()[0]
