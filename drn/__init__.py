"""Small recurrent models from plant logs, and the optimisers that train them.

Names load on first use, so that the command line starts without Numba.
"""

from importlib import import_module
from typing import Any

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
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
