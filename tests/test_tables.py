"""A code for no reading among the inputs is refused, and every sound value is taken."""

import numpy as np
import pytest
from auto_helpers import QUICK, lag, steps
from models import model_of

import drn
from drn.networks.statespace import StateSpace
from drn.tables import check_inputs

GAIN = StateSpace.of(0, 2, 1, 0, D=[[1.0, 2.0]])
SIGNALS = {"steps": steps(200), "on and off": 1.0 * (steps(200) > 0), "constant": np.ones(200)}


@pytest.mark.parametrize("signal", SIGNALS)
@pytest.mark.parametrize("code", [-9999, 65535, 3.4e38, np.nan, -np.inf])
@pytest.mark.parametrize("rows", [[40, 41, 150], slice(40, None)])
def test_a_run_refuses_an_input_without_a_reading(signal, code, rows):
    u = np.column_stack([np.full(200, 1e5), SIGNALS[signal]])
    u[rows, 1] = code
    with pytest.raises(ValueError, match=r"input 'damper' is .* in row 40$"):
        model_of(GAIN).simulate(u)


def test_a_rare_wild_value_need_not_be_a_usual_code():
    u = np.r_[steps(50), 12345.0, steps(50)]
    with pytest.raises(ValueError, match=r"input 'fuel' is far outside .* in row 50$"):
        model_of(GAIN).simulate(np.c_[u, u])


def test_two_codes_do_not_hide_each_other():
    u = SIGNALS["on and off"][:, None]
    faulty = np.r_[u[:7], [[9999.0], [-9999.0]], u[9:]]
    with pytest.raises(ValueError, match=r"in row 7 of recording 2$"):
        check_inputs([u, faulty], ("pump",))


@pytest.mark.parametrize(
    ("signal", "trained"),
    [
        pytest.param(1e6 * steps(200), 5.0, id="all of it is huge"),
        pytest.param(np.r_[np.zeros(100), np.full(100, 1e4)], 5.0, id="a huge step"),
        pytest.param(np.r_[steps(197), [1500.0] * 3], 1500.0, id="a pulse like the trained ones"),
        pytest.param(np.array([2000.0]), 5.0, id="one row"),
    ],
)
def test_a_run_takes_large_inputs_that_are_no_codes(signal, trained):
    model = model_of(GAIN, input_range=np.outer([-trained, trained], np.ones(2)))
    assert model.simulate(np.c_[signal, signal])[:, 0] == pytest.approx(3 * signal)


@pytest.mark.parametrize(("rest", "top"), [(0.0, 1500.0), (0.0, 65535.0), (-9999.0, 9999.0)])
def test_pulses_between_two_levels_are_no_codes_in_a_log(rest, top):
    pulses = np.where(np.arange(400) % 40 == 5, top, rest)
    model = drn.fit(pulses, lag(pulses - rest), method="linear", effort=QUICK)
    assert model.simulate(pulses)[:, 0] == pytest.approx(lag(pulses - rest), abs=top / 1500)
