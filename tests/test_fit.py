import threading
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from auto_helpers import NOISE, QUICK, curved, error_on_new_input, lag, noisy, steps, white
from scipy.signal import dlsim, lfilter

import drn
from drn.design.auto import nonlinear, workers
from drn.design.auto.probe import Probe
from drn.design.fit import fit_with_held_out
from drn.records.record import rmse


@cache
def curved_fit():
    u = steps(300)
    return fit_with_held_out(u, noisy(curved(u)), effort=0.5)


def test_a_curved_plant_gets_networks_that_beat_the_linear_model():
    model = curved_fit().model
    assert error_on_new_input(model, curved) < 1.5 * NOISE
    assert model.validation.rmse[0] < 0.3 * model.validation.linear_rmse[0]
    assert model.validation.linear_rmse[0] < model.validation.mean_rmse[0]
    assert model.weights < 3000


def test_the_held_out_simulation_gives_the_reported_error():
    model, (held_out,) = curved_fit()
    known = np.isfinite(held_out[:, 0])
    assert known.sum() == model.validation.samples
    error = rmse(held_out[known, 0], noisy(curved(steps(300)))[known])
    assert error == pytest.approx(model.validation.rmse[0], rel=1e-4)


def test_a_long_log_gets_several_families_and_a_guarded_final_training(monkeypatch):
    u, checked, passes = steps(2600), [], Probe.passes

    def watched(probe, *network):
        checked.append(probe.expected is not None)
        return passes(probe, *network)

    monkeypatch.setattr(Probe, "passes", watched)
    model = drn.fit(u, noisy(curved(u)), effort=0.2)
    assert len(model.members) > 6 and not checked[0] and checked[-1]
    assert error_on_new_input(model, curved) < NOISE / 2


def test_a_model_stays_bounded_on_a_long_input():
    assert np.abs(curved_fit().model.simulate(steps(50_000, seed=3))).max() < 3


def test_a_long_run_carries_its_state_from_block_to_block():
    model, u = curved_fit().model, np.tile(steps(100), 1000)
    y = model.simulate(u).reshape(1000, 100)
    np.testing.assert_allclose(y[50:], np.tile(y[49], (950, 1)), atol=1e-6)


def test_dead_times_and_row_numbers_span_the_blocks_of_a_long_run():
    prompt, u = curved_fit().model, steps(70_000)
    model = replace(prompt, parts=(prompt.parts[0]._replace(delays=(7,)),))
    late = replace(prompt, parts=(prompt.parts[0]._replace(delays=(0,)),)).simulate(
        np.r_[np.full(7, u[0]), u[:-7]]
    )
    np.testing.assert_array_equal(model.simulate(u), late)
    u[40_000] = np.nan
    with pytest.raises(ValueError, match="row 40000"):
        model.simulate(u)


def test_a_linear_plant_gets_a_linear_model():
    u = steps(400)
    model = drn.fit(u, noisy(lag(u)), effort=0.4)
    assert not any(member.hidden or member.drifting.any() for member in model.members)
    assert error_on_new_input(model, lag) < NOISE / 3


@pytest.mark.parametrize(
    ("plant", "tolerance"),
    [
        pytest.param(lambda u: np.sin(2 * u), NOISE, id="static"),
        pytest.param(lambda u: lag(u, delay=40), NOISE / 2, id="dead time"),
        pytest.param(lambda u: 0.1 * np.cumsum(lag(u)), 2 * NOISE, id="integrating"),
        pytest.param(lambda u: lfilter([0, 0.1], [1, -1.6, 0.97], u), NOISE, id="resonant"),
    ],
)
def test_awkward_plants(plant, tolerance):
    u = steps(600)
    model = drn.fit(u, noisy(plant(u)), effort=QUICK)
    assert error_on_new_input(model, plant, skip=100) < tolerance


@pytest.mark.parametrize("seed", range(2))
def test_outputs_that_are_measured_at_every_fifth_sample(seed):
    def plant(u):
        poles = ([1, -1.93, 0.97], [1, -1.85, 0.96], [1, -1.9, 0.98])
        return np.column_stack([lfilter([0, 0.02], each, u) for each in poles])

    u, new = steps(1000, seed), steps(600, seed=9)
    y = np.where(np.arange(1000)[:, None] % 5, np.nan, noisy(plant(u), seed))
    model = drn.fit(u, y, effort=0.5)
    assert rmse(model.simulate(new), plant(new), 200) < NOISE


