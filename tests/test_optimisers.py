"""Every method against closed forms, SciPy and the paper, and the promises that all keep."""

import math
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.optimize
from scipy.optimize import rosen, rosen_der
from scipy.optimize._numdiff import approx_derivative

import drn
from drn.networks.feedforward import FeedForward
from drn.optimisers.driver import LEAST_SQUARES, METHODS, Rules, solve
from drn.optimisers.gradient import corrected_beta
from drn.optimisers.interface import MINIMISERS
from drn.optimisers.objective import Counted, Stop
from drn.problems.mgh import PROBLEMS
from drn.problems.zheng import Quadratic, Rosenbrock, damped_sine

PUBLISHED = Path(__file__).parents[1] / "config" / "published"
every_method = pytest.mark.parametrize("method", METHODS)
with_and_without_derivatives = pytest.mark.parametrize("exact", [True, False])


class Watched:
    """A least-squares problem that any method can be given, and that records every call."""

    def __init__(self, residuals, jacobian):
        self.residuals, self.jacobian = residuals, jacobian
        self.costs, self.derivatives = [], 0

    def fun(self, x):
        r = np.asarray(self.residuals(x), dtype=float)
        self.costs.append(r @ r / 2)
        x[:] = np.nan  # a careless function must do no harm
        return r

    def jac(self, x):
        self.derivatives += 1
        return np.asarray(self.jacobian(x), dtype=float)

    def run(self, method, x0, exact=True, budget=None, **options):
        if method in LEAST_SQUARES:
            jac = self.jac if exact else None
            result = drn.least_squares(self.fun, x0, jac, method, max_nfev=budget, **options)
            return result, result.cost

        def value(x):
            self.fun(x)
            return self.costs[-1]

        jac = (lambda x: self.residuals(x) @ self.jac(x)) if exact else None
        result = drn.minimize(value, x0, jac, method, maxfev=budget, **options)
        return result, result.fun


def valley():
    problem = PROBLEMS["01_rosenbrock"]
    return Watched(problem.residuals, problem.jacobian)


@every_method
@with_and_without_derivatives
def test_solves_a_linear_problem(method, exact):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(8, 3)), rng.normal(size=8)
    result, _ = Watched(lambda x: a @ x - b, lambda x: a).run(method, np.zeros(3), exact)
    assert result.success and isinstance(result, scipy.optimize.OptimizeResult)
    np.testing.assert_allclose(result.x, np.linalg.lstsq(a, b)[0], atol=1e-4)


@every_method
@with_and_without_derivatives
@pytest.mark.parametrize("budget", [1, 2, 7, 40, 300])
def test_counts_are_true_budgets_kept_and_the_best_point_returned(method, exact, budget):
    problem, x0 = valley(), np.array([-1.2, 1.0])
    result, cost = problem.run(method, x0, exact, budget)
    assert result.nfev == len(problem.costs) <= budget and result.njev == problem.derivatives
    assert (
        cost == np.nanmin(problem.costs) == pytest.approx(rosen(result.x) / 2, rel=1e-12, abs=1e-20)
    )
    assert list(x0) == [-1.2, 1.0] and (cost < 1e-8 or not result.success)


@every_method
@with_and_without_derivatives
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_wall_of_nan_is_no_success(method, exact, bad):
    problem = Watched(lambda x: x - 5 if x[0] < 1 else x * bad, lambda x: np.eye(1))
    result, cost = problem.run(method, [0.0], exact)
    assert not result.success and result.x[0] < 1 and cost < 12.5
    result, _ = problem.run(method, [2.0], exact)
    assert not result.success and "NaN" in result.message and result.x[0] == 2


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"bp"}))
def test_backs_off_from_overflow(method):
    problem = Watched(lambda x: [math.exp(x[0]) - 2], lambda x: [[math.exp(x[0])]])
    options = {} if method in LEAST_SQUARES else {"gtol": 1e-9}
    result, _ = problem.run(method, [-8.0], **options)
    assert result.x[0] == pytest.approx(math.log(2), abs=1e-5)


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"powell"}))
def test_a_wrong_derivative_is_no_success(method):
    result, _ = Watched(lambda x: x - 1, lambda x: -np.eye(2)).run(method, [3.0, 4.0])
    assert not result.success and list(result.x) == [3, 4]


