"""The data model: events, dimensions, filters, splits and samples, counting, and the URL tree."""

from trodden.sessions.account import Account, Robot
from trodden.sessions.globs import matches
from trodden.sessions.model import Sessions, require_sessions

__all__ = ["Account", "Robot", "Sessions", "matches", "require_sessions"]