def test_networks_are_not_bound_to_a_dead_time_that_explains_nothing(monkeypatch):
    def plant(u):
        return 3 * lag(u, 0.5) ** 2

    monkeypatch.setattr(nonlinear, "_shortest_delays", lambda race, linear: (40,))
    u = np.r_[steps(300), -steps(300)]
    assert error_on_new_input(drn.fit(u, noisy(plant(u)), effort=0.5), plant) < 5 * NOISE


def test_a_dead_time_is_found_before_an_even_curve():
    def plant(u):
        return lag(u**2, delay=40)

    half = np.repeat(np.random.default_rng(0).uniform(-1, 1, 150), 4)
    u = np.r_[half, -half]
    model = drn.fit(u, noisy(plant(u)), effort=0.5)
    assert error_on_new_input(model, plant, skip=70) < 2 * NOISE


def test_many_inputs_without_effect_give_a_constant():
    u = np.column_stack([steps(300, seed) for seed in range(10)])
    y = lag(np.random.default_rng(0).normal(size=300))
    simulated = drn.fit(u, y, effort=0.3).simulate(u)
    np.testing.assert_allclose(simulated, y.mean(), atol=0.1 * y.std())


@pytest.mark.parametrize("seed", [1, 2, 6, 8])
def test_an_integrator_starts_by_default_where_its_record_did(seed):
    u = steps(600)
    y = noisy(0.1 * np.cumsum(u + 0.3 + np.random.default_rng(seed).normal(0, 0.3, 600)))
    first = drn.fit(u, y, method="linear", effort=0.3).simulate(u)[0, 0]
    assert first == pytest.approx(y[0], abs=4 * NOISE)


@pytest.mark.parametrize("pole", [1, 0.99])
def test_a_slow_plant_with_a_dead_time_starts_by_default_where_its_record_did(pole):
    u = np.r_[np.ones(40), steps(760)]
    y = lfilter([0] * 31 + [0.05], [1, -pole], u)[30:]
    model = drn.fit(u[30:], noisy(y), method="linear", effort=0.3)
    assert model.delays[0] >= 29
    assert rmse(model.simulate(u[30:])[:, 0], y, 0) < 2 * NOISE


def test_the_default_start_is_the_logs_even_if_training_skips_its_quiet_opening():
    u = np.r_[np.ones(2000), steps(500_000)]
    y = lag(u - 1, 0.95) + 1
    first = drn.fit(u, noisy(y), method="linear", effort=0.005).simulate(u[:1])[0, 0]
    assert first == pytest.approx(y[0], abs=2 * NOISE)


def ball_under_feedback(seed, samples=700):
    """A double integrator that is pushed about, and held near a stepping aim."""
    rng = np.random.default_rng(seed)
    aim, push = np.repeat(steps(samples, seed), 8), lag(rng.normal(0, 1.2, samples), 0.95)
    u, y, speed = np.zeros(samples), np.zeros(samples + 1), 0.0
    for k in range(samples):
        u[k] = 2 * (aim[k] - y[k]) - 20 * speed + rng.normal(0, 0.3)
        speed = 0.995 * speed + 0.005 * (u[k] + push[k])
        y[k + 1] = y[k] + speed
    return u, noisy(y[:-1, None], seed)


@pytest.mark.parametrize("seed", [0, 1, 2, 14, 17])  # the last two lead a smooth model astray
def test_a_model_of_a_loop_beats_the_mean_over_its_whole_record(seed):
    u, y = ball_under_feedback(seed)
    model = drn.fit(u, y, method="linear", effort=0.5)
    assert rmse(model.simulate(u, y[:20]), y) < y.std()


def test_an_unrelated_input_does_not_beat_the_mean():
    validation = drn.fit(steps(300), noisy(np.zeros(300)), effort=0.5).validation
    assert validation.rmse[0] > 0.98 * validation.mean_rmse[0]


