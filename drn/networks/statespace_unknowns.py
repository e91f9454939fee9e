"""The trainable weights of a state-space network as a vector θ, and the way back."""

from typing import NamedTuple

import numpy as np

from drn.compiled import Array, brief
from drn.networks.lanes import WIDTH
from drn.networks.layers import padded, zeros
from drn.networks.statespace import Packed, StateSpace
from drn.networks.statespace_jacobian import AHEAD, ROWS, Wiring


class Layout(NamedTuple):
    """Where θ goes in the packed matrices."""

    like: Packed  # has the weights that stay as they are
    places: Array  # counting on from one matrix into the other
    sizes: Array  # a weight is its θ times its size


def _flat(network: StateSpace) -> Array:
    return np.concatenate([network.packed.hidden.ravel(), network.packed.onward.ravel()])


@brief
def scattered(layout: Layout, theta: Array) -> Packed:
    """The weights for θ, ready to run. θ may have entries to spare."""
    (hidden, onward, feedback, squash, outputs), places, sizes = layout
    hidden, onward = hidden.copy(), onward.copy()
    for i in range(len(places)):
        if places[i] < hidden.size:
            hidden.flat[places[i]] = theta[i] * sizes[i]
        else:
            onward.flat[places[i] - hidden.size] = theta[i] * sizes[i]
    return Packed(hidden, onward, feedback, squash, outputs)


@brief
def gather(layout: Layout, by_hidden: Array, by_onward: Array, by_theta: Array) -> None:
    """Add to a derivative by θ those by the packed matrices, which may have rows to spare."""
    split = layout.like.hidden.size
    for i in range(len(layout.places)):
        at = layout.places[i]
        by_weight = by_hidden.flat[at] if at < split else by_onward.flat[at - split]
        by_theta[i] += by_weight * layout.sizes[i]


@brief
def rewire(layout: Layout, network: Packed, wiring: Wiring) -> None:
    """Make the wiring fit these weights and the start of a run."""
    (linear, units), count = network.hidden.shape, len(layout.places)
    for i in range(count):
        if layout.places[i] < network.hidden.size:
            unit = linear + layout.places[i] % units
            for row in range(len(wiring.effect)):
                wiring.effect[row, i] = network.onward[unit, row] * layout.sizes[i]
    for row in range(wiring.states):
        for i in range(wiring.s.shape[1]):
            wiring.s[row, i] = i == count + row


class Unknowns:
    """The trainable weights of a network as a vector θ.

    `sizes` is a network of the same shape that holds a typical size for each weight, or zero for
    one that stays as it is. θ holds the weights divided by those sizes.
    """

    def __init__(self, network: StateSpace, sizes: StateSpace) -> None:
        self._network = network
        places = np.flatnonzero(_flat(sizes))
        self.layout, self.count = Layout(network.packed, places, _flat(sizes)[places]), len(places)
        self.columns = padded(self.count + network.states + 1)  # θ, the start state, a spare
        hidden, onward = network.packed[:2]
        inner, units, n = places < hidden.size, hidden.shape[1], network.states
        source, unit = np.divmod(places[inner], max(units, 1))
        signal, rows = np.divmod(places[~inner] - hidden.size, onward.shape[1])
        # The start state's columns draw a trace from the constant signal.
        sources = np.concatenate([source, signal, np.full(n, len(hidden) - 1)])
        slopes = np.concatenate([unit, units + rows, units + np.arange(n)])
        joined = (np.diff(sources, prepend=-1) == 0) & (np.diff(slopes, prepend=-1) == 1)
        firsts = np.flatnonzero(~joined | (slopes % WIDTH == 0))
        groups = np.column_stack([firsts, sources[firsts], slopes[firsts]])
        effect = zeros(padded(n + network.outputs, ROWS), self.columns)
        effect[rows, np.arange(len(source), self.count)] = self.layout.sizes[len(source) :]
        effect[:, self.count : self.count + n] = 1e-100  # or these decay to slow subnormal numbers
        s, ones = zeros(2 * len(effect), self.columns), np.ones(units + onward.shape[1])
        room = zeros(AHEAD, n * onward.shape[1]), zeros(AHEAD, self.columns + WIDTH)
        self.wiring = Wiring(n, groups, effect, s, ones, *room)

    def layers(self) -> tuple[Array, Array]:
        """Where in θ the weights into and out of the hidden units are, with a row for each unit."""
        (hidden, onward, *_), places, _ = self.layout
        into = np.flatnonzero(places < hidden[:-1].size)  # the last row holds the biases
        out = np.flatnonzero(places >= hidden.size + onward[: len(hidden)].size)
        return into.reshape(-1, self._network.hidden).T, out.reshape(self._network.hidden, -1)

    def vector(self, network: StateSpace) -> Array:
        """θ for a network of this shape."""
        return _flat(network)[self.layout.places] / self.layout.sizes

    def network(self, theta: Array) -> StateSpace:
        """The network for θ."""
        like, (hidden, onward, *_) = self._network, scattered(self.layout, theta)
        n, cuts = like.states, np.cumsum([like.states, like.inputs, 1])
        Wx, Wu, bh, _ = np.split(hidden[:, : like.hidden].T, cuts, axis=1)
        A, B, bx, Vx = np.split(onward[:, :n].T, cuts, axis=1)
        C, D, by, Vy = np.split(onward[:, n : n + like.outputs].T, cuts, axis=1)
        return StateSpace(A, B, C, D, Wx, Wu, Vx, Vy, like.K, bh[:, 0], bx[:, 0], by[:, 0], like.x0)
