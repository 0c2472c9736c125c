"""Where requests wait to become sessions: in memory, spilled to disk, in a store of history, or on a cluster."""

from trodden.store.history import Addition, add
from trodden.store.reading import read
from trodden.store.session_files import write_sessions

__all__ = ["Addition", "add", "read", "write_sessions"]
