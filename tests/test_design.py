"""GABP and ESBP: each step fires, and does the right thing to the weights."""

import numpy as np
import pytest
from scipy.special import logit

from drn.design.esbp import ESBP
from drn.design.gabp import GABP
from drn.design.papers import DESIGNERS
from drn.design.separate import random_network
from drn.design.training import Run, Scaled, Training
from drn.evolution.es import EvolutionStrategy, Generation, Genomes
from drn.evolution.ga import GeneticAlgorithm
from drn.networks.recurrent import GAINS, Architecture
from drn.optimisers.driver import METHODS
from drn.records.plants import furnace

SCALED = Scaled.of([furnace(100, 0)], window=20)
every_network = pytest.mark.parametrize("kind", GAINS)


def new_run(kind="iodrn", seed=0, **training):
    training = Training(compiled=False, **training)
    return Run(Architecture(kind, 2, 1), SCALED.data, training, np.random.default_rng(seed))


def outputs(network):
    return network.activity(SCALED.data)[1][20:]


def test_scaling_maps_the_training_range():
    values = SCALED.data.feed[:, :2]
    np.testing.assert_allclose([values.min(axis=0), values.max(axis=0)], [[0.1] * 2, [0.9] * 2])
    assert SCALED.data.counts.sum() == 80


def test_ga_decodes_decimal_digits():
    genes = np.array([[0, 0, 0, 0, 9, 9, 9, 9, 2, 5, 0, 0]])
    np.testing.assert_allclose(GeneticAlgorithm().decode(genes), [[-1, 1, 2 * 2500 / 9999 - 1]])


def test_ga_crosses_at_one_point_and_mutates_at_its_rate():
    genes, rng = np.repeat([[1], [2]] * 200, 50, axis=1), np.random.default_rng(0)
    crossed = GeneticAlgorithm(mutation=0).breed(genes, np.ones(400), rng)
    changes = (np.diff(crossed) != 0).sum(axis=1)
    assert changes.max() == 1 and changes.mean() == pytest.approx(0.9 / 2, abs=0.1)
    mutated = GeneticAlgorithm(crossover=0).breed(genes * 0, np.ones(400), rng)
    assert (mutated != 0).mean() == pytest.approx(0.09 * 0.9, abs=0.01)


def test_ga_never_loses_its_best():
    def errors(weights):
        return np.sum((weights - 0.3) ** 2, axis=1)

    found, best = GeneticAlgorithm().evolve(errors, 3, np.random.default_rng(0))
    assert len(best) == 41 and np.all(np.diff(best) <= 0)
    np.testing.assert_allclose(found, 0.3, atol=0.05)


@every_network
def test_growth_adds_a_unit_or_raises_one_gain(kind):
    run = new_run(kind, most_hidden=4)
    network = random_network(run, 3, (0.05,) * len(GAINS[kind]))
    assert GABP(add_chance=1).grow(network, run).hidden == 4
    for raised, was in (
        (GABP(add_chance=0), network),
        (GABP(add_chance=1), network.grown(run.rng)),
    ):
        after = raised.grow(was, run)
        assert after.weights is was.weights and sum(after.gains - was.gains) == pytest.approx(0.01)


@every_network
def test_a_constant_unit_is_deleted_into_the_thresholds(kind):
    network = random_network(new_run(kind), 4, (0.2,) * len(GAINS[kind]))
    units, _ = network.architecture.split(network.weights, 4)
    units[2, :-1] = 0
    units[2, network.architecture.widths(4)[0] + 2] = logit(0.7)
    pruned = GABP(least_spread=1e-9, most_correlation=1).prune(network, SCALED.data)
    assert pruned.hidden == 3
    np.testing.assert_allclose(outputs(pruned), outputs(network), atol=1e-6)


@every_network
@pytest.mark.parametrize("sign", [1, -1])
def test_a_twin_or_mirrored_unit_is_merged(kind, sign):
    network = random_network(new_run(kind), 4, (0.2,) * len(GAINS[kind]))
    units, _ = network.architecture.split(network.weights, 4)
    units[3, :-1] = sign * units[1, :-1]
    gabp = GABP(least_spread=1e-9, most_correlation=1 - 1e-9)
    pruned = gabp.prune(network, SCALED.data)
    assert pruned.hidden == 3 and gabp.prune(pruned, SCALED.data) is pruned
    np.testing.assert_allclose(outputs(pruned), outputs(network), atol=1e-6)


