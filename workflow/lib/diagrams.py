"""Diagrams of the networks."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from drn.app.style import COLOURS

Place = tuple[float, float]


def _box(axes: Axes, at: Place, text: str, colour: str = "#444444") -> object:
    box = {"boxstyle": "round,pad=0.5", "fc": "white", "ec": colour, "lw": 1.5}
    return axes.text(*at, text, ha="center", va="center", bbox=box).get_bbox_patch()


def _draw(axes: Axes, boxes: dict[str, tuple], arrows: list[tuple[str, str, str]]) -> None:
    patches = {key: _box(axes, *box) for key, box in boxes.items()}
    for start, end, label in arrows:
        (x0, y0), (x1, y1) = boxes[start][0], boxes[end][0]
        delayed = label == "delay"
        style = {
            "arrowstyle": "-|>",
            "color": "#444444",
            "patchA": patches[start],
            "patchB": patches[end],
        }
        style |= {
            "linestyle": "--" if delayed else "-",
            "connectionstyle": f"arc3,rad={0.45 * (delayed and x0 == x1 == 1)}",
        }
        axes.annotate("", (x1, y1), (x0, y0), arrowprops=style)
        side = -0.3 if delayed and x0 == x1 == 1 else 0.0
        white = {"fc": "white", "ec": "none", "pad": 1}
        axes.text((x0 + x1) / 2 + side, (y0 + y1) / 2, label, ha="center", va="center", bbox=white)
    axes.set(xlim=(-0.45, 2.45), ylim=(-0.3, 1.25))
    axes.set_axis_off()


def recurrent_networks() -> Figure:
    """HDRN beside IO-DRN, layer by layer."""
    figure = Figure((9, 2.8))
    hdrn, iodrn = figure.subplots(1, 2)
    layers = {"u": ((0, 1), "inputs\nu"), "x": ((1, 1), "hidden\nx"), "y": ((2, 1), "outputs\ny")}
    forward = [("u", "x", "W1"), ("x", "y", "W3")]
    context = {"c": ((1, 0), "context xc\nkeeps α of itself", COLOURS["hdrn"])}
    _draw(hdrn, layers | context, [*forward, ("x", "c", "delay"), ("c", "x", "W2")])
    contexts = {
        "uc": ((0, 0), "context uc\nkeeps γ of itself", COLOURS["iodrn"]),
        "yc": ((2, 0), "context yc\nkeeps β of itself", COLOURS["iodrn"]),
    }
    loops = [("u", "uc", "delay"), ("y", "yc", "delay"), ("uc", "x", "W0"), ("yc", "x", "W4")]
    _draw(iodrn, layers | contexts, forward + loops)
    hdrn.set_title("HDRN")
    iodrn.set_title("IO-DRN")
    return figure


def feedforward_network(axes: Axes, hidden: int, activation: str) -> None:
    """A 1-hidden-1 network, unit by unit."""
    heights = [unit - (hidden - 1) / 2 for unit in range(hidden)]
    for height in heights:
        axes.plot([0, 1, 2], [0, height, 0], "o-", color="#444444", mfc="white", ms=16, lw=0.8)
    for place, label in enumerate(("input", f"{activation} units", "linear output")):
        axes.text(place, heights[0] - 0.9, label, ha="center")
    axes.set(xlim=(-0.4, 2.5), ylim=(heights[0] - 1, heights[-1] + 0.5))
    axes.set_axis_off()
