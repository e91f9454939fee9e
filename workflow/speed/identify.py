"""What every package's process does with a plant: fit, and simulate the test records."""

from collections.abc import Callable
from typing import Any

import numpy as np

from workflow.speed.clock import serve, timed

Array = np.ndarray
Simulator = Callable[[Array, Array], Array]  # from inputs and the first outputs to all outputs


def serve_fit(fit: Callable[..., Simulator], standardise: bool = True) -> None:
    """Answer with the seconds of the fit and the simulated tests. Test outputs stay unseen."""

    def answer(question: dict[str, Any]) -> tuple[float, list[Array]]:
        u, y = question["train"]
        (u0, du), (y0, dy) = ((a.mean(0), a.std(0)) if standardise else (0, 1) for a in (u, y))
        seconds, simulate = timed(lambda: fit((u - u0) / du, (y - y0) / dy, **question["options"]))
        tests = [((fed - u0) / du, (first - y0) / dy) for fed, first in question["tests"]]
        return seconds, [y0 + dy * simulate(*test) for test in tests]

    serve(answer)
