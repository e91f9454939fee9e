"""Read a user's logs as `drn fit` does, and keep the end of the longest recording for testing."""

import sys

from drn.records.logs import LogError, read_logs
from drn.records.record import Record, Split
from workflow.lib.job import save_split, start

TEST_SHARE = 0.3

job = start()
entry = dict(job.params.entry)
try:
    log = read_logs(entry.pop("files"), **entry)
except LogError as error:
    sys.exit(str(error))
print(*log.notes, sep="\n")
*others, longest = sorted(map(Record, log.u, log.y), key=lambda record: len(record.u))
tested = round(TEST_SHARE * len(longest.u))
train, tests = [*others, longest.rows(0, -tested)], {"test": longest.rows(-tested, None)}
save_split(job.output[0], Split(train, tests, min(job.params.window, tested // 4)))
