"""The optimisers for anyone's problem, with SciPy's calling conventions and results."""

import inspect
import math
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult, OptimizeWarning

from drn.compiled import Array
from drn.optimisers.driver import LEAST_SQUARES, METHODS, Result, Rules, solve, solve_with_restarts
from drn.optimisers.marquardt import steepness, weighted_norm
from drn.optimisers.objective import Point, Stop

Function = Callable[..., Any]
MINIMISERS = tuple(name for name in METHODS if name not in LEAST_SQUARES)

# The message of each outcome, and its status from `minimize` and from `least_squares`.
_OUTCOMES = {
    Stop.GOAL: ("The goal was reached.", 0, 2),
    Stop.CONVERGED: ("The tolerance was met.", 0, 1),
    Stop.ITERATIONS: ("The limit on iterations was reached.", 1, 0),
    Stop.BUDGET: ("The limit on evaluations was reached.", 1, 0),
    Stop.STALLED: ("Progress stalled short of the goal.", 2, -3),
    Stop.NO_DESCENT: ("No lower point was found: rounding error, or a wrong derivative.", 2, -3),
    Stop.NOT_FINITE: ("The function or its derivative is NaN or infinite here or nearby.", 3, -1),
    Stop.CALLBACK: ("The callback raised StopIteration.", 99, -2),
}


class _Scalar:
    """A user's function as a problem. It gets copies, so neither side can alter the other's."""

    costs = (1.0, 1.0)

    def __init__(self, fun: Function, jac: Any, args: tuple) -> None:
        self.fun, self.jac, self.args = fun, jac, args

    def value(self, x: Array) -> float:
        return _number(_call(self.fun, x, self.args))

    def gradient(self, x: Array) -> tuple[float, Array]:
        if self.jac is True:
            f, g = _call(self.fun, x, self.args, lambda: (np.nan, x * np.nan))
        else:
            f, g = self.value(x), _call(self.jac, x, self.args, lambda: x * np.nan)
        if np.size(g) != len(x):
            raise ValueError(f"the gradient has {np.size(g)} entries, but x has {len(x)}")
        return _number(f), np.array(g, dtype=float).ravel()


class _Squares:
    """A user's residuals as a problem. It keeps the lowest ones."""

    samples, costs = 1.0, (1.0, 1.0)

    def __init__(self, fun: Function, jac: Function) -> None:
        self.fun, self.jac = fun, jac
        self.lowest, self.lowest_sum = np.array([np.nan]), np.nan

    def residuals(self, x: Array) -> Array:
        r = np.array(_call(self.fun, x, (), lambda: self.lowest * np.nan), dtype=float, ndmin=1)
        if r.ndim > 1:
            raise ValueError(f"fun must return a vector of residuals, not shape {r.shape}")
        if (squares := r @ r) < self.lowest_sum or not math.isfinite(self.lowest_sum):
            self.lowest, self.lowest_sum = r, squares
        return r

    def value(self, x: Array) -> float:
        r = self.residuals(x)
        return r @ r / 2

    def gradient(self, x: Array) -> tuple[float, Array]:
        r = self.residuals(x)
        return r @ r / 2, r @ self.jacobian(x, len(r))

    def linearise(self, x: Array) -> tuple[Array, Array]:
        r = self.residuals(x)
        return r, self.jacobian(x, len(r)).T

    def jacobian(self, x: Array, count: int) -> Array:
        shape = (count, len(x))
        jacobian = np.array(_call(self.jac, x, (), lambda: np.full(shape, np.nan)), float, ndmin=2)
        if jacobian.shape != shape:
            raise ValueError(f"the Jacobian has shape {jacobian.shape}, but should have {shape}")
        return jacobian


def _call(function: Function, x: Array, args: tuple, on_overflow: Function = lambda: np.nan) -> Any:
    try:
        return function(x.copy(), *args)
    except (OverflowError, FloatingPointError):  # as `math.exp` raises where NumPy gives infinity
        return on_overflow()


def _number(value: Any) -> float:
    if np.size(value) != 1:
        raise ValueError(f"fun must return one number, not shape {np.shape(value)}")
    return np.asarray(value, dtype=float).ravel()[0]


def _start(x0: Any, method: str, choices: tuple[str, ...]) -> Array:
    if method not in choices:
        raise ValueError(f"unknown method {method!r}; choose from {', '.join(choices)}")
    x = np.array(x0, dtype=float, ndmin=1)
    if x.ndim > 1 or not x.size or not np.isfinite(x).all():
        raise ValueError("x0 must be a vector of finite numbers")
    return x


def _differences(jac: Any) -> Any:
    if callable(jac) or jac is True:
        return "none"
    if jac not in (None, False, "2-point", "3-point"):
        raise ValueError("jac must be a function, or None for difference quotients")
    return "all"


def _watcher(callback: Function | None) -> Callable[[Point], bool] | None:
    if callback is None:
        return None
    wants_result = set(inspect.signature(callback).parameters) == {"intermediate_result"}

    def watch(here: Point) -> bool:
        try:
            if wants_result:
                callback(intermediate_result=OptimizeResult(x=here.x.copy(), fun=here.f))
            else:
                callback(here.x.copy())
        except StopIteration:
            return True
        return False

    return watch


def _summary(run: Result, status_column: int) -> dict[str, Any]:
    return {
        "x": run.x,
        "success": run.stop in (Stop.GOAL, Stop.CONVERGED),
        "message": _OUTCOMES[run.stop][0],
        "status": _OUTCOMES[run.stop][status_column],
        "nit": run.iterations,
        "nfev": int(run.work),
        "njev": run.derivatives,
    }


