"""Tabulate design runs."""

import numpy as np
import pandas as pd

from workflow.lib.job import load_rows, save_table, start

RUN = ["plant", "network", "algorithm", "seed"]
COLUMNS = [
    *[*RUN, "evolution_iterations", "gradient_iterations", "hidden", "train_error", "test_error"],
    *["converged", "alpha", "beta", "gamma", "weights", "evaluations", "test_rmse"],
]
WORK = (10 ** np.arange(2, 6.01, 0.25)).round()


def errors_at_work(history: list[list[float]]) -> pd.Series:
    """The lowest training error after each amount of work. A finished run keeps its last."""
    work, errors = np.array(history)[:, :2].T
    return pd.Series(np.append(np.nan, errors)[np.searchsorted(work, WORK, side="right")], WORK)


def curves(runs: pd.DataFrame) -> pd.DataFrame:
    """The median error against work of the papers' designers and of their baselines."""
    compared = runs[runs.variant.isin(["paper", "separate"])].set_index(RUN[:3])
    errors = (
        compared.history.apply(errors_at_work).groupby(RUN[:3], sort=False).median(skipna=False)
    )
    long = errors.rename_axis(columns="evaluations").stack().dropna()
    return long.rename("median_error").reset_index()


job = start()
runs = pd.DataFrame(load_rows(*job.input.runs))
paper, others = runs[runs.variant == "paper"], runs[runs.variant != "paper"]
TABLES = {
    "design_runs": lambda: paper.reindex(columns=COLUMNS),
    "design_runs_seconds": lambda: paper[[*RUN, "seconds"]].round(3),
    "design_variants": lambda: others.reindex(columns=["variant", "optimiser", *COLUMNS]),
    "goals": lambda: paper[["plant", "goal", "pilot_hdrn", "pilot_iodrn"]].drop_duplicates(),
    "error_at_work": lambda: curves(runs),
}
for name, path in job.output.items():
    save_table(path, TABLES[name]())
