"""Comparing candidates, and choosing and combining a team of them."""

from types import SimpleNamespace

import numpy as np
import pytest
from auto_helpers import data_of, white
from scipy.signal import lfilter
from scipy.stats import trim_mean

from drn.design.auto.nonlinear import _bent_by_drift, _shortest_delays
from drn.design.auto.probe import Probe
from drn.design.auto.race import Entry
from drn.design.auto.recipe import MOST_WEIGHTS, Recipe
from drn.design.auto.scores import clearly_better, independent_samples, networks_win, score
from drn.design.auto.team import pick_team, strangers, trim, with_smooth
from drn.networks.statespace import StateSpace
from drn.part import combine


def entry_with(errors, hidden=0):
    errors = errors[:, None]
    recipe, error = Recipe(1, (0,), hidden=hidden), score(errors)
    return Entry(recipe, 0, errors=errors, error=error, merit=error)


def test_a_team_takes_in_worse_networks_only_if_they_err_differently():
    leader, probe = entry_with(white(2000), 4), Probe(white(9, 1))
    independent = entry_with(1.4 * white(2000, seed=1), 4)
    alike = entry_with(1.4 * white(2000), 4)
    assert pick_team([independent, leader], probe, MOST_WEIGHTS) == [leader, independent]
    assert pick_team([alike, leader], probe, MOST_WEIGHTS) == [leader]


@pytest.mark.parametrize(
    ("worse", "pole", "hidden", "leads"),
    [
        (2, 0, 4, False),
        (4, 0, 4, True),
        (2, 0.98, 0, False),
        (4, 0.98, 0, True),
        (1.2, 0, 0, False),
        (2, 0, 0, True),  # white errors refute a linear rival
    ],
)
def test_disagreement_on_the_probe_cannot_outweigh_a_far_lower_error(worse, pole, hidden, leads):
    errors = 0.01 * lfilter([1], [1, -pole], white(2000))
    doubtful, steady = entry_with(errors, 4), entry_with(worse * errors, hidden)
    gains = [StateSpace.of(0, 1, 1, 0, D=[[gain]]) for gain in (1, 5)]
    doubtful.trials, doubtful.networks = [None, None], lambda: gains
    leader = pick_team([steady, doubtful], Probe(white(100, 1)), MOST_WEIGHTS)[0]
    assert (leader is doubtful) == leads


@pytest.mark.parametrize(("recorded", "leads"), [(60, False), (600, True)])
def test_a_mode_as_slow_as_the_record_is_doubted_only_if_that_is_short(recorded, leads):
    slow, fast = entry_with(white(2000)), entry_with(2 * white(2000))
    slow.memory = recorded
    leader = pick_team([slow, fast], Probe(white(9, 1), recorded=recorded), MOST_WEIGHTS)[0]
    assert (leader is slow) == leads


def test_the_probe_keeps_the_slow_moves_of_a_short_record():
    ramp = np.arange(60.0)
    u = Probe.of(data_of([ramp], [ramp]), np.random.default_rng(0)).u[:60, 0]
    assert sorted(u) == ramp.tolist()
    assert np.sum(np.diff(u) != 1) <= 2


@pytest.mark.parametrize(
    ("pole", "worse", "wins"),
    [(0, 0.9, True), (0, 1.0, False), (0.98, 1.1, True), (0.98, 3, False)],
)
def test_a_slightly_worse_smooth_model_wins_only_where_errors_drift(pole, worse, wins):
    errors = lfilter([1], [1, -pole], white(2000))
    leader, smooth = entry_with(errors), entry_with(worse * errors)
    assert with_smooth([leader], smooth) == [smooth if wins else leader]


def test_a_smooth_model_pairs_with_a_leader_that_errs_differently():
    leader, smooth = entry_with(white(2000)), entry_with(white(2000, seed=1))
    assert with_smooth([leader], smooth) == [leader, smooth]


@pytest.mark.parametrize(
    ("pole", "ratio", "wins"), [(0, 0.9, True), (0.98, 0.9, False), (0.98, 0.7, True)]
)
def test_a_challenger_needs_a_wider_margin_where_errors_drift(pole, ratio, wins):
    errors = lfilter([1], [1, -pole], white(2000))[:, None]
    assert clearly_better(ratio * errors, errors) == wins


