"""A filter with dates, which each bucket can evaluate, and whose mask is kept for visits that stay in memory."""

from dataclasses import dataclass

from trodden.patterns.coverage import Period, visits_in
from trodden.patterns.selection import remembered
from trodden.sessions import Sessions
from trodden.sessions.where import Mask, Where


@dataclass(frozen=True)
class VisitFilter:
    """The visits that pass `where`, once that is `settled`, and that began in `period` but in none of the `gaps`."""

    where: tuple[Where, ...] = ()
    period: Period | None = None
    gaps: tuple[Period, ...] = ()

    def __call__(self, sessions: Sessions) -> Mask:
        return _mask(sessions, self)


@remembered
def _mask(sessions: Sessions, chosen: VisitFilter) -> Mask:
    if not chosen.period:
        return sessions.matching(*chosen.where)
    mask = _mask(sessions, VisitFilter(chosen.where)) & visits_in(sessions, chosen.period)
    for gap in chosen.gaps:
        if gap.start < chosen.period.end and chosen.period.start < gap.end:
            mask &= ~visits_in(sessions, gap)
    return mask
