"""Fewer garbage collections, which spend a third of a short run on imported modules' objects."""

import atexit
import gc
from importlib import import_module
from types import ModuleType


def imported(module: str) -> ModuleType:
    """Import a module without collecting meanwhile. The collector is left as it was."""
    if not gc.isenabled() or gc.get_freeze_count():  # the caller manages it
        return import_module(module)
    gc.disable()
    try:
        return import_module(module)
    finally:
        gc.freeze()  # with the next line, this moves the new objects to the oldest generation
        gc.unfreeze()
        gc.enable()


def collect_seldom() -> None:
    """Collect seldom, and not at exit. Only for a whole program, never for a caller's."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
