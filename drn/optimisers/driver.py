"""The one loop that runs every method. It owns stopping, counting and the trace."""

import math
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from drn.compiled import Array, allow_interrupt, kernel
from drn.optimisers import gradient, lm, marquardt
from drn.optimisers.objective import (
    GRADIENTS,
    JACOBIANS,
    LOWEST,
    SPENT,
    WORK,
    Accumulated,
    Counted,
    Differenced,
    Point,
    Sloped,
    Stop,
    along,
    dot,
)

METHODS: dict[str, Callable[..., Any]] = {
    "bp": gradient.BackPropagation,
    "osbp": gradient.OptimalStep,
    "dfp": gradient.VariableMetric,
    "lm": lm.LevenbergMarquardt,
    "powell": lm.LevenbergMarquardt,
    "cgm-oc": gradient.ConjugateGradients,
    "fletcher-reeves": partial(gradient.ConjugateGradients, threshold=np.inf),
    "polak-ribiere": partial(gradient.ConjugateGradients, threshold=0.0),
    "marquardt": marquardt.Marquardt,
}
LEAST_SQUARES = ("lm", "powell", "marquardt")  # the methods that need residuals


class Rules(NamedTuple):
    """When a run stops. All but the iteration cap are off by default."""

    iterations: float = 1000
    goal: float = -np.inf  # the objective is this low
    budget: float = np.inf  # the work is used up
    tolerance: float = 0.0  # step and change of f are both below it (Zheng et al., 2.4, step 4)
    gtol: float = -1.0  # no component of the gradient is larger
    patience: float = 0  # the last so many iterations ...
    progress: float = 0.0  # ... lowered f by less than this share


class Result(NamedTuple):
    """The lowest point of a run, and how the run went."""

    x: Array
    f: float
    stop: Stop
    iterations: int
    work: float  # in evaluations of the objective; derivatives count as the problem's `costs` say
    derivatives: int  # exact gradients and Jacobians asked for
    trace: Array  # work and f: one row for the start and one for each iteration
    gradient: Array  # at the lowest iterate
    memory: Any  # what the method knew at the end


def _drive(
    method: Any, objective: Any, tally: Array, x: Array, rules: Rules, callback: Any, stride: int
) -> tuple[Array, Any, Stop, Array]:
    here, memory = method.start(objective, x)
    trace = [(tally[WORK], here.f)]
    stop, lowest = Stop.RUNNING, here
    while True:
        iteration, steepest = len(trace) - 1, np.abs(here.g).max()
        lowest = here if here.f < lowest.f else lowest
        back = iteration - int(rules.patience)
        if tally[LOWEST] <= rules.goal:
            stop = Stop.GOAL
        elif tally[SPENT]:
            stop = Stop.BUDGET
        elif not math.isfinite(here.f + steepest):
            stop = Stop.NOT_FINITE
        elif stop == Stop.RUNNING:
            if steepest <= rules.gtol and here.f == lowest.f:
                stop = Stop.CONVERGED
            elif iteration >= rules.iterations:
                stop = Stop.ITERATIONS
            elif 0 <= back < iteration and here.f > (1 - rules.progress) * trace[back][1]:
                stop = Stop.STALLED
        if stop != Stop.RUNNING:
            return lowest.g, memory, stop, np.array(trace)
        if iteration % stride == 0:
            allow_interrupt()
        there, memory, stop = method.step(objective, here, memory)
        if abs(there.f - here.f) < rules.tolerance and stop != Stop.NOT_FINITE:
            moved = along(there.x, -1.0, here.x)
            if dot(moved, moved) < rules.tolerance**2:
                stop = Stop.CONVERGED
        here = there
        trace.append((tally[WORK], here.f))
        if callback is not None and callback(here):
            stop = Stop.CALLBACK


@cache
def _compiled_drive(*kinds: Any) -> Any:
    return kernel(_drive, *kinds)


def solve(
    problem: Any,
    x0: Array,
    method: str,
    rules: Rules,
    *,
    callback: Callable[[Point], Any] | None = None,
    differences: Literal["none", "slopes", "all"] = "none",
    compiled: bool = False,
    **settings: Any,
) -> Result:
    """Minimise a problem (see `drn.optimisers.objective`) by a method named in `METHODS`.

    `settings` go to the method. `callback` sees each iterate and stops the run by returning True.
    `differences` puts difference quotients in the place of "all" derivatives, or only of the
    "slopes" in line searches, for a problem whose gradient is approximate. `compiled` runs the
    whole loop in Numba, which needs a problem declared `with_methods`, and no callback.
    """
    if method not in METHODS:
        raise ValueError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    stepper = METHODS[method](**settings)
    stepper = type(stepper)(*(v if isinstance(v, bool) else float(v) for v in stepper))
    x = np.array(x0, dtype=float)
    tally = np.zeros(LOWEST + 1)
    tally[LOWEST] = np.inf
    counted = (Accumulated if hasattr(problem, "normal") else Counted)(
        problem, float(rules.budget), tally, x.copy()
    )
    objective: Any = counted
    if differences != "none" or method == "powell":
        sizes = np.where(x == 0, 1.0, np.minimum(np.abs(x), 1.0))
        objective = (Sloped if differences == "slopes" else Differenced)(counted, sizes)
    kinds: Any = map(type, (stepper, objective, problem))
    drive = _compiled_drive(*kinds) if compiled else _drive
    # So many iterations take about a millisecond, after which a compiled loop looks for Ctrl-C.
    stride = 1 + int(1e6 / getattr(problem, "samples", np.inf) / len(x)) if compiled else 1
    with np.errstate(all="ignore"):
        g, memory, stop, trace = drive(
            stepper, objective, tally, x, Rules(*map(float, rules)), callback, stride
        )
    derivatives = int(tally[GRADIENTS] + tally[JACOBIANS])
    f, work = float(tally[LOWEST]), float(tally[WORK])
    return Result(counted.best, f, Stop(stop), len(trace) - 1, work, derivatives, trace, g, memory)


def solve_with_restarts(
    problem: Any, starts: Iterable[Array], method: str, rules: Rules, **options: Any
) -> Result:
    """Solve from one start after another until the goal is met, and return the lowest point.

    All attempts share the iteration cap and the budget, and all count in the result.
    `rules.patience` and `rules.progress` say when an attempt is given up.
    """
    runs: list[Result] = []
    traces, iterations, work = [], 0, 0.0
    for x0 in starts:
        left = rules._replace(iterations=rules.iterations - iterations, budget=rules.budget - work)
        run = solve(problem, x0, method, left, **options)
        traces.append(run.trace[bool(runs) :] + (work, 0.0))
        runs.append(run)
        iterations, work = iterations + run.iterations, work + run.work
        if run.stop in (Stop.GOAL, Stop.BUDGET, Stop.CALLBACK) or iterations >= rules.iterations:
            break
    best = min(runs, key=lambda run: run.f)
    return best._replace(
        stop=best.stop if runs[-1].stop != Stop.CALLBACK else Stop.CALLBACK,
        iterations=iterations,
        work=work,
        derivatives=sum(run.derivatives for run in runs),
        trace=np.concatenate(traces),
    )
