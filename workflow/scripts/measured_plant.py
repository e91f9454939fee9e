"""Read a public data set, after downloading it if need be."""

import sys

from drn.records.measured import DataError, load
from workflow.lib.job import save_split, start

job = start()
try:
    save_split(job.output[0], load(job.params.source, job.config["data_dir"]))
except DataError as error:
    sys.exit(str(error))