@pytest.mark.parametrize("method", MINIMISERS)
def test_an_unbounded_function_is_no_success(method):
    assert not drn.minimize(lambda x: x[0], [0.0], lambda x: [1.0], method).success


@pytest.mark.parametrize("method", LEAST_SQUARES)
def test_fewer_residuals_than_unknowns(method):
    result = drn.least_squares(lambda x: [x[0] * x[1] + x[2] - 3], [1, 1, 1, 1], method=method)
    assert result.success and result.cost < 1e-15 and result.jac.shape == (1, 4)


def test_a_direction_that_does_not_descend_restarts():
    x = np.array([-1.2, 1.0])
    objective = Counted(Rosenbrock(), np.inf, np.zeros(6), x.copy())
    here = objective.point(x)
    there, _, stop = METHODS["cgm-oc"]().step(objective, here, (here.g, 1.0))  # straight uphill
    assert stop == Stop.RUNNING and there.f < here.f
    np.testing.assert_allclose((x - there.x) / here.g, (x - there.x)[0] / here.g[0])


def test_marquardt_recovers_from_a_start_where_the_jacobian_is_huge():
    result = drn.least_squares(lambda x: np.exp(x) - [2, 3], [90.0, 1.0])
    assert result.success
    np.testing.assert_allclose(result.x, np.log([2, 3]))


def test_marquardt_succeeds_where_the_jacobian_vanishes_at_the_minimum():
    result = drn.least_squares(lambda x: x**2 + 1, [3.0], lambda x: np.diag(2 * x))
    assert result.success and result.cost == pytest.approx(0.5)


def test_cgm_oc_lies_between_fletcher_reeves_and_polak_ribiere():
    g, near, far = np.array([1.0, 0.0]), np.array([0.1, 1.0]), np.array([0.5, 1.0])
    assert corrected_beta(g, near, 0.175) == corrected_beta(g, near, np.inf) == near @ near
    assert corrected_beta(g, far, 0.175) == pytest.approx(far @ (far - g))
    assert corrected_beta(g, near, 0.0) == pytest.approx(near @ (near - g))


def test_osbp_takes_the_exact_step_on_a_quadratic():
    x = np.array([1.0, -2, 0, 3, 9])
    g = Quadratic().gradient(x)[1]
    hessian = approx_derivative(lambda x: Quadratic().gradient(x)[1], x)
    run = solve(Quadratic(), x, "osbp", Rules(1))
    np.testing.assert_allclose(run.x, x - g @ g / (g @ hessian @ g) * g, rtol=1e-7)


def test_the_first_lm_direction_is_the_printed_one():
    problem, x = PROBLEMS["01_rosenbrock"], np.array([-1.2, 1.0])
    jacobian, r = problem.jacobian(x), problem.residuals(x)
    d = np.linalg.solve(jacobian.T @ jacobian + 1e4 * np.eye(2), -jacobian.T @ r)
    step = drn.least_squares(problem.residuals, x, problem.jacobian, "lm", maxiter=1).x - x
    np.testing.assert_allclose(step / np.linalg.norm(step), d / np.linalg.norm(d))


@pytest.mark.parametrize(
    ("table", "problem", "most", "minimum"),
    [("rosenbrock", Rosenbrock(), 49, [1, 1]), ("quadratic", Quadratic(), 14, [2.5, 2.5, 3, 4, 5])],
)
def test_cgm_oc_from_the_printed_starts(table, problem, most, minimum):
    for start in pd.read_csv(PUBLISHED / f"{table}.csv").start:
        x0 = np.array(start.split(), dtype=float)
        run = solve(problem, x0, "cgm-oc", Rules(most, tolerance=1e-5), precision=1e-8)
        assert run.stop == Stop.CONVERGED
        np.testing.assert_allclose(run.x, minimum, atol=1e-4)


