"""The search among linear models: dead times, order, integrators, noise colour and direct term."""

from dataclasses import replace
from operator import attrgetter

import numpy as np

from drn.design.auto.arx import radius
from drn.design.auto.data import BLOCKS, Data, excerpt
from drn.design.auto.modes import modal_cost, modal_order, most_poles, rings
from drn.design.auto.onsets import shortened
from drn.design.auto.plan import Plan
from drn.design.auto.race import Entry, Race
from drn.design.auto.recipe import Recipe, Source
from drn.design.auto.retiming import retimed
from drn.design.auto.scores import DECISIVE, EXACT, clearly_better, variogram
from drn.design.auto.smooth import needed_order, smooth_cost, too_sparse

ORDERS = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24)
_ITERATIONS = 20
_RETIMINGS = 3
_FEWEST_POLES = 8
_SMOOTH_SAMPLES = 9600  # beyond about so many, trained models learn from more of the log
_merit = attrgetter("merit")


def search_linear(race: Race, plan: Plan, work: float) -> Entry:
    """Enter linear candidates, one choice after another, and return the best."""
    search = _Search(race, work)
    best = _best_timed(search, _start(race, plan, work))
    for entry in sorted(search.tried.values(), key=_merit)[:3]:
        if entry.error < np.inf:
            coloured = search.best_of([entry.recipe._replace(coloured=True)], entry)
            best = min(best, coloured, key=_merit)
    if best.recipe.order:
        best = search.best_of([best.recipe, best.recipe._replace(direct=False)])
    best = search.best_of([best.recipe, best.recipe._replace(unused=race.idle_inputs(best))], best)
    return _best_with_integrators(search, _best_with_modes(race, best, work))


class _Search:
    """Trains each recipe once, however often it is asked about."""

    def __init__(self, race: Race, work: float) -> None:
        self.race, self.work, self.tried = race, work, dict[Recipe, Entry]()
        self.outputs = race.data.y.shape[1]

    def allows(self, recipe: Recipe) -> bool:
        """Whether the ARX model has so many states, and the model room for them."""
        most = self.outputs * min(fold.lags(recipe.stride) for fold in self.race.folds)
        return recipe.order <= most and self.race.allows(recipe)

    def best_of(self, recipes: list[Recipe], parent: Entry | None = None) -> Entry:
        """The best of these. New ones start from the parent's networks, if there is one."""
        new = [self.race.enter(r, parent) for r in dict.fromkeys(recipes) if r not in self.tried]
        self.tried.update({entry.recipe: entry for entry in new})
        self.race.train(new, len(new) * self.work / 16, _ITERATIONS)
        return min((self.tried[recipe] for recipe in recipes), key=_merit)

    def best_order(self, recipe: Recipe, patience: int) -> Entry:
        """Raise the order until it has stopped helping."""
        best = self.best_of([recipe._replace(order=0)])
        for i, order in enumerate(ORDERS[1:], 1):
            larger = recipe._replace(order=order)
            useless = order > 2 * self.outputs and i - ORDERS.index(best.recipe.order) > patience
            dear = order > 2 and 3 * self.race.cost(larger) > self.work
            if useless or dear or not self.allows(larger):
                break
            best = self.best_of([best.recipe, larger])
        return best


def _start(race: Race, plan: Plan, work: float) -> Recipe:
    """The onsets and the stride to search from: those of block means, if they do clearly better.

    This is judged at a low order and in a race apart. A high order would mimic a dead time.
    """
    m, search = len(plan.onsets), _Search(replace(race, entries=[], report=lambda _: None), work)
    usual = Recipe(max(2 * search.outputs, min(m + 1, 4)), plan.onsets)
    rough = usual._replace(delays=plan.rough_onsets, stride=plan.stride)
    if plan.stride == 1 or not search.allows(usual) or not search.allows(rough):
        return usual
    best = search.best_of([usual, rough, rough._replace(delays=usual.delays)])
    for _ in range(2 * _RETIMINGS):
        if best.error == np.inf:
            return usual
        delays = retimed(*best.trials[0].result(), best.recipe.delays, plan.data, plan.stride)
        holder, best = best, search.best_of([best.recipe, best.recipe._replace(delays=delays)])
        if best is holder:
            break
    rival = search.tried[usual]
    wins = rival.error == np.inf or clearly_better(best.errors, rival.errors)
    return best.recipe if wins else usual