@pytest.mark.parametrize(
    ("slow", "fast", "wins"),
    [(1.0, 0.5, True), (0.5, 1.3, False), (0.5, 1.0, True), (0.1, 1.3, True)],
)
def test_the_steps_of_drifting_errors_settle_a_close_contest(slow, fast, wins):
    rows = np.arange(1000) + np.arange(1000) // 125  # eight stretches
    drift, ripple = np.sin(rows / 90)[:, None], 0.1 * white(1000)[:, None]
    networks, linear = slow * drift + fast * ripple, drift + ripple
    assert networks_win(networks, linear, rows) == wins
    networks[::2] = linear[::2] = np.nan  # without neighbours there are no steps
    assert networks_win(networks, linear, rows) == (slow < 1)
    assert networks_win(networks[1::2], linear[1::2], rows[1::2]) == (slow < 1)


@pytest.mark.parametrize(
    ("pole", "ratio", "doubted"), [(0, 0.7, False), (0.98, 0.7, True), (0.98, 0.3, False)]
)
def test_a_curve_after_an_integrator_has_to_halve_errors_that_drift(pole, ratio, doubted):
    errors = lfilter([1], [1, -pole], white(2000))
    linear, curve = entry_with(errors), entry_with(ratio * errors, 4)
    assert _bent_by_drift(curve, linear) == doubted


def test_correlated_errors_count_for_less():
    errors = lfilter([1], [1, -0.9], white(400, 200), axis=0)
    assert independent_samples(errors) == pytest.approx(400 * 0.19 / 1.81, rel=0.15)


def test_disagreement_is_the_spread_of_the_responses():
    probe = Probe.of(data_of([np.ones(32)], [white(32)]), np.random.default_rng(0))
    gains = [StateSpace.of(0, 1, 1, 0, D=[[gain]]) for gain in (1.0, 2.0, 3.0)]
    assert probe.disagreement(gains, (0,)) == pytest.approx(np.sqrt((1 + 1.2**2) / 2))


@pytest.mark.parametrize("count", [1, 2, 5, 12])
def test_members_combine_as_scipys_trimmed_mean(count):
    outputs = white(count, 700, 3)
    np.testing.assert_allclose(combine(list(outputs), count // 4), trim_mean(outputs, 0.25))


@pytest.mark.parametrize("count", range(3, 13))
def test_one_member_that_goes_astray_does_no_harm(count):
    outputs = [np.full((2, 1), 1e6), *[np.ones((2, 1))] * (count - 1)]
    assert np.all(combine(outputs, trim([StateSpace.of(1, 1, 1, 2)] * count)) == 1)


@pytest.mark.parametrize(("pole", "expected"), [(0.0, (6,)), (0.98, (2,))])
def test_networks_take_a_shorter_dead_time_only_if_luck_explains_its_loss(pole, expected):
    errors = lfilter([1], [1, -pole], white(1000, 1), axis=0)
    merits = {6: 1.0, 2: 1.2, 0: 2.0}
    entries = [Entry(Recipe(2, (d,)), d, errors=errors, merit=m) for d, m in merits.items()]
    assert _shortest_delays(SimpleNamespace(entries=entries), entries[0]) == expected


def network_entry(errors, parent=None, folds=1, **recipe):
    recipe, error = Recipe(1, **{"delays": (0,), "hidden": 2} | recipe), score(errors)
    return Entry(recipe, 0, parent, 0.0, [None] * folds, errors=errors, error=error, merit=error)


def test_the_best_of_each_other_family_joins_a_leader_that_they_match():
    noise = white(500, 1)
    leader, other, third = (network_entry(scale * noise) for scale in (1.0, 1.003, 1.002))
    relative, heir = network_entry(noise, leader), network_entry(1.001 * noise, other)
    late = network_entry(noise, delays=(3,))
    assert strangers([leader], [leader, relative, other, heir, third, late], MOST_WEIGHTS) == [
        heir,
        third,
    ]


def test_strangers_stay_out_if_they_spoil_the_error_or_folds_already_differ():
    noise = white(500, 1)
    leader, equals = network_entry(noise), [network_entry(noise) for _ in range(3)]
    assert strangers([leader], [network_entry(1.5 * noise) for _ in range(3)], MOST_WEIGHTS) == []
    assert strangers([network_entry(noise, folds=4)], equals, MOST_WEIGHTS) == []
    assert strangers([leader], equals, MOST_WEIGHTS) == equals