@pytest.mark.parametrize("seed", range(6))
def test_a_slow_plant_keeps_its_dynamics_although_drift_blurs_the_held_out_error(seed):
    u = np.repeat(np.random.default_rng(seed).uniform(-1, 1, 10), 40)
    drift = lfilter([0.02], [1, -0.99], np.random.default_rng(seed + 9).normal(size=400))
    model = drn.fit(u, lag(u, 0.97) + drift, method="linear", effort=0.05)
    response = model.simulate(np.ones(100)) - model.simulate(np.zeros(100))
    assert response[2, 0] < 0.3 < 0.6 < response[-1, 0]


@pytest.mark.parametrize("seed", range(3))
def test_y_init_sets_the_level_of_a_drift_which_the_linearisation_leaves_out(seed):
    u, wander = steps(1000, seed), np.cumsum(np.random.default_rng(seed).normal(0, 0.01, 1000))
    model = drn.fit(u, noisy(lag(u) + wander), method="linear", effort=0.3)
    assert "drift state" in model.describe()
    new = steps(60, seed=9)
    for level in wander.mean() + np.array([-0.3, 0.3]):
        y = lag(new)[:, None] + level
        assert rmse(model.simulate(new, y[:20]), y, 20) < 0.15
    system = model.linearize()
    assert len(system.A) < sum(member.states for member in model.members) + sum(model.delays)
    change = model.simulate(new + 1) - model.simulate(np.r_[new[:5] + 1, new[5:]])
    expected = dlsim(system, np.arange(60) >= 5)[1]
    np.testing.assert_allclose(change, expected, atol=1e-9)


@pytest.mark.parametrize(("batches", "every", "row"), [(60, 1, 0), (3000, 90, 5)])
def test_batches_with_one_measured_value_or_none(batches, every, row):
    u, y = white(batches, 30), np.full((batches, 30), np.nan)
    y[::every, row] = 2 * u[::every, row]
    model = drn.fit(list(u), list(y), method="linear", effort=0.05)
    assert rmse(model.simulate(u[0])[:, 0], 2 * u[0]) < 0.05


def test_missing_outputs_are_left_out():
    u = steps(800)
    y = np.where(np.arange(800) % 4 == 0, noisy(lag(u)), np.nan)
    assert error_on_new_input(drn.fit(u, y, method="linear", effort=QUICK), lag) < NOISE / 2


@pytest.mark.parametrize(
    ("missing", "tried"),
    [(slice(100, 500), True), (slice(0, None, 20), True), (slice(1, None, 2), False)],
)
def test_a_smooth_model_is_tried_only_where_past_outputs_are_measured(missing, tried):
    u = steps(700)
    y = noisy(lag(u))
    y[missing] = np.nan
    candidates = drn.fit(u, y, method="linear", effort=0.3).validation.candidates
    assert any("smooth" in each.structure for each in candidates) == tried


def test_each_recording_has_its_own_start():
    us = [steps(60, seed) for seed in range(6)]
    ys = [noisy(lag(u) + (-1) ** i * 0.8 ** np.arange(60), i) for i, u in enumerate(us)]
    assert error_on_new_input(drn.fit(us, ys, method="linear"), lag) < NOISE / 2


def test_a_saturated_sensor_limits_the_simulation():
    u = np.random.default_rng(0).normal(size=400)
    model = drn.fit(u, np.minimum(noisy(lag(u)), 0.3), effort=QUICK)
    assert model.simulate(np.ones(50))[-1, 0] == 0.3
    assert model.simulate(-np.ones(50))[-1, 0] == pytest.approx(-1.0, abs=0.05)
    assert not any(member.hidden for member in model.members)
    # The first outputs hide how far the plant is beyond the limit.
    u = np.r_[np.zeros(10), np.full(10, 2.0), np.zeros(20)]
    y = np.minimum(lag(u), 0.3)
    np.testing.assert_allclose(model.simulate(u[8:], y[8:22])[:, 0], y[8:], atol=NOISE)


def test_units_and_threads_do_not_change_the_model(monkeypatch):
    u = steps(200)
    y = noisy(curved(u))
    monkeypatch.setattr(workers, "thread_count", lambda: 1)
    plain = drn.fit(u, y, effort=QUICK)
    monkeypatch.setattr(workers, "thread_count", lambda: 3)
    scaled = drn.fit(1e-7 * u, 1e5 * y + 1e7, effort=QUICK)
    assert plain.members == scaled.members
    np.testing.assert_allclose(scaled.simulate(1e-7 * u), 1e5 * plain.simulate(u) + 1e7, rtol=1e-12)


