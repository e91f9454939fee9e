import time
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import trim_mean

from drn.compiled import thread_count
from drn.design.auto.arx import arx, balanced, bridged, dead_times, truncated
from drn.design.auto.data import blocks, excerpt, held_out, join
from drn.design.auto.drift import variances
from drn.design.auto.echoes import likeliest_filters
from drn.design.auto.error import FreeRunError, _surely_within
from drn.design.auto.fold import Fold
from drn.design.auto.noise import Colour
from drn.design.auto.nonlinear import _shortest_delays
from drn.design.auto.probe import Probe
from drn.design.auto.race import Entry, Race
from drn.design.auto.recipe import Recipe, deepened, standardised, widened
from drn.design.auto.scores import clearly_better, independent_samples, networks_win, score
from drn.design.auto.smooth import needed_order, smooth_model
from drn.design.auto.team import pick_team, strangers, trim, with_smooth
from drn.design.auto.trial import Trial
from drn.design.auto.workers import working
from drn.model import combine
from drn.networks.statespace import StateSpace
from drn.networks.statespace_unknowns import Unknowns


def data_of(us, ys, top=np.inf):
    us, ys = ([np.reshape(part, (len(part), -1)) for part in each] for each in (us, ys))
    return join(us, ys, np.outer([-np.inf, top], np.ones(ys[0].shape[1])))