def test_gabp_grows_while_far_from_the_goal_and_prunes_when_near():
    far = new_run(goal=0, cap=200, start_hidden=(2,))
    GABP(block=10, add_chance=0.5).design(far)
    history = np.concatenate(far.history)
    assert far.iterations == 200 and history[-1, 2] > 2 and history[-1, 3:].sum() > 0.1
    near = new_run(goal=0.15, cap=2000, start_hidden=(8,))
    GABP(block=10, first_goal=10, most_correlation=0.8).design(near)
    error, network = near.outcome()
    assert error <= 0.15 and network.hidden < 8


def parents(shape, errors):
    count = len(errors)
    weights = np.tile(np.arange(shape.size(8), dtype=float), (count, 1))
    return Generation(Genomes(np.full((count, 2), 0.3), np.full(count, 4), weights), errors, 1.0)


def test_es_adds_deletes_and_tunes_at_the_adapted_rate():
    shape = Architecture("iodrn", 2, 1)
    now = parents(shape, np.ones(10))
    es = EvolutionStrategy(offspring=2000, step=0)
    gains, hidden, weights = es.mutate(now, shape, 8, np.random.default_rng(0))
    shares = [(hidden == 5).mean(), (hidden == 3).mean(), (gains[:, 0] != 0.3).mean()]
    np.testing.assert_allclose(shares, [0.3 * 0.7, 0.3 * 0.7, 0.3], atol=0.03)
    units, thresholds = shape.split(now.parents.weights[0], 4)
    for w in weights[hidden == 5]:
        np.testing.assert_array_equal(shape.split(w, 5)[0][:4], units)
    left = {tuple(shape.split(w, 3)[0].ravel()) for w in weights[hidden == 3]}
    assert left == {tuple(np.delete(units, unit, axis=0).ravel()) for unit in range(4)}
    assert all(shape.split(w, q)[1] == thresholds for w, q in zip(weights, hidden, strict=True))


def test_es_step_and_probabilities_fall_with_the_error():
    stages = [parents(Architecture("iodrn", 2, 1), np.full(10, e)) for e in (2, 1, 0.25, 1e-4)]
    np.testing.assert_allclose([now.probability() for now in stages], [0.3, 0.3, 0.075, 0.01])
    np.testing.assert_allclose([now.step_share() for now in stages], [1, 1, 0.5, 0.01])


@pytest.mark.parametrize(("selection", "best"), [("plus", 1.0), ("comma", 2.0)])
def test_only_plus_selection_keeps_parents(selection, best):
    now = parents(Architecture("iodrn", 2, 1), np.ones(10))
    chosen = EvolutionStrategy(selection=selection).select(now, now.parents, np.full(10, 2.0))
    assert chosen.errors[0] == best


def test_es_stops_after_six_stalls_in_a_row():
    shape = Architecture("iodrn", 2, 1)
    script = iter([9, 9, 9, 9, 9, 9, 5, *[5] * 20])
    generations = EvolutionStrategy().evolve(
        parents(shape, np.ones(10)).parents,
        lambda genomes: np.full(len(genomes.hidden), float(next(script))),
        *(shape, 8, np.random.default_rng(0)),
    )
    assert len(list(generations)) == 7 + 6


@every_network
def test_esbp_freezes_the_structure_and_finishes_by_gradient(kind):
    run = new_run(kind, goal=0, cap=30)
    ESBP(EvolutionStrategy(generations=10)).design(run)
    *evolution, finish = run.history
    assert (run.generations, run.iterations, evolution[-1][0, 0]) == (10, 30, 10 + 10 * 60)
    assert np.all(finish[:, 2:] == evolution[-1][0, 2:]) and finish[-1, 1] < evolution[-1][0, 1]


@pytest.mark.parametrize("designer", DESIGNERS)
@pytest.mark.parametrize("optimiser", METHODS)
def test_every_designer_takes_every_optimiser_and_keeps_its_budget(designer, optimiser):
    run = new_run(goal=0, budget=1200, optimiser=optimiser)
    DESIGNERS[designer]().design(run)
    error, network = run.outcome()
    assert run.work <= 1200 and error < run.history[0][0, 1]
    assert error**2 / 2 == pytest.approx(network.error(SCALED.data).value(network.weights))
