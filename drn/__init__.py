"""Small recurrent models from plant logs, and the optimisers that train them.

Names load on first use, so that the command line starts without Numba.
"""

import gc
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
    found = globals()[name] = getattr(_imported(_HOMES[name]), name)
    return found


def _imported(module: str) -> Any:
    """Import without collecting garbage, which takes a quarter of the time and finds little."""
    if not gc.isenabled() or gc.get_freeze_count():  # the caller manages the collector
        return import_module(module)
    gc.disable()
    try:
        return import_module(module)
    finally:
        gc.freeze()  # with the next line, this moves the new objects to the oldest generation
        gc.unfreeze()
        gc.enable()


def __dir__() -> list[str]:
    return __all__
