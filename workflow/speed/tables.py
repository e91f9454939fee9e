"""Tabulate the benchmark."""

import pandas as pd

from workflow.lib.job import load_rows, save_table, start

job = start()
rows = load_rows(*job.input.runs)
races = pd.DataFrame([row for row in rows if "task" in row])
races["ratio"] = races.peer_seconds / races.ours_seconds.astype(float)
columns = ["task", "size", "peer", "ours_seconds", "peer_seconds", "ratio"]
save_table(job.output.speed, races[columns])
save_table(job.output.speed_notes, races[["task", "size", "gap", "note"]])
save_table(job.output.peers_seconds, pd.DataFrame([row for row in rows if "plant" in row]))
scaling = pd.DataFrame(load_rows(job.input.scaling))
save_table(job.output.scaling_seconds, scaling.round({"seconds": 4, "peak_mb": 0}))
