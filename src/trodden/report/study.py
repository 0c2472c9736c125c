"""What a section is given: the site's visits, and the reader's question about them."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from trodden import patterns
from trodden.errors import TooLittleDataError, TroddenError
from trodden.ingest.visits.periods import parse_period
from trodden.once import once
from trodden.patterns import Period
from trodden.patterns.coverage import coverage
from trodden.patterns.selection import Selection, count_visits, counted
from trodden.patterns.visit_filter import VisitFilter
from trodden.quantities import DAY
from trodden.report.question import Question
from trodden.segments import Segments, find_segments, segmented
from trodden.sessions import Bucketed
from trodden.sessions.counting import Ids
from trodden.sessions.dimensions import DIMENSIONS
from trodden.sessions.where import Clause

_OF_THE_PERIOD = ("since", "until", "last")
_ENOUGH_FOR_A_WEEK = 200
LONG_VISIT = 10
_MOST_DAYS = 36_600


@dataclass
class Site:
    """The visits, and what is worked out once for every question. `inputs` are for the commands that tables show."""

    sessions: Bucketed
    compare: str | None = None
    random_state: int = 0
    inputs: Sequence[str] = ("INPUT",)
    live: bool = False
    titles: str | Path | None = None
    earlier_model: Segments | None = None

    @once
    def span(self) -> Period | None:
        return patterns.log_span(self.sessions)

    @once
    def usual_length(self) -> str | None:
        """The last week is what is at stake now, if it has visits enough to tell. Else the library chooses."""
        if self.compare is None:
            with suppress(TooLittleDataError):
                weeks = patterns.default_periods(self.sessions, "7d")
                if max(self.count_in(week) for week in weeks) >= _ENOUGH_FOR_A_WEEK:
                    return "7d"
        return self.compare

    @once
    def usual_periods(self) -> tuple[Period, Period] | None:
        with suppress(TooLittleDataError):
            return patterns.default_periods(self.sessions, self.usual_length)
        return None

    @once
    def gaps(self) -> list[Period]:
        """The days that the log misses, or has only a part of. Its last day is not yet over, and is no gap."""
        if not (covered := coverage(self.sessions)):
            return []
        return [
            Period(covered.midnight(day), covered.midnight(day + 1))
            for day in np.flatnonzero(~covered.whole[:-1]).tolist()
        ]

    def count_in(self, period: Period) -> int:
        return count_visits(self.sessions, VisitFilter(period=period))

    @once
    def likely_goal(self) -> str | None:
        return patterns.likely_goal(self.sessions)

    @once
    def segment_model(self) -> Segments:
        return self.earlier_model or find_segments(self.sessions, titles=self.titles, random_state=self.random_state)

    @once
    def segmented(self) -> Bucketed:
        return segmented(self.sessions, self.segment_model)


@dataclass
class Study:
    """Figures are counted under the filter `chosen`, which is far quicker than to slice `visits`."""

    site: Site
    question: Question = field(default_factory=Question)
    _stats: dict[tuple[str, bool], pl.DataFrame] = field(default_factory=dict)

    @once
    def _clauses(self) -> list[Clause]:
        return list(map(Clause.parse, self.question.where))

    @once
    def where(self) -> list[str]:
        """The filters that are about visits."""
        return [str(each) for each in self._clauses if not self._is_of_bots(each.dimension)]

    @once
    def where_bots(self) -> list[str]:
        shared = ("page", "day", "week", "month")
        return [str(each) for each in self._clauses if self._is_of_bots(each.dimension) or each.dimension in shared]

    def _is_of_bots(self, name: str) -> bool:
        return name in DIMENSIONS and name not in self.site.sessions.dimensions

    @once
    def sessions(self) -> Bucketed:
        """All visits, whatever the question."""
        by_segment = any(each.dimension.lower() == "segment" for each in self._clauses)
        is_lacking = by_segment and "segment" not in self.site.sessions.filled
        return self.site.segmented if is_lacking else self.site.sessions

    @once
    def window(self) -> Period | None:
        """The dates that were asked for."""
        asked, span, zone = self.question, self.site.span, ZoneInfo(self.sessions.account.timezone)
        if span is None:
            return None
        end = datetime.combine((span.end - DAY / 1e6).date() + DAY, time(), zone)
        if asked.since or asked.until:
            since, until = parse_period(asked.since or None, asked.until or None, None, zone.key)
            start = since.astimezone(zone) if since else datetime.combine(span.start.date(), time(), zone)
            end = until.astimezone(zone) if until else max(end, start + DAY)
            start = start if start < end else end - DAY
        elif asked.days:
            if not (asked.days.isdecimal() and len(asked.days) < 6 and int(asked.days)):
                raise TroddenError(f"The number of days is a whole number such as 30, not {asked.days!r}.")
            start = end - int(asked.days) * DAY
        else:
            return None
        if (end - start).days > _MOST_DAYS or not 1900 < start.year <= end.year < 9000:
            raise TroddenError("Choose dates of this era, and less than a century apart.")
        return Period(start, end)

    @property
    def period(self) -> Period | None:
        return self.window or self.site.span

    @property
    def recent_share(self) -> float:
        """The part of the period that counts as now, to weigh people who were counted over all of it."""
        return min(7 * DAY / max(self.period.end - self.period.start, DAY), 1) if self.period else 1

    @property
    def change_label(self) -> str:
        """What a change is of, when that is not the period that is shown."""
        if self.window or not self.periods:
            return ""
        length = self.periods[1].end - self.periods[1].start
        if length % DAY:
            return f"last {length / DAY * 24:g} h"
        return f"last {length.days} days" if length.days > 1 else "last day"

    @once
    def periods(self) -> tuple[Period, Period] | None:
        """The earlier and the later period to compare. A period that is not over yet is set against as much."""
        if self.question.compare == "no" or self.site.span is None:
            return None
        if not (window := self.window):
            return self.site.usual_periods
        length, end = window.end - window.start, min(window.end, self.site.span.end)
        if window.start - length < self.site.span.start - min(length / 4, DAY) or end <= window.start:
            return None
        return Period(window.start - length, end - length), Period(window.start, end)

    @once
    def passing(self) -> VisitFilter:
        """The visits that pass the filters, at any date."""
        return VisitFilter(self.sessions.matcher(*self.where) if self.where else None)

    @once
    def chosen(self) -> VisitFilter:
        return replace(self.passing, period=self.window)

    @once
    def size(self) -> int:
        """How many visits are chosen."""
        return count_visits(self.sessions, self.chosen) if self.where or self.window else len(self.sessions)

    @once
    def by_length(self) -> Ids:
        """The chosen visits of one view, of two, and so on up to those of `LONG_VISIT` or more."""

        def count(chosen: Selection) -> Ids:
            lengths = chosen.of_visits(chosen.sessions.lengths)
            return np.bincount(lengths.clip(max=LONG_VISIT), minlength=LONG_VISIT + 1)[1:]

        return counted(self.sessions, self.chosen, count)

    @once
    def traffic(self) -> patterns.Traffic:
        return patterns.traffic(self.sessions, goal=self.goals or None, where=self.chosen, period=self.period)

    @once
    def unpaired(self) -> list[Period]:
        """The days that the log misses in either period, with their partners in the other."""
        if not self.periods or self.periods[1].end - self.periods[1].start <= DAY:
            return []
        earlier, later = self.periods
        shift = later.start - earlier.start
        gaps = self.site.gaps
        starts = [day.start for day in gaps if earlier.start <= day.start < earlier.end]
        starts += [day.start - shift for day in gaps if later.start <= day.start < later.end]
        return [Period(start + by, start + by + DAY) for start in starts for by in (0 * shift, shift)]

    @once
    def sides(self) -> list[VisitFilter]:
        """The visits that are compared: the earlier period's and the later's, or nothing."""
        return [replace(self.passing, period=period, gaps=tuple(self.unpaired)) for period in self.periods or ()]

    @once
    def dated(self) -> Bucketed:
        """The sessions of the dates that were asked for, with their bots and lines."""
        return self.sessions.between(*self.window) if self.window else self.sessions

    @once
    def visits(self) -> Bucketed:
        """The chosen visits as a slice, for models."""
        return self.dated.filter(*self.where)

    @once
    def goals(self) -> list[str]:
        """The goals that were named, or else the form that most people post."""
        return list(self.question.goal) or list(filter(None, [self.site.likely_goal]))

    def require_visits(self) -> None:
        if not self.size:
            raise TooLittleDataError("No visit matches." if self.question.narrows else "There are no visits.")

    def stats(self, by: str, brief: bool = True) -> pl.DataFrame:
        key = (by, False) if (by, False) in self._stats else (by, brief)
        if key not in self._stats:
            self._stats[key] = patterns.stats(
                self.sessions, by, goal=self.goals or None, where=self.chosen, brief=brief
            )
        return self._stats[key]

    def ranking(self, by: str) -> pl.DataFrame:
        """Visits and conversions alone, which are quicker to count than people."""
        if self.site.live and (by, True) in self._stats:
            return self._stats[by, True]
        return patterns.ranking(self.sessions, by, goal=self.goals or None, where=self.chosen)

    def has(self, dimension: str) -> bool:
        is_column = self.sessions.dimensions[dimension].is_column
        return dimension in self.sessions.filled if is_column else bool(len(self.sessions))

    @property
    def options(self) -> dict[str, Any]:
        """The reading options, with the dates that were asked for in place of those that were read."""
        options = self.sessions.account.options
        if not self.window:
            return options
        since, until = bounds(self.window)
        return {name: value for name, value in options.items() if name != "last"} | {"since": since, "until": until}

    def command(self, *words: str, goals: bool = False, where: Sequence[str] | None = None, dates: bool = True) -> str:
        """The command line that gives a table. The first word is the command."""
        options = {name: value for name, value in self.options.items() if dates or name not in _OF_THE_PERIOD}
        options["where"] = [*options.get("where", ()), *(self.where if where is None else where)]
        options["goal"] = self.goals if goals else []
        return shlex.join(["trodden", words[0], *self.site.inputs, *words[1:], *flags(options)])


def bounds(period: Period) -> tuple[str, str]:
    """A period as `--since` and `--until` take it."""
    if period.start.time() == period.end.time() == time():
        return str(period.start.date()), str(period.end.date() - DAY)
    return f"{period.start:%Y-%m-%d %H:%M:%S}", f"{period.end:%Y-%m-%d %H:%M:%S}"


def flags(options: Mapping[str, Any]) -> list[str]:
    words = []
    for name, given in options.items():
        for value in given if isinstance(given, list | tuple) else [given] * (given not in (None, False)):
            words += ["--" + name.replace("_", "-"), *([] if value is True else [str(value)])]
    return words
