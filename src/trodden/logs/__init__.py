"""Bytes to one table of requests."""

from trodden.logs.archives import find_logs, open_log
from trodden.logs.batch import REQUEST_SCHEMA, Batch
from trodden.logs.events import events_from_frame
from trodden.logs.files import NotALogError, find_files, open_bytes, open_text
from trodden.logs.reader import read_log
from trodden.logs.tables import read_table

__all__ = [
    "REQUEST_SCHEMA",
    "Batch",
    "NotALogError",
    "events_from_frame",
    "find_files",
    "find_logs",
    "open_bytes",
    "open_log",
    "open_text",
    "read_log",
    "read_table",
]
