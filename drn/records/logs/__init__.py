"""Plant logs as people have them, read into evenly sampled recordings.

A file passes through `sources` (cells), `header` (which cells), `table` (columns), `numbers` and
`stamps` (values), `timeline` (order and spacing) and `read` (gaps and recordings).
"""

from drn.records.logs.read import Log, LogFile, read_log, read_logs
from drn.records.logs.terms import LogError, Reading

__all__ = ["Log", "LogError", "LogFile", "Reading", "read_log", "read_logs"]
