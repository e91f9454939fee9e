"""Adding and deleting hidden units of HDRN and IO-DRN, in place and for a whole population.

Each row of `weights` is a network, in the order of `drn.networks.recurrent_kernels`.
"""

from drn.compiled import Array, brief, shared
from drn.networks.recurrent_kernels import widths


@shared
def weight_count(iodrn: bool, r: int, q: int, p: int) -> int:
    """The number of weights and thresholds."""
    contexts, others = widths(iodrn, r, q, p)
    return q * (contexts + others + p) + p


@shared
def _touches(iodrn: bool, r: int, q: int, p: int, unit: int, i: int) -> bool:
    """Whether weight i leads to or from a unit, or from its context in HDRN."""
    contexts, others = widths(iodrn, r, q, p)
    owner, place = divmod(i, contexts + others + p)
    return owner == unit or (not iodrn and owner < q and place == unit)


@brief
def append(
    iodrn: bool, r: int, p: int, weights: Array, hidden: Array, rows: Array, fresh: Array
) -> None:
    """Give these rows a last unit. `fresh` has a number for each weight of each grown network."""
    done = 0
    for row in rows:
        old, q = weight_count(iodrn, r, hidden[row], p), hidden[row] + 1
        count = weight_count(iodrn, r, q, p)
        for i in range(count - 1, -1, -1):
            if _touches(iodrn, r, q, p, q - 1, i):
                weights[row, i] = fresh[done + i]
            else:
                old -= 1
                weights[row, i] = weights[row, old]
        hidden[row], done = q, done + count


@brief
def delete(
    iodrn: bool, r: int, p: int, weights: Array, hidden: Array, rows: Array, units: Array
) -> None:
    """Take one of the `units` from each of these rows, and close the gaps."""
    for g, row in enumerate(rows):
        kept, q = 0, hidden[row]
        for i in range(weight_count(iodrn, r, q, p)):
            if not _touches(iodrn, r, q, p, units[g], i):
                weights[row, kept] = weights[row, i]
                kept += 1
        hidden[row] = q - 1
