"""The damped sine of Zheng et al., from many starts, by SciPy's methods and by ours."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy import optimize

from drn.compiled import Array
from drn.networks.feedforward import FeedForward
from drn.optimisers.driver import Rules, solve_with_restarts
from drn.optimisers.interface import least_squares
from drn.problems.zheng import damped_sine
from workflow.lib.job import Row
from workflow.speed.clock import best, timed
from workflow.speed.sides import agree

X, TARGET = damped_sine()
INPUTS = np.column_stack([X, np.ones(len(X))])
SCREENED = 10  # starts on which SciPy's fastest setting is chosen
Solver = Callable[[Iterator[Array]], Array]


def _layers(w: Array) -> tuple[Array, Array]:
    q = len(w) // 3
    return np.tanh(INPUTS @ w[: 2 * q].reshape(q, 2).T), w[2 * q : -1]


def residuals(w: Array) -> Array:
    """The network's misses, in plain NumPy."""
    h, v = _layers(w)
    return h @ v + w[-1] - TARGET[:, 0]


def jacobian(w: Array) -> Array:
    """Their derivatives, one row a residual."""
    h, v = _layers(w)
    inner = (v * (1 - h * h))[:, :, None] * INPUTS[:, None, :]
    return np.hstack([inner.reshape(len(h), -1), h, INPUTS[:, 1:]])


def by_scipy(method: str, attempt: int, cost: float, cap: int, starts: Iterator[Array]) -> Array:
    """Stop at the very evaluation that meets the goal. Restart after `attempt` evaluations."""

    def watched(w: Array) -> Array:
        r = residuals(w)
        if r @ r / 2 <= cost:
            raise InterruptedError(w.copy())
        return r

    def with_gradient(w: Array) -> tuple[float, Array]:
        r = watched(w)
        return r @ r / 2, r @ jacobian(w)

    try:
        for _ in range(cap // attempt):
            if method == "BFGS":
                limit = {"maxiter": attempt}
                found = optimize.minimize(with_gradient, next(starts), jac=True, options=limit)
            else:
                found = optimize.least_squares(
                    watched, next(starts), jacobian, method=method, max_nfev=attempt
                )
    except InterruptedError as reached:
        return reached.args[0]
    return found.x


def _fastest(solvers: dict[Any, Solver], starts: Callable[[int], Iterator[Array]]) -> Any:
    """The key of the solver that is through the first starts soonest. Losers are cut short."""
    spent = dict.fromkeys(solvers, 0.0)
    done = dict.fromkeys(solvers, 0)
    while done[key := min(spent, key=spent.__getitem__)] < SCREENED:
        spent[key] += timed(partial(solvers[key], starts(done[key])))[0]
        done[key] += 1
    print(spent, done)
    return key


def measure(job: Any) -> Iterator[Row]:
    """Time all starts, failures included."""
    how, count = job.params.sine, job.params.settings["sine_starts"]
    network, cost, cap = FeedForward(1, how["hidden"], 1), how["goal"] * len(X), how["cap"]
    problem = network.error(X, TARGET)
    rules = Rules(cap, how["goal"], patience=how["patience"], progress=how["progress"])

    def starts(seed: int) -> Iterator[Array]:
        rng = np.random.default_rng([job.params.seed, 0, seed])
        while True:
            yield rng.uniform(-how["start_range"], how["start_range"], network.size)

    def successes(solver: Solver) -> int:
        ends = [residuals(solver(starts(seed))) for seed in range(count)]
        return sum(r @ r / 2 <= cost * (1 + 1e-9) for r in ends)

    w = next(starts(0))
    r, jacobian_t = (part[..., : len(X)] for part in problem.linearise(w))
    gap = agree("damped sine", (r, jacobian_t.T), (residuals(w), jacobian(w)))

    scipys: dict[Any, Solver] = {
        (method, attempt): partial(by_scipy, method, attempt, cost, cap)
        for method, attempt in product(("lm", "trf", "BFGS"), job.params.settings["sine_attempts"])
    }
    method, attempt = _fastest(scipys, starts)
    theirs = partial(successes, scipys[method, attempt])
    peer_met, peer_seconds = theirs(), best(theirs, repeats=2)
    ours: dict[str, Solver] = {
        "Damped sine": lambda ws: (
            solve_with_restarts(problem, ws, "marquardt", rules, compiled=True).x
        ),
        "Damped sine, on SciPy's Python functions": lambda ws: (
            least_squares(residuals, next(ws), jacobian, goal=cost, restarts=cap, maxiter=cap).x
        ),
    }
    for task, solver in ours.items():
        met = successes(solver)
        yield {
            "task": task,
            "size": f"{count} starts to {how['goal']:g}",
            "peer": f"SciPy {method}",
            "gap": gap,
            "ours_seconds": best(partial(successes, solver), repeats=2),
            "peer_seconds": peer_seconds,
            "note": f"We meet the goal from {met} starts and SciPy from {peer_met}, with at most "
            f"{attempt:,} evaluations before a restart.",
        }
