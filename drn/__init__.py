"""Small recurrent models from plant logs, and the optimisers that train them.

Names load on first use, so that the command line starts without Numba.
"""

from typing import Any

from drn.garbage import imported

_HOMES = {
    "fit": "drn.design.fit",
    "load": "drn.model",
    "Model": "drn.model",
    "minimize": "drn.optimisers.interface",
    "least_squares": "drn.optimisers.interface",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'drn' has no attribute {name!r}")
    found = globals()[name] = getattr(imported(_HOMES[name]), name)
    return found


def __dir__() -> list[str]:
    return __all__
