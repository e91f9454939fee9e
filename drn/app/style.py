"""One look for every figure: each method keeps its colour, from colour-blind-safe palettes."""

import matplotlib as mpl

COLOURS = {
    "measured": "#444444",
    "auto": "#0072B2",
    "linear": "#999999",
    "gabp": "#E69F00",
    "esbp": "#009E73",
    "hdrn": "#882255",
    "iodrn": "#56B4E9",
    "bp": "#999933",
    "osbp": "#000000",
    "dfp": "#CC79A7",
    "lm": "#44AA99",
    "powell": "#DDCC77",
    "cgm-oc": "#D55E00",
    "fletcher-reeves": "#AA4499",
    "polak-ribiere": "#88CCEE",
    "marquardt": "#332288",
    "peer": "#777777",
}


def use_style() -> None:
    """Apply the style to every figure made from now on."""
    mpl.rcParams.update(
        {
            "figure.constrained_layout.use": True,
            "figure.dpi": 110,
            "font.size": 9,
            "axes.titlesize": 10,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.grid": True,
            "axes.axisbelow": True,
            "grid.color": "#E8E8E8",
            "lines.linewidth": 1.3,
            "legend.frameon": False,
            "svg.hashsalt": "drn",
        }
    )