def minimize(
    fun: Function,
    x0: Any,
    jac: Any = None,
    method: str = "cgm-oc",
    *,
    args: Any = (),
    tol: float | None = None,
    callback: Function | None = None,
    options: dict[str, Any] | None = None,
    **keywords: Any,
) -> OptimizeResult:
    """Minimise `fun(x, *args)` without constraints, as `scipy.optimize.minimize` does.

    `method` is "cgm-oc", "fletcher-reeves", "polak-ribiere", "dfp", "osbp" or "bp". `jac` is the
    gradient's function, True if `fun` returns the value and the gradient, or None for central
    differences. Options go in `options` or as keywords: `gtol` (or `tol`; 1e-5) bounds the
    gradient, `maxiter` (1000 for each unknown) and `maxfev` limit the work, `goal` stops at a value
    low enough, and the method's own settings are `precision`, `threshold`, `rate` and `momentum`.

    The result holds the lowest point evaluated. This function is also a method for SciPy:
    `scipy.optimize.minimize(fun, x0, method=drn.minimize, options={"method": "dfp"})`.
    """
    settings = {**(options or {}), **keywords}
    method = method.lower()
    x = _start(x0, method, MINIMISERS)
    if settings.pop("bounds", None) is not None or settings.pop("constraints", None):
        raise ValueError(f"{method} handles neither bounds nor constraints")
    rules = Rules(
        iterations=_given(settings.pop("maxiter", None), 1000 * len(x)),
        budget=_given(settings.pop("maxfev", None), np.inf),
        gtol=_given(settings.pop("gtol", tol), 1e-5),
        goal=settings.pop("goal", -np.inf),
    )
    show = settings.pop("disp", False)
    known = {name: settings.pop(name) for name in METHODS[method]()._fields if name in settings}
    if unused := [name for name, value in settings.items() if value is not None]:
        warnings.warn(f"{method} does not use {', '.join(unused)}", OptimizeWarning, stacklevel=2)
    problem = _Scalar(fun, jac, args if isinstance(args, tuple) else (args,))
    run = solve(
        problem,
        x,
        method,
        rules,
        callback=_watcher(callback),
        differences=_differences(jac),
        **known,
    )
    f = run.f if np.isfinite(run.f) else np.nan
    result = OptimizeResult(fun=f, jac=run.gradient, **_summary(run, 1))
    if show:
        print(result)
    return result


def _given(value: float | None, default: float) -> float:
    return default if value is None else value


def least_squares(
    fun: Function,
    x0: Any,
    jac: Any = None,
    method: str = "marquardt",
    *,
    args: tuple = (),
    kwargs: dict[str, Any] | None = None,
    max_nfev: int | None = None,
    maxiter: int | None = None,
    callback: Function | None = None,
    goal: float = -np.inf,
    restarts: int = 0,
    seed: int = 0,
    **settings: Any,
) -> OptimizeResult:
    """Minimise the cost, half the sum of squares of `fun(x, *args, **kwargs)`, as SciPy's does.

    `method` is "marquardt", or the paper's "lm" or "powell". `jac` gives the Jacobian, one row a
    residual; None uses difference quotients, whose calls count in `nfev` and `max_nfev`. There may
    be fewer residuals than unknowns. `maxiter` is 1000 for each unknown. `marquardt` takes `ftol`,
    `xtol` and `gtol` (1e-10, all relative), a first `damping`, and `scaled`.

    With `restarts`, a run that ends or stalls above the cost `goal` starts again, up to so many
    times, from `x0` plus normal noise as large as its root mean square, drawn from `seed`.
    The result holds the lowest point evaluated.
    """
    x = _start(x0, method, LEAST_SQUARES)
    if jac is True:
        raise ValueError("jac must be a function, or None for difference quotients")
    if unknown := sorted(set(settings) - set(METHODS[method]()._fields)):
        raise TypeError(f"{method} does not take {', '.join(unknown)}")

    def bound(function: Any) -> Function:
        return lambda x: function(x, *args, **(kwargs or {}))

    def starts() -> Iterator[Array]:
        rng, spread = np.random.default_rng(seed), np.sqrt(np.mean(x**2)) or 1.0
        yield x
        yield from (x + rng.normal(0, spread, len(x)) for _ in range(restarts))

    rules = Rules(_given(maxiter, 1000 * len(x)), goal, _given(max_nfev, np.inf))
    if method != "marquardt":
        rules = rules._replace(tolerance=1e-10)
    if restarts and goal > -np.inf:
        rules = rules._replace(patience=10, progress=0.1)
    problem = _Squares(bound(fun), bound(jac))
    how = {"callback": _watcher(callback), "differences": _differences(jac), **settings}
    run = solve_with_restarts(problem, starts(), method, rules, **how)
    if method != "marquardt" and run.stop == Stop.CONVERGED:  # the paper asks only for a short step
        curvature = np.diag(run.memory[0].matrix)
        flat = max(1e-5 * np.sqrt(2 * run.f), 1e-8 * weighted_norm(run.x, curvature), 1e-12)
        if steepness(run.gradient, curvature) > flat:
            run = run._replace(stop=Stop.NO_DESCENT)
    return OptimizeResult(
        cost=problem.lowest_sum / 2,
        fun=problem.lowest,
        jac=run.memory[0].jacobian_t.T,
        grad=run.gradient,
        optimality=np.abs(run.gradient).max(),
        active_mask=np.zeros(len(x), dtype=int),
        **_summary(run, 2),
    )
