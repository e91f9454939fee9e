"""Tabulate the runs of `drn.fit`."""

import pandas as pd

from workflow.lib.job import load_rows, save_table, start

job = start()
runs = pd.DataFrame(load_rows(*job.input.runs))
save_table(job.output.benchmarks, runs.drop(columns="seconds"))
seconds = runs[["plant", "method", "seed", "seconds"]].drop_duplicates()
save_table(job.output.benchmarks_seconds, seconds.round(2))
