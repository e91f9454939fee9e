"""Simulated plants. Each takes a number of samples and a seed, and returns a noisy `Record`."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from drn.records.record import Record

FURNACE_SAMPLE_TIME = 5.0  # s


def random_steps(rng: np.random.Generator, samples: int, low: float, high: float) -> np.ndarray:
    """Uniformly drawn levels, each held for 3 to 12 samples."""
    return np.repeat(rng.uniform(low, high, samples), rng.integers(3, 13, samples))[:samples]


def chamber_pressure(fuel: float, damper: float, stack_temperature: float) -> float:
    """The gauge pressure, in Pa, at which as much gas leaves a furnace as enters it.

    Fuel (kg/s) burns with 18 times its mass of air. The gas leaves through the flue damper
    (% open), drawn by a 20 m stack (temperature in K), and leaks in or out through the walls. Both
    paths are orifices. The chamber fills within hundredths of a second, so this always holds.
    """
    flue_density, air_density = 353.0 / stack_temperature, 1.2  # kg/m³
    draught = 9.81 * 20.0 * (air_density - flue_density)  # Pa
    flue_area = 0.62 * np.sin(np.pi / 2 * damper / 100)  # m²
    leak_area = 0.45  # m²

    def surplus(p: float) -> float:
        flue = flue_area * np.sqrt(2 * flue_density * (p + draught))
        leak = leak_area * p * np.sqrt(2 * 0.2 / np.hypot(p, 2.0))  # laminar below about 2 Pa
        return 19.0 * fuel - flue - leak

    return float(brentq(surplus, -draught, 1e3))


def furnace(samples: int, seed: int) -> Record:
    """Glass-furnace pressure (Pa) from the commanded fuel flow (kg/s) and damper opening (%).

    The fuel valve, the damper drive, the stack gas temperature and the pressure transmitter are
    first-order lags around `chamber_pressure`. The measurement noise is 0.15 Pa.
    """
    rng = np.random.default_rng(seed)
    u = np.column_stack(
        [random_steps(rng, samples, 0.26, 0.32), random_steps(rng, samples, 40, 55)]
    )
    lags = np.array([6.0, 12.0, 90.0, 8.0])  # s: fuel, damper, stack temperature, transmitter
    substeps = 5
    share = 1 - np.exp(-FURNACE_SAMPLE_TIME / substeps / lags)
    state = np.array([0.29, 47.5, 735.0, chamber_pressure(0.29, 47.5, 735.0)])
    y = np.empty((samples, 1))
    for k in range(samples):
        y[k] = state[3]
        for _ in range(substeps):
            settled = [*u[k], 300.0 + 1500.0 * state[0], chamber_pressure(*state[:3])]
            state += share * (settled - state)
    return Record(u, y + rng.normal(0.0, 0.15, y.shape))


def _textbook(
    rule: Callable[[np.ndarray, np.ndarray], float], amplitude: float, samples: int, seed: int
) -> Record:
    """Drive y(k+1) = rule(past y, past u) with uniform noise; add 2% measurement noise."""
    rng = np.random.default_rng(seed)
    u, y = rng.uniform(-amplitude, amplitude, samples + 3), np.zeros(samples + 3)
    for k in range(3, samples + 3):
        y[k] = rule(y[k - 3 : k][::-1], u[k - 3 : k][::-1])
    y += rng.normal(0.0, 0.02 * y.std(), y.shape)
    return Record(u[3:, None], y[3:, None])


def narendra2(samples: int, seed: int) -> Record:
    """The second-order plant of Narendra and Parthasarathy (1990), with u in [-2, 2]."""

    def rule(y: np.ndarray, u: np.ndarray) -> float:
        return y[0] * y[1] * (y[0] + 2.5) / (1 + y[0] ** 2 + y[1] ** 2) + u[0]

    return _textbook(rule, 2.0, samples, seed)


def narendra3(samples: int, seed: int) -> Record:
    """The third-order plant of Narendra and Parthasarathy (1990), with u in [-1, 1]."""

    def rule(y: np.ndarray, u: np.ndarray) -> float:
        return (y[0] * y[1] * y[2] * u[1] * (y[2] - 1) + u[0]) / (1 + y[1] ** 2 + y[2] ** 2)

    return _textbook(rule, 1.0, samples, seed)


PLANTS = {"furnace": furnace, "narendra2": narendra2, "narendra3": narendra3}
