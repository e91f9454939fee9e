"""jax-sysid, with the residual network, starting weights and training that its README gives."""

import jax
import numpy as np
from jax.nn import sigmoid
from jax_sysid.models import Model

from workflow.speed.identify import Array, Simulator, serve_fit

STATES, UNITS = 4, 5


@jax.jit
def _next_state(x: Array, u: Array, params: list[Array]) -> Array:
    a, b, wx, wu, v, inner, outer = params[:7]
    return a @ x + b @ u + v @ sigmoid(wx @ x + wu @ u + inner) + outer


@jax.jit
def _output(x: Array, u: Array, params: list[Array]) -> Array:
    c, w, v, inner, outer = params[7:]
    return c @ x + v @ sigmoid(w @ x + inner) + outer


def _fit(u: Array, y: Array, seed: int) -> Simulator:
    n, q, m, p, normal = STATES, UNITS, u.shape[1], y.shape[1], np.random.default_rng(seed).normal
    state = [(0.1, (n, m)), (0.1, (q, n)), (0.5, (q, m)), (0.5, (n, q)), (0, (q,)), (0, (n,))]
    output = [(0.1, (p, n)), (0.5, (q, n)), (0.5, (p, q)), (0, (q,)), (0, (p,))]
    model = Model(n, p, m, state_fcn=_next_state, output_fcn=_output)
    model.init(params=[np.eye(n) / 2, *(normal(0, sd, shape) for sd, shape in state + output)])
    model.loss(rho_x0=1e-4, rho_th=1e-4)
    model.optimization(adam_epochs=1000, lbfgs_epochs=1000, iprint=-1)
    model.fit(y, u)

    def simulate(fed: Array, first: Array) -> Array:
        start = model.learn_x0(fed[: len(first)], first, verbosity=False)
        return np.asarray(model.predict(start, fed)[0])

    return simulate


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    serve_fit(_fit)
