"""The data model: events, dimensions, filters, splits and samples, counting, and the URL tree."""

from trodden.sessions.account import Account, Bot
from trodden.sessions.bucketed import Bucketed, require_bucketed
from trodden.sessions.dimensions import DIMENSIONS, Dimension
from trodden.sessions.globs import matches
from trodden.sessions.model import Sessions, require_sessions

__all__ = [
    "DIMENSIONS",
    "Account",
    "Bot",
    "Bucketed",
    "Dimension",
    "Sessions",
    "matches",
    "require_bucketed",
    "require_sessions",
]
