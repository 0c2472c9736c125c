"""A filter with dates, which each bucket can evaluate, and whose mask is kept for visits that stay in memory."""

from dataclasses import dataclass

from trodden.patterns.coverage import Period, visits_in
from trodden.patterns.selection import remembered
from trodden.sessions import Sessions
from trodden.sessions.bucketed import Choose
from trodden.sessions.where import Mask


@dataclass(frozen=True)
class VisitFilter:
    """The visits that a `matcher` passes, if there is one, and that began in `period` but in none of the `gaps`."""

    matcher: Choose | None = None
    period: Period | None = None
    gaps: tuple[Period, ...] = ()

    def __call__(self, sessions: Sessions) -> Mask:
        return _mask(sessions, self)


@remembered
def _mask(sessions: Sessions, chosen: VisitFilter) -> Mask:
    if not chosen.period:
        return chosen.matcher(sessions) if chosen.matcher else sessions.matching()
    mask = _mask(sessions, VisitFilter(chosen.matcher)) & visits_in(sessions, chosen.period)
    for gap in chosen.gaps:
        if gap.start < chosen.period.end and chosen.period.start < gap.end:
            mask &= ~visits_in(sessions, gap)
    return mask
