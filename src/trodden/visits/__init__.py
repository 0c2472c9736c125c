"""Requests to `Sessions`: page names, robots, visitors, cuts, completed paths and transactions."""

from trodden.visits.account import Account, Robot
from trodden.visits.globs import matches
from trodden.visits.sessions import Sessions, require_sessions

__all__ = ["Account", "Robot", "Sessions", "matches", "require_sessions"]
