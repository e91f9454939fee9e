"""Simulate a plant, and split its record in time."""

from drn.records.plants import PLANTS
from drn.records.record import Split
from workflow.lib.job import save_split, start

job = start()
train, test, window = (job.params.samples[key] for key in ("train", "test", "window"))
record = PLANTS[job.wildcards.plant](train + test, int(job.wildcards.master))
save_split(
    job.output[0], Split([record.rows(0, train)], {"test": record.rows(train, None)}, window)
)
