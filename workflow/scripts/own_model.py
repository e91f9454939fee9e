"""Do what `drn fit` does."""

import sys

from drn.app.fitting import fit_logs
from drn.records.logs import LogError
from workflow.lib.job import start

job = start()
entry = {**job.params.entry, "seed": job.params.seed, "effort": job.params.effort}
try:
    fit_logs(
        entry.pop("files"), model=job.output.model, report=job.output.html, tell=print, **entry
    )
except LogError as error:
    sys.exit(str(error))