def test_the_baseline_beside_a_papers_designer_is_the_same_on_any_number_of_threads(monkeypatch):
    u, found = steps(200), []
    for count in (1, 2, 3):
        monkeypatch.setattr(workers, "thread_count", lambda count=count: count)
        model = drn.fit(u, noisy(curved(u)), method="esbp", effort=0.01)
        found.append((model.members, model.validation))
    assert found[0] == found[1] == found[2]


def test_columns_go_by_name_and_a_constant_input_has_no_effect():
    frame = pd.DataFrame({"valve": steps(200), "mode": 3.0})
    frame["level"] = noisy(lag(frame["valve"]))
    model = drn.fit(frame[["valve", "mode"]], frame["level"], method="linear", effort=QUICK)
    assert (model.inputs, model.outputs) == (("valve", "mode"), ("level",))
    shuffled = frame[["level", "mode", "valve"]].assign(mode=7.0)
    expected = model.simulate(frame[["valve", "mode"]].to_numpy())
    np.testing.assert_allclose(model.simulate(shuffled), expected, atol=1e-12)
    with pytest.raises(ValueError, match="no column 'valve'"):
        model.simulate(frame[["mode", "level"]])


def test_a_paper_method_is_scored_beside_the_same_baselines():
    u = steps(200)
    model = drn.fit(u, noisy(50 + lag(u)), method="esbp", network="hdrn", effort=0.05)
    assert model.members[0].logistic_output
    assert model.validation.rmse[0] < 0.5 * model.validation.mean_rmse[0]
    assert rmse(model.simulate(u)[:, 0], 50 + lag(u), 20) < 0.5 * model.validation.mean_rmse[0]


@pytest.mark.parametrize("method", ["auto", "linear", "gabp", "esbp"])
def test_progress_rises_on_the_way(method):
    u, shares = steps(200), []
    y = noisy(curved(u))
    drn.fit(u, y, method=method, effort=QUICK, progress=lambda share, _: shares.append(share))
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
    assert len(set(shares)) > 3


def test_an_interrupt_leaves_no_worker_running():
    def interrupt(share, stage):
        if stage == "networks":
            raise KeyboardInterrupt

    u, before = steps(300), threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        drn.fit(u, noisy(curved(u)), effort=QUICK, progress=interrupt)
    assert threading.active_count() == before


U = steps(100)


def test_rare_pulses_of_an_input_are_no_code_for_a_missing_value():
    u = np.where(np.arange(100) % 20, 1e-4 * U, 1.0)
    assert drn.fit(u, 2 * u, method="linear", effort=QUICK).validation.rmse[0] < 1e-3


@pytest.mark.parametrize(
    ("u", "y", "settings", "message"),
    [
        (U, U[:90], {}, "100 rows, but y has 90"),
        ([U, U], [U], {}, "2 recordings"),
        (np.where(np.arange(100) == 7, np.nan, U), U, {}, "'u1' is NaN or infinite in row 7"),
        (U, np.r_[U[:99], np.inf], {}, "'y1' is infinite in row 99"),
        (np.r_[U[:9], -9999, U[10:]], U, {}, "'u1' is far outside .* in row 9$"),
        (np.r_[U[:9] > 0, -9999, U[10:] > 0], U, {}, "'u1' is far outside .* in row 9$"),
        (U, np.ones(100), {}, "constant"),
        (U[:10], U[:10], {}, "too few rows"),
        (np.zeros((100, 200)), U, {}, "limits"),
        (np.zeros((100, 2, 2)), U, {}, "samples × channels"),
        (["open"] * 100, U, {}, "real numbers"),
        (pd.DataFrame(np.c_[U, U], columns=["a", "a"]), U, {}, "more than one column"),
        (U, U, {"method": "best"}, "unknown method"),
        (U, U, {"network": "hdrn"}, "chooses its own network"),
        (U, U, {"effort": 0}, "effort"),
    ],
)
def test_bad_arguments_get_a_clear_error(u, y, settings, message):
    with pytest.raises(ValueError, match=message):
        drn.fit(u, y, **settings)
