"""The figures of a model's report, each as a PNG inside a data address."""

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from drn.analysis import ResidualTests, Step
from drn.app.style import COLOURS, use_style
from drn.records.logs.terms import runs

_BINS = 1000
_CLOSE_UP = 300  # samples
_ACROSS = 4  # small panels in a row


@contextmanager
def styled() -> Iterator[None]:
    """Draw in the project's style, with names as plain text, and restore the settings after."""
    with mpl.rc_context(), warnings.catch_warnings():
        use_style()
        mpl.rcParams.update({"text.parse_math": False, "text.usetex": False})
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the captions carry the names too
        yield


def time_scale(samples: int, sample_time: float | None) -> tuple[float, str]:
    """Return the length of one sample in a unit that suits so many of them, and that unit."""
    if sample_time is None:
        return 1.0, "samples"
    for seconds, unit in ((86_400, "days"), (3600, "h"), (60, "min"), (1, "s")):
        if samples * sample_time >= 5 * seconds:
            return sample_time / seconds, unit
    return sample_time * 1000, "ms"


def _address(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.set_dpi(120)
    # `savefig` would go through the figure twice.
    FigureCanvasAgg(figure).print_png(picture, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()


def _short(name: str) -> str:
    return name if len(name) <= 30 else f"{name[:14]}…{name[-15:]}"


def _envelope(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Reduce a signal to the positions, lows and highs of at most a thousand or so bins."""
    starts = np.arange(0, len(values), max(1, len(values) // _BINS))
    return starts, np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)


def fit_figure(
    name: str,
    whole: tuple[np.ndarray, np.ndarray],
    held_out: tuple[np.ndarray, np.ndarray],
    band: float,
    sample_time: float | None,
    colour: str,
) -> str:
    """Draw one output with an error band: all of it, and a held-out stretch in close-up.

    `whole` and `held_out` each pair the measured with the simulated values.
    """
    stretches = runs(np.isfinite(held_out[1] - held_out[0]) | np.isnan(held_out[0]))
    counts = np.r_[0, np.isfinite(held_out[1]).cumsum()]
    start, stop = stretches[np.diff(counts[stretches]).argmax()] if len(stretches) else (0, 0)
    known = start + np.flatnonzero(np.isfinite(held_out[1][start:stop]))[-_CLOSE_UP:]
    panels = [("The fitted data", whole, 0, len(whole[0]))]
    if len(known):
        panels.append(("A held-out stretch", held_out, known[0], known[-1] + 1))
    figure = Figure(figsize=(9, 0.3 + 2.1 * len(panels)))
    for i, (title, (measured, simulated), a, b) in enumerate(panels):
        axes = figure.add_subplot(len(panels), 1, i + 1)
        at, low, high = _envelope(simulated[a:b])
        step, unit = time_scale(b - a, sample_time)
        seen = np.column_stack(_envelope(measured[a:b])[1:]).ravel()
        dots: dict[str, Any] = {"ms": 3 + i, "mew": 0, "zorder": 3, "color": COLOURS["measured"]}
        axes.plot(at.repeat(2) * step, seen, ".", label="measured", **dots)
        sparse = np.isnan(low).mean() > 1 / 3  # a line has to join such values, or it has no length
        time, low, high = (each[np.isfinite(low) | ~sparse] for each in (at * step, low, high))
        line = np.column_stack([low, high]).ravel()
        axes.plot(time.repeat(2), line, color=colour, lw=0.9, label="simulated")
        label = f"± {band:.3g}, which holds 95% of held-out errors"
        axes.fill_between(
            time, low - band, high + band, label=label, color=colour, alpha=0.22, lw=0
        )
        axes.set(xlabel=f"time ({unit})", ylabel=_short(name), xmargin=0.005)
        axes.set_title(title, loc="left")
    labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(*labels, loc="outside upper right", ncols=3, markerscale=2)
    return _address(figure)


def _panels(count: int) -> Figure:
    across = min(count, _ACROSS)
    down = -(-count // across)
    figure = Figure(figsize=(9 if count > 1 else 4.5, 2.1 * down))
    for i in range(count):
        figure.add_subplot(down, across, i + 1).locator_params(nbins=5)
    return figure


def residual_figure(tests: ResidualTests, shown: Sequence[int], inputs: Sequence[str]) -> str:
    """Draw one output's residual against its own past, and against each input in `shown`."""
    titles = ["its own past", *(_short(inputs[i]) for i in shown)]
    figure = _panels(len(titles))
    panels = zip(figure.axes, titles, [tests.own, *(tests.inputs[i] for i in shown)], strict=True)
    for axes, title, test in panels:
        first = int(test is tests.own)
        axes.axhspan(-test.bound, test.bound, color=COLOURS["auto"], alpha=0.2, lw=0)
        lags = np.arange(first, len(test.values))
        axes.vlines(lags, 0, test.values[first:], color=COLOURS["measured"])
        axes.set(title=title, xlabel="lag (samples)")
    figure.axes[0].set_ylabel("correlation")
    return _address(figure)


def step_figure(
    name: str, steps: Sequence[tuple[str, Step]], sample_time: float | None, colour: str
) -> str:
    """Draw one output's response to each of the titled steps."""
    figure = _panels(len(steps))
    for axes, (title, step) in zip(figure.axes, steps, strict=True):
        response = step.response
        if step.settling_time is not None:
            response = response[: max(10, int(1.6 * step.settling_time))]
        scale, unit = time_scale(len(response), sample_time)
        time = np.arange(-1, len(response)) * scale
        axes.plot(time, np.r_[0, response], color=colour, drawstyle="steps-post")
        axes.set(title=_short(title), xlabel=f"time ({unit})")
    figure.axes[0].set_ylabel(f"change in\n{_short(name)}")
    return _address(figure)
