"""`drn.fit` as a process of its own, like the peers."""

from typing import Any

import drn
from workflow.speed.identify import Array, Simulator, serve_fit


def _fit(u: Array, y: Array, **options: Any) -> Simulator:
    return drn.fit(u, y, **options).simulate


if __name__ == "__main__":
    serve_fit(_fit, standardise=False)
