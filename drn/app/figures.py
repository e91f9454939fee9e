"""The figures of a model's report, each as a PNG inside a data address."""

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from drn.analysis import ResidualTests, Step
from drn.app.style import COLOURS, use_style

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
    figure.savefig(picture, format="png", dpi=120, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()


def _short(name: str) -> str:
    return name if len(name) <= 30 else f"{name[:14]}…{name[-15:]}"


def _envelope(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Reduce a signal to the positions, lows and highs of at most a thousand or so bins."""
    starts = np.arange(0, len(values), max(1, len(values) // _BINS))
    return starts, np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)


def fit_figure(
    name: str,
    measured: np.ndarray,
    simulated: np.ndarray,
    band: float,
    sample_time: float | None,
    colour: str,
) -> str:
    """Draw one output, measured and simulated with a band; a long one also in close-up."""
    count = len(measured)
    spans = [(0, count)] + [(count - _CLOSE_UP, count)] * (count > 2 * _CLOSE_UP)
    figure = Figure(figsize=(9, 0.3 + 2.1 * len(spans)))
    for axes, (a, b) in zip(figure.subplots(len(spans), squeeze=False).flat, spans, strict=True):
        step, unit = time_scale(count, sample_time)
        at, low, high = _envelope(simulated[a:b])
        time = (a + at) * step
        seen = np.column_stack(_envelope(measured[a:b])[1:]).ravel()
        dots = {"ms": 2, "mew": 0, "zorder": 3, "color": COLOURS["measured"]}
        axes.plot(time.repeat(2), seen, ".", label="measured", **dots)
        line = np.column_stack([low, high]).ravel()
        axes.plot(time.repeat(2), line, color=colour, lw=0.9, label="simulated")
        shade = {"color": colour, "alpha": 0.22, "lw": 0}
        axes.fill_between(time, low - band, high + band, label="± 2 held-out RMSE", **shade)
        axes.set(xlabel=f"time ({unit})", ylabel=_short(name), xmargin=0.005)
        if a:
            axes.set_title(f"The last {_CLOSE_UP} samples", loc="left")
    labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(*labels, loc="outside upper right", ncols=3, markerscale=3)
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
