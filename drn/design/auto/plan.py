"""The designer's first two steps: what it may spend, and which samples it holds out."""

from typing import NamedTuple

import numpy as np

from drn.compiled import Array
from drn.design.auto.coarse import rough_dead_times, stride_of
from drn.design.auto.data import FOLDS, Data, blocks, excerpt
from drn.design.auto.fold import Fold
from drn.design.auto.onsets import dead_times, hidden_dead_times, shortened
from drn.design.auto.recipe import MOST_WEIGHTS, Recipe

GROWTH = 2 / 3  # the power of the number of output values with which the budget grows
_CROSS_VALIDATED = 2500  # longer records hold out one fold only


def budget(everything: Data, effort: float) -> float:
    """The work for a log. On a short record, a wider search mostly finds luckier models."""
    work = effort * float(np.clip(0.1 * everything.y.size**GROWTH, 3.0, 70.0))
    return 1.5 * work if len(everything.y) > _CROSS_VALIDATED else work


class Plan(NamedTuple):
    """All that is settled before the first model is trained."""

    everything: Data
    data: Data  # the samples that the search uses
    work: float  # in the units of `Recipe.cost`
    onsets: tuple[int, ...]  # each input's dead time
    stride: int  # above 1 if the log is sampled much faster than the plant moves
    rough_onsets: tuple[int, ...]  # from the means of so many samples
    hidden_onsets: dict[int, int]  # those of inputs that act only in a square or a product
    any_effect: bool  # whether an input was seen to have one
    folds: list[Fold]
    most_weights: int = MOST_WEIGHTS

    @classmethod
    def of(cls, everything: Data, work: float, one_fold: bool = False) -> "Plan":
        """`one_fold` holds out a single fold, even of a short record."""
        # 1. A budget of work sets how many samples the search uses.
        m, p = everything.u.shape[1], everything.y.shape[1]
        typical = Recipe(3 + p, (0,) * m, hidden=8)
        data = excerpt(everything, max(work / 2000 / typical.cost_per_sample(p), 3000))

        # 2. Estimate dead times, and set the held-out folds aside.
        effects, stride = dead_times(data), stride_of(data)
        slow = rough_dead_times(data, stride) if stride > 1 else effects
        onsets, rough = (tuple(onset or 0 for onset in each) for each in (effects, slow))
        effects = tuple(b if a is None else a for a, b in zip(effects, slow, strict=True))
        hidden = hidden_dead_times(data, effects)
        block = blocks(data, max([*onsets, *rough, *hidden.values()]))
        short = len(data.y) <= _CROSS_VALIDATED and 1.5 + 200 * typical.cost_on(data) < work
        numbers = range(FOLDS) if short and not one_fold else [FOLDS - 1]
        folds = [Fold(data, block, number) for number in numbers]
        any_effect = set(effects) != {None}
        return cls(everything, data, work, onsets, stride, rough, hidden, any_effect, folds)

    def delays(self) -> tuple[int, ...]:
        """The dead times that regression suggests."""
        return shortened(self.hidden_onsets.get(j, onset) for j, onset in enumerate(self.onsets))

    def held_out(self) -> Array:
        """The held-out samples, counted through all recordings."""
        return self.data.rows[np.concatenate([fold.rows for fold in self.folds])]
