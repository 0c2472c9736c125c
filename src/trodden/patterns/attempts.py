"""How far each visit, or each person, gets along a funnel's steps."""

from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from trodden.patterns.goals import Arrivals, arrivals, merged
from trodden.patterns.selection import in_order_of_people, people
from trodden.sessions import Sessions
from trodden.sessions.counting import Floats, Ids, run_starts
from trodden.sessions.where import Mask


class Step(NamedTuple):
    name: str
    goal: str
    is_optional: bool

    @classmethod
    def parse(cls, text: str) -> "Step":
        is_optional = text.strip().startswith("[") and text.strip().endswith("]")
        goal = text.strip()[1:-1] if is_optional else text
        return cls(goal, goal, is_optional)


class Attempts(NamedTuple):
    """Attempt `i` began in `session[i]`, passed step `s` at `arrivals[s]` number `passed[s][i]`, or not at all if
    that is -1, and got as far as step `last[i]`.
    """

    session: Ids
    arrivals: list[Arrivals]
    passed: list[Ids]
    last: Ids

    def seconds_to_next(self, step: int, attempts: Ids) -> Floats:
        """From a step to the next one that each of some attempts passed, or NaN."""
        then = np.full(len(attempts), np.nan)
        for later in range(len(self.passed) - 1, step, -1):
            place = self.passed[later][attempts]
            then[place >= 0] = self.arrivals[later].second[place[place >= 0]]
        return (then - self.arrivals[step].second[self.passed[step][attempts]]).clip(0)


def follow(sessions: Sessions, steps: list[Step], mask: Mask, window: timedelta | None) -> Attempts:
    """One attempt for each chosen visit that enters the funnel; with a window, each person's best.

    A funnel is entered at its first step that is not optional, or at any step before that.
    """
    arrived = [arrivals(sessions, step.goal) for step in steps]
    if not mask.all():
        arrived = [each.where(mask.take(each.session)) for each in arrived]
    if window:
        arrived = _person_by_person(sessions, arrived)
    required = [number for number, step in enumerate(steps) if not step.is_optional]
    starts = merged(arrived[: required[0] + 1])
    starts = starts if window else starts.first()

    def whose(visits: Ids) -> Ids:
        return people(sessions).take(visits) if window else visits

    owner = whose(starts.session)

    def next_arrival(number: int, after: Floats, before: Floats | None = None) -> tuple[Ids, Floats]:
        """The place and position of each attempt's next arrival at a step, or -1 and infinity."""
        each, going = arrived[number], np.flatnonzero(after < np.inf)
        place = np.searchsorted(each.position, after[going], side="right")
        going, place = going[place < len(each)], place[place < len(each)]
        counts = whose(each.session[place]) == owner[going]
        if window:
            counts &= each.second[place] - starts.second[going] <= window.total_seconds()
        if before is not None:
            counts &= each.position[place] < before[going]
        places, positions = np.full(len(starts), -1), np.full(len(starts), np.inf)
        places[going[counts]], positions[going[counts]] = place[counts], each.position[place[counts]]
        return places, positions

    passed: list[Ids] = []
    position = np.nextafter(starts.position, -np.inf)
    for number in required:
        places, reached = next_arrival(number, position)
        for optional in range(len(passed), number):
            on_the_way, there = next_arrival(optional, position, reached)
            position = np.where(on_the_way >= 0, there, position)
            passed.append(on_the_way)
        passed.append(places)
        position = reached
    last = np.zeros(len(starts), np.int32)
    for number, places in enumerate(passed):
        last[places >= 0] = number
    if not window:
        return Attempts(starts.session, arrived, passed, last)
    best = _best(owner, last)
    return Attempts(starts.session[best], arrived, [each[best] for each in passed], last[best])


def _person_by_person(sessions: Sessions, arrived: list[Arrivals]) -> list[Arrivals]:
    """The same arrivals, with positions that run through one person's visits before the next person's."""
    order, room = in_order_of_people(sessions), sessions.lengths + 1
    shift = -(sessions.offsets[:-1] + np.arange(len(sessions)))
    shift[order] += np.cumsum(room[order]) - room[order]
    moved = (replace(each, position=each.position + shift[each.session]) for each in arrived)
    return [each.where(np.argsort(each.position)) for each in moved]


def _best(owner: Ids, last: Ids) -> Ids:
    """Each owner's earliest attempt of those that got furthest."""
    if not len(owner):
        return owner
    is_first = run_starts(owner)
    furthest = np.flatnonzero(last == np.maximum.reduceat(last, np.flatnonzero(is_first))[np.cumsum(is_first) - 1])
    return furthest[run_starts(owner[furthest])]