def white(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def small_network(pole=0.6):
    linear = StateSpace.of(2, 1, 1, 0, A=[[pole, 0.2], [0, 0.4]], B=[[0.5], [1]], C=[[1, 0.3]])
    network = widened(linear, Recipe(2, (0,), hidden=3), np.random.default_rng(0))
    return replace(network, Vx=0.1 * white(2, 3), Vy=0.1 * white(1, 3))


def awkward_problem(pole):
    """Two runs, gaps, drift, echoes and a saturated sensor, and a point to evaluate."""
    y = np.minimum(white(90, 2, seed=1), 0.5)
    y[20:30], y[60, 1] = np.nan, np.nan
    data = data_of([white(50), white(40, seed=2)], [y[:50], y[50:]], top=0.5)
    one = small_network(pole)
    network = replace(
        one, C=white(2, 2), D=white(2, 1), Vy=0.1 * white(2, 3), by=[0, 1], K=np.zeros((2, 2))
    )
    unknowns = Unknowns(network, network)
    x = np.r_[unknowns.vector(network), white(4)]
    prior = (np.zeros(len(x)), np.full(len(x), 0.5))
    ringing = lfilter([1], [1, -1, 0.5], white(500, 2) @ [[1, 0.5], [0, 2]], axis=0)
    filters = likeliest_filters(data_of([ringing], [ringing]), ringing)
    assert filters.shape[1] == 3
    colour = Colour(np.array([[0.9, 0.5], [0.5, 2]]), filters)
    return FreeRunError(data, unknowns, prior, colour, 2, 0.99), x


def differences(function, x):
    return [(function(x + step) - function(x - step)) / 2e-6 for step in 1e-6 * np.eye(len(x))]


@pytest.mark.parametrize("pole", [0.6, 1.01])
def test_the_gradient_covers_runs_gaps_colour_saturation_and_instability(pole):
    problem, x = awkward_problem(pole)
    np.testing.assert_allclose(problem.normal(x)[1], differences(problem.value, x), atol=1e-6)


@pytest.mark.parametrize("pole", [0.6, 1.01])
def test_the_pull_is_the_gradient_and_changes_by_the_gauss_newton_matrix(pole):
    problem, x = awkward_problem(pole)
    _, gradient, matrix = problem.normal(x)
    np.testing.assert_allclose(differences(problem.pull, x), matrix, atol=1e-6)
    np.testing.assert_allclose(problem.pull(x), gradient, atol=1e-10)


def test_matrix_powers_vouch_for_poles_well_within_the_limit_and_for_none_beyond():
    rng = np.random.default_rng(0)
    for size, share in product((1, 2, 5, 12), (0.3, 0.98, 1.0001, 3.0, np.nan)):
        matrix = rng.normal(size=(size + 2, size + 3))
        matrix *= 0.9 * share / np.abs(np.linalg.eigvals(matrix[:size, :size])).max()
        assert _surely_within(matrix, size, 0.9) == (share < 1)


def test_each_input_gets_its_dead_time():
    u = white(1500, 3)
    y = lfilter([0] * 17 + [1], [1, -0.8], u[:, 0]) + lfilter([0] * 60 + [1], [1, -0.5], u[:, 2])
    assert dead_times(data_of([u], [y + 0.05 * white(1500, seed=1)])) == (17, None, 60)


def test_the_linear_start_has_the_poles_of_the_plant():
    u = white(1000)
    y = lfilter([0, 1, 0.5], [1, -1.5, 0.9], u) + 0.01 * white(1000, seed=1)
    data = data_of([u], [y])
    start = truncated(balanced(arx(data, 20), data), 2, data)
    np.testing.assert_allclose(np.poly(start.A), [1, -1.5, 0.9], atol=0.01)


def test_a_smooth_model_finds_the_responses_despite_drift_gaps_and_unknown_starts():
    def plant(u):
        return lfilter([0, 0.2], [1, -0.8], u[:, 0]) - lfilter([0.05], [1, -1.3, 0.4], u[:, 1])

    u = white(1000, 3)  # the third input has no effect
    y = plant(u) + lfilter([0.02], [1, -0.99], white(1000, seed=1)) + 0.02 * white(1000, seed=2)
    y[300:340] = np.nan
    model = smooth_model(data_of([u[100:500], u[600:]], [y[100:500], y[600:]]))
    for channel in np.eye(3):
        pulse = np.outer(np.arange(60) == 0, channel)
        np.testing.assert_allclose(model.simulate(pulse)[:, 0], plant(pulse), atol=0.006)


def test_a_smooth_model_follows_a_resonance_that_a_disturbance_also_rings():
    u, ringing = white(1000), [1, -1.8, 0.95]
    y = lfilter([0, 0.1], ringing, u + 0.3 * white(1000, seed=1))
    model, pulse = smooth_model(data_of([u], [y])), 1.0 * (np.arange(150) == 0)
    expected = lfilter([0, 0.1], ringing, pulse)
    np.testing.assert_allclose(model.simulate(pulse[:, None])[:, 0], expected, atol=0.02)


@pytest.mark.parametrize(("minor", "order"), [(1e-3, 1), (0.1, 2)])
def test_a_mode_needs_a_state_only_if_it_shows_above_the_noise(minor, order):
    full = StateSpace.of(
        3, 1, 1, 0, A=np.diag([0.9, -0.5, 0.2]), B=np.ones((3, 1)), C=[[1, minor, 0]]
    )
    u = white(500, 1)
    assert (
        needed_order(full, data_of([u], [full.simulate(u) + 0.1 * white(500, 1, seed=1)])) == order
    )


def entry_with(errors, hidden=0):
    errors = errors[:, None]
    recipe, error = Recipe(1, (0,), hidden=hidden), score(errors)
    return Entry(recipe, 0, errors=errors, error=error, merit=error)


def test_a_team_takes_in_worse_networks_only_if_they_err_differently():
    leader, probe = entry_with(white(2000), 4), Probe(white(9, 1))
    independent = entry_with(1.4 * white(2000, seed=1), 4)
    alike = entry_with(1.4 * white(2000), 4)
    assert pick_team([independent, leader], probe) == [leader, independent]
    assert pick_team([alike, leader], probe) == [leader]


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


def test_growing_and_standardising_leave_the_outputs_alone():
    network, u, rng = small_network(), white(200, 1), np.random.default_rng(0)
    grown = widened(deepened(network, 2, rng), Recipe(3, (0,), hidden=5), rng)
    turned, starts, _ = standardised(grown, np.zeros((1, 3)), data_of([u], [u]), 3)
    np.testing.assert_allclose(turned.simulate(u, starts[0]), network.simulate(u), atol=1e-9)
    states = turned.trajectory(u, starts[0])
    np.testing.assert_allclose(np.cov(states.T, bias=True), np.eye(3), atol=1e-9)


def test_a_final_training_keeps_nothing_that_its_prior_has_spoilt():
    u, kept = white(300, 1), []
    sharp = StateSpace.of(0, 1, 1, 1, Wu=[[20.0]], Vy=[[1.0]])
    data = data_of([u], [sharp.simulate(u) + 0.02 * white(300, 1, seed=1)])
    for decay in (0.01, 10.0):
        trial = Trial(Recipe(0, (0,), hidden=1, decay=decay), sharp, None, data, Probe(u))
        trial.train(20, lambda: None)
        kept.append(
            [np.std(trial.result(c.iteration)[0].simulate(u) - data.y) for c in trial.checkpoints]
        )
    assert kept[0] and max(kept[0] + kept[1]) < 0.027


def test_only_the_usual_gaps_of_a_seldom_measured_output_are_bridged():
    line = np.arange(80.0)
    y = np.column_stack([np.where(line % 4 == 1, line, np.nan), np.where(line % 7, line, np.nan)])
    y[22:41, 0] = np.nan
    filled = bridged(data_of([line[:60], line[60:]], [y[:60], y[60:]]))
    open_ = np.isin(line, np.r_[0, 22:41, 58:61, 78:80])
    np.testing.assert_array_equal(filled, np.c_[np.where(open_, np.nan, line), y[:, 1]])


def test_gentle_units_learn_a_curve_under_a_prior_that_makes_others_fade():
    u = white(300, 1)
    data, errors = data_of([u], [np.abs(u)]), []
    for gentle in (False, True):
        recipe = Recipe(0, (0,), hidden=8, decay=60.0, gentle=gentle)
        start = widened(StateSpace.of(0, 1, 1, 0), recipe, np.random.default_rng(0))
        trial = Trial(recipe, start, None, data, Probe(u))
        trial.train(60, lambda: None)
        errors.append(np.std(trial.result()[0].simulate(u) - data.y) / np.std(data.y))
    assert errors[1] < 0.5 < 0.9 < errors[0]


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


def test_the_probe_stops_a_network_that_strays():
    network, u = small_network(), white(300, 1)
    data = data_of([u], [network.simulate(u)])
    probe = Probe.of(data, np.random.default_rng(0)).bounded(data, network, 0.1)
    assert probe.passes(network.packed, 2)
    assert not probe.passes(replace(network, Vy=300 * network.Vy).packed, 2)


def test_correlated_errors_count_for_less():
    errors = lfilter([1], [1, -0.9], white(400, 200), axis=0)
    assert independent_samples(errors) == pytest.approx(400 * 0.19 / 1.81, rel=0.15)


def test_the_environment_caps_the_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count() == 1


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


def test_the_final_training_may_not_wander_into_a_false_steady_state():
    network, u = small_network(), white(300, 1)
    data = data_of([u], [network.simulate(u)])
    probe = Probe.of(data, np.random.default_rng(0)).bounded(data, network, 0.1)
    slightly, far = (replace(network, by=network.by + shift).packed for shift in (0.29, 0.31))
    assert probe.passes(far, 2) and probe.near(network).passes(slightly, 2)
    assert not probe.near(network).passes(far, 2)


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


def network_entry(errors, parent=None, folds=1, **recipe):
    recipe, error = Recipe(1, **{"delays": (0,), "hidden": 2} | recipe), score(errors)
    return Entry(recipe, 0, parent, 0.0, [None] * folds, errors=errors, error=error, merit=error)


def test_the_best_of_each_other_family_joins_a_leader_that_they_match():
    noise = white(500, 1)
    leader, other, third = (network_entry(scale * noise) for scale in (1.0, 1.003, 1.002))
    relative, heir = network_entry(noise, leader), network_entry(1.001 * noise, other)
    late = network_entry(noise, delays=(3,))
    assert strangers([leader], [leader, relative, other, heir, third, late]) == [heir, third]


def test_strangers_stay_out_if_they_spoil_the_error_or_folds_already_differ():
    noise = white(500, 1)
    leader, equals = network_entry(noise), [network_entry(noise) for _ in range(3)]
    assert strangers([leader], [network_entry(1.5 * noise) for _ in range(3)]) == []
    assert strangers([network_entry(noise, folds=4)], equals) == []
    assert strangers([leader], equals) == equals


def test_the_variogram_recovers_the_variances_of_known_disturbances():
    memories, true = np.array([8.0, 200.0]), np.array([0.5, 1.0, 2.0])
    poles = np.r_[0.0, np.exp(-1 / memories)]
    errors = sum(
        lfilter([np.sqrt(v * (1 - a * a))], [1, -a], white(200_000, 1, seed=i), axis=0)
        for i, (a, v) in enumerate(zip(poles, true, strict=True))
    )
    errors[::7] = np.nan
    np.testing.assert_allclose(variances(errors, memories)[0], true, rtol=0.15)
