"""Write furnace.csv, a log of a simulated glass furnace. No real plant is behind it."""

from pathlib import Path

import pandas as pd

from drn.records.plants import FURNACE_SAMPLE_TIME, furnace

u, y = furnace(samples=1000, seed=2024)
log = pd.DataFrame(
    {
        "time": pd.date_range("2024-03-18 08:00", periods=len(u), freq=f"{FURNACE_SAMPLE_TIME}s"),
        "fuel": u[:, 0].round(5),
        "damper": u[:, 1].round(2),
        "pressure": y[:, 0].round(3),
    }
)
log.to_csv(Path(__file__).with_name("furnace.csv"), index=False, lineterminator="\n")
