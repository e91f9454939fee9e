"""Run one part of the benchmark."""

from importlib import import_module

from workflow.lib.job import save_rows, start

job = start()
rows = []
for row in import_module(f"workflow.speed.{job.params.part}").measure(job):
    print(row)
    rows.append(row)
save_rows(job.output[0], rows)
