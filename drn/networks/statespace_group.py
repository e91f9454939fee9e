"""Many state-space networks on one long input. Each waits less if they share the vector lanes."""

from collections.abc import Sequence

import numpy as np

from drn.compiled import Array, kernel, short_loops
from drn.networks.lanes import WIDTH
from drn.networks.statespace import Packed, StateSpace, recur, signal_room


@kernel
def _advance(group: Packed, u: Array, s: Array, y: Array) -> None:
    short_loops()
    recur(group, WIDTH, u, s, y)


class Alone:
    """One network's free run, fed block after block."""

    def __init__(self, network: StateSpace, start: Array) -> None:
        self._network, self._state = network.packed, start

    def outputs(self, u: Array) -> list[Array]:
        """The outputs for the next inputs."""
        y, last = self._network.run(u, self._state)
        self._state = last[0, : len(self._state)]
        return [y]


class Together:
    """The same for up to `WIDTH` networks, which zeros bring to one size."""

    def __init__(self, networks: Sequence[StateSpace], starts: Sequence[Array]) -> None:
        n, q = max(net.states for net in networks), max(net.hidden for net in networks)
        linear, p, self._count = n + networks[0].inputs + 1, networks[0].outputs, len(networks)
        hidden, onward = np.zeros((linear, q, WIDTH)), np.zeros((linear + q, n + p, WIDTH))
        for g, net in enumerate(networks):
            signals, rows = (
                np.r_[: net.states, n : linear + net.hidden],
                np.r_[: net.states, n : n + p],
            )
            own = net.packed
            hidden[signals[: len(own.hidden)], : net.hidden, g] = own.hidden[:, : net.hidden]
            onward[signals[:, None], rows, g] = own.onward[:, : len(rows)]
        matrices = (each.reshape(len(each), -1) for each in (hidden, onward))
        self._group = networks[0].packed._replace(hidden=next(matrices), onward=next(matrices))
        self._signals = np.zeros((2, signal_room(self._group, WIDTH)))
        for g, start in enumerate(starts):
            self._signals[0, g : len(start) * WIDTH : WIDTH] = start

    def outputs(self, u: Array) -> list[Array]:
        """Each network's outputs for the next inputs."""
        y = np.empty((len(u), self._group.outputs * WIDTH))
        _advance(self._group, np.ascontiguousarray(u), self._signals, y)
        self._signals[0] = self._signals[len(u) % 2]
        return [y[:, g::WIDTH] for g in range(self._count)]


def free_runs(
    networks: Sequence[StateSpace], starts: Sequence[Array], long: bool
) -> list[Alone] | list[Together]:
    """Runs that cover the networks in their order. Lanes are shared if most of them get used."""
    plain = not any(net.logistic_output or net.K.any() for net in networks)
    if not (long and plain and len(networks) > WIDTH // 2):
        return [Alone(*pair) for pair in zip(networks, starts, strict=True)]
    size = -(-len(networks) // -(-len(networks) // WIDTH))
    firsts = range(0, len(networks), size)
    return [Together(networks[i : i + size], starts[i : i + size]) for i in firsts]
