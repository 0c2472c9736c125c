"""Dates and `--where`. They apply last, so a week has the same count however it is asked for."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from trodden.ingest.rules import Rules
from trodden.sessions.bucketed import Bucketed
from trodden.sessions.where import no_match


def selected(sessions: Bucketed, rules: Rules) -> Bucketed:
    dated = sessions.between(*rules.period(sessions.account.timezone))
    if len(sessions) and not len(dated):
        return _warned(dated.filter(*rules.options.where), _no_visit_then(sessions))
    return filtered(dated, rules.options.where)


def filtered(sessions: Bucketed, where: Sequence[str]) -> Bucketed:
    """Like `Sessions.filter`, with a warning if nothing is left."""
    chosen = sessions.filter(*where)
    return _warned(chosen, no_match(sessions, where)) if len(sessions) and not len(chosen) else chosen


def _no_visit_then(sessions: Bucketed) -> str:
    if not sessions.has_times:
        return "No visit began in that period: this input has no times."
    days = pl.concat(sessions.each(lambda bucket: bucket.local_starts.dt.date().unique()))
    first, last = days.min(), days.max()
    return f"No visit began in that period. This input's visits are from {first!s} to {last!s}."


def _warned(sessions: Bucketed, warning: str) -> Bucketed:
    return sessions.replace(account=replace(sessions.account, warnings=[*sessions.account.warnings, warning]))