def _best_timed(search: _Search, start: Recipe) -> Entry:
    """The best order and dead times, given a recipe with the inputs' onsets as its dead times."""
    onsets = start.delays

    def timed(entry: Entry, choices: list[tuple[int, ...]]) -> list[Recipe]:
        """Each set of dead times, at the entry's order and at a low one."""
        orders = sorted({entry.recipe.order, min(entry.recipe.order, 2 * search.outputs)})
        return [start._replace(order=n, delays=delays) for delays in choices for n in orders]

    late = shortened(onsets)
    best = search.best_order(start._replace(delays=late), 3)
    if any(onsets):
        early = tuple(max(min(onset - 3, onset * 3 // 4), 0) for onset in onsets)
        choices = [late, onsets, early, (0,) * len(late)]
        longest = np.argsort(late)[::-1][: 3 * (len(late) > 1)]
        choices += [(*late[:j], 0, *late[j + 1 :]) for j in longest]
        best = search.best_of(timed(best, choices))
        best = min(best, search.best_order(best.recipe, 2), key=_merit)
    for _ in range(_RETIMINGS):
        if best.error == np.inf or not best.recipe.order:  # a static model takes a lag for one
            break
        delays = retimed(*best.trials[0].result(), best.recipe.delays, search.race.data)
        if delays == best.recipe.delays:
            break
        holder, best = best, search.best_of([best.recipe, *timed(best, [delays])])
        if best is holder:
            break
        best = min(best, search.best_order(best.recipe, 2), key=_merit)
    return best


def _best_with_integrators(search: _Search, best: Entry) -> Entry:
    """The stable leader, or an integrating model that deserves its place."""
    race = search.race
    plain = Recipe(0, best.recipe.delays, integrators=_wandering(race))
    if not plain.integrators:
        return best
    # A held-out stretch is too short to tell an integrator from a slow pole, so the poles count.
    integrates = min(race.dominant_memory(), best.memory / race.data.longest) > 0.5
    typical = plain._replace(order=search.outputs, coloured=True)
    if not integrates and search.best_of([typical]).merit > best.merit:
        return best
    colours = (search.best_order(plain._replace(coloured=c), 2) for c in (False, True))
    summing, end = min(colours, key=_merit), race.spent + search.work / 2
    for output in plain.integrators:  # beside a level, a log may hold outputs that settle
        others = tuple(each for each in summing.recipe.integrators if each != output)
        recipe = summing.recipe._replace(order=summing.recipe.order + 1, integrators=others)
        if others and search.allows(recipe) and race.spent < end:
            fewer = search.best_of([recipe])
            if fewer.merit < 1.1 * summing.merit and _settles(fewer, race.data.longest / BLOCKS):
                summing = fewer
    if summing.straying > max(best.straying, 0.5):
        return best  # it follows a stretch, but sums up its errors over the whole record
    rival = 0.0 if race.probe.shortness else best.disagreement(race.probe)
    if summing.disagreement(race.probe) > max(rival, 0.2):
        return best  # the record leaves open what it would sum up in another run
    return summing if (0.6 if integrates else 1.25) * summing.merit < best.merit else best


def _settles(entry: Entry, samples: float) -> bool:
    """Whether its time constants, integrators aside, are below so many samples."""
    order = entry.recipe.order
    radii = [radius(network.A[:order, :order]) for network in entry.networks()]
    return bool(np.median(radii) < 1 - 1 / samples)


def _best_with_modes(race: Race, rival: Entry, work: float) -> Entry:
    """The leader, once modal models have had their chance.

    A few samples cannot reveal the state of many modes, and that error hides all others. If a modal
    model wins clearly when held-out stretches run on from before, the race goes on in that way.
    """
    modal = _enter_modal(race, rival, work)
    if not modal:
        return rival
    race.judge([rival, *modal], restarts=False)
    wins = min(entry.error for entry in modal) < DECISIVE * rival.error
    field = race.entries if wins else [rival, *modal]
    race.judge(field, restarts=not wins)
    return min(field, key=_merit)


def _enter_modal(race: Race, rival: Entry, work: float) -> list[Entry]:
    """Modal models that promise to do clearly better than a rival that rings or explains little.

    A rival that lacks modes may have wrong dead times, so one goes without any.
    """
    cost = (1 + len(race.folds)) * modal_cost(race.data)
    if cost > work or not 10 * EXACT < rival.error < np.inf:
        return []
    if rival.error < 0.5 and not rings(rival.networks()[0]):
        return []
    entries = []
    for delays in dict.fromkeys([(0,) * len(rival.recipe.delays), rival.recipe.delays]):
        most = min(most_poles(fold.training.late(delays)) for fold in race.folds)
        if most < _FEWEST_POLES:
            break
        order, error = modal_order(race.data.late(delays))
        recipe = Recipe(min(order, most), delays, source=Source.MODAL)
        while not race.allows(recipe):
            recipe = recipe._replace(order=recipe.order - 2)
        if recipe.order and error < 0.8 * rival.error:
            entries.append(race.enter(recipe))
    race.train(entries, work, 3)
    return entries


def enter_smooth(race: Race, rival: Entry, everything: Data, work: float) -> Entry | None:
    """A smooth model with its rival's dead times, unless it stands no chance or is too dear."""
    like = rival.recipe
    slow = like.integrators or race.dominant_memory() > 1 / BLOCKS
    if slow or not like.order or rival.error <= 10 * EXACT or too_sparse(race.data):
        return None
    cost = max(len(race.folds) * smooth_cost(race.data), smooth_cost(everything))
    if cost > work or excerpt(everything, _SMOOTH_SAMPLES) is not everything:
        return None
    recipe = Recipe(0, like.delays, source=Source.SMOOTH)
    orders = race.workers.map(
        lambda fold: needed_order(fold.full_model(recipe), fold.training.late(like.delays)),
        race.folds,
    )
    recipe = recipe._replace(order=max(orders))
    if not race.allows(recipe):
        return None
    entry = race.enter(recipe)
    race.train([entry], work, 3)
    return entry if entry.straying < 1 else None  # under feedback it may be an integrator astray


def static_fallback(race: Race) -> Entry:
    """The static model, or a constant if that is no worse, as where many inputs fit by chance."""
    static = race.entries[0]
    constant = race.enter(static.recipe._replace(direct=False))
    race.train([constant], 0.0, 3)
    return min(constant, static, key=_merit)


def _wandering(race: Race) -> tuple[int, ...]:
    """The outputs that move slowly enough to be integrals."""
    y = race.data.y
    steps = [np.diff(column[np.isfinite(column)]) for column in y.T]
    lag = max(race.data.longest // 200, 1)
    change = 2 * variogram(y, lag)
    change = np.where(np.isnan(change), [np.sum(s**2) / max(len(s), 1) for s in steps], change)
    return tuple(np.flatnonzero(change < 0.5).tolist())