@pytest.mark.parametrize("name", PROBLEMS)
def test_marquardt_finds_the_published_minimum(name):
    problem = PROBLEMS[name]
    result = drn.least_squares(problem.residuals, problem.start, problem.jacobian)
    assert result.success
    assert any(2 * result.cost == pytest.approx(f, rel=1e-5, abs=1e-12) for f in problem.minima)
    np.testing.assert_array_equal(result.jac, problem.jacobian(result.x))


def test_marquardt_does_not_depend_on_units():
    problem, units = PROBLEMS["15_kowalik_osborne"], 2.0 ** np.array([-30, 0, 12, 25])
    plain = drn.least_squares(problem.residuals, problem.start, problem.jacobian)
    scaled = drn.least_squares(
        lambda x: 2.0**-25 * problem.residuals(x * units),
        problem.start / units,
        lambda x: 2.0**-25 * problem.jacobian(x * units) * units,
    )
    assert scaled.nit == plain.nit
    np.testing.assert_allclose(scaled.x * units, plain.x, rtol=1e-7)


def test_restarts_leave_a_local_minimum_and_all_count():
    problem = PROBLEMS["02_freudenstein_roth"]
    once = drn.least_squares(problem.residuals, problem.start)
    watched = Watched(problem.residuals, problem.jacobian)
    again, cost = watched.run("marquardt", problem.start, goal=1e-12, restarts=200)
    assert once.cost > 24 and cost <= 1e-12 and again.success and again.nfev == len(watched.costs)
    missed, _ = watched.run("marquardt", problem.start, goal=1e-12, restarts=200, maxiter=3)
    assert not missed.success and missed.nit == 3


@pytest.mark.parametrize("jac", [None, rosen_der])
def test_plugs_into_scipy(jac):
    seen = []
    result = scipy.optimize.minimize(
        rosen, [-1.2, 1], method=drn.minimize, jac=jac, tol=1e-6, callback=seen.append,
        options={"method": "dfp"},
    )  # fmt: skip
    assert result.success and len(seen) == result.nit
    np.testing.assert_allclose(result.x, 1, atol=1e-4)


def test_scipy_conventions():
    def both(x, shift):
        return rosen(x - shift), rosen_der(x - shift)

    def stop(intermediate_result):
        raise StopIteration

    np.testing.assert_allclose(drn.minimize(both, [0, 0], True, args=2.0).x, 3, atol=1e-4)
    stopped = drn.minimize(rosen, [0, 0], callback=stop)
    assert (stopped.nit, stopped.success, stopped.status) == (1, False, 99)
    fitted = drn.least_squares(lambda x, a, b: x - a * b, 0, args=(2,), kwargs={"b": 3})
    assert fitted.x == pytest.approx([6]) and fitted.status > 0
    with pytest.raises(ValueError, match="bounds"):
        scipy.optimize.minimize(rosen, [0, 0], method=drn.minimize, bounds=[(0, 1)] * 2)
    with pytest.raises(ValueError, match="choose from bp, osbp"):
        drn.minimize(rosen, [0, 0], method="cgm")
    with pytest.warns(scipy.optimize.OptimizeWarning, match="max_iter"):
        drn.minimize(rosen, [1, 1], max_iter=3)


def test_the_compiled_loop_takes_the_same_steps_and_can_be_interrupted():
    problem, x0 = FeedForward(1, 5, 1).error(*damped_sine()), np.linspace(-1, 1, 16)
    python, compiled = (solve(problem, x0, "osbp", Rules(20), compiled=c) for c in (False, True))
    np.testing.assert_allclose(compiled.trace, python.trace, rtol=1e-9)
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
    with pytest.raises(KeyboardInterrupt):
        solve(problem, x0, "osbp", Rules(10**7), compiled=True)
    signal.signal(signal.SIGVTALRM, before)
