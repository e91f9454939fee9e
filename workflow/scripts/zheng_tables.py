"""Tabulate the runs for Zheng et al."""

import pandas as pd

from workflow.lib.job import load_rows, save_table, start

job = start()
sine = pd.DataFrame(load_rows(*job.input.sine))
paper, others = sine[sine.variant == "paper"], sine[sine.variant != "paper"]
columns = ["method", "seed", "iterations", "error", "converged", "evaluations", "stop"]
save_table(job.output.damped_sine, paper[columns])
save_table(job.output.damped_sine_seconds, paper[["method", "seed", "seconds"]].round(5))
save_table(job.output.sine_variants, others.reindex(columns=["variant", "threshold", *columns]))

functions = pd.DataFrame(load_rows(job.input.functions))
for name in ("rosenbrock", "quadratic"):
    runs = functions[functions.variant == name].dropna(axis=1, how="all")
    point = list(runs.filter(regex=r"^x\d"))
    rest = ["evaluations", "converged", "published_iterations", "published_f_min"]
    table = runs.reindex(columns=["method", "start", "iterations", "f_min", *point, *rest])
    save_table(job.output[name], table)
sweep = functions[functions.variant == "function-thresholds"].rename(columns={"plant": "problem"})
columns = ["problem", "threshold", "start", "iterations", "f_min", "converged"]
save_table(job.output.thresholds, sweep[columns])
save_table(job.output.mgh, pd.DataFrame(load_rows(job.input.mgh)))
