"""The numbers that loggers write where they have no reading."""

import numpy as np

NINES = [-(10.0**n - 1) - part for n in range(4, 10) for part in (0, 0.25, 0.9, 0.99, 0.999)]
_SUSPECTS = [
    *(sign * value for sign in (1, -1) for value in (999, 999.25, 999.9, 999.99, 8888, 32767)),
    *(-value for value in NINES),
    *(-99, -99.9, -99.99, -32768, 65535, 2**31 - 1, -(2**31), 2**32 - 1),
]


def suspects(values: np.ndarray) -> np.ndarray:
    """Mark the usual codes other than the `NINES`. A sound reading can have such a value too."""
    return np.isin(values, _SUSPECTS) | (np.abs(values) >= 1e20)
