"""Whether the number of visits a day differs between two periods by more than days usually differ."""

from math import expm1, sqrt

import numpy as np

from trodden.patterns.contrasts import Compared, critical_value
from trodden.sessions.counting import Floats, Ids
from trodden.sessions.where import Mask

_WEEKS_BEFORE = 4
_FEWEST_DEGREES = 3
_ASSUMED_SPREAD = 0.15  # of a day's visits, where the log has too few days to show it


def margin_of_gain(sides: Compared, daily: Ids, whole: Mask, pairs: tuple[Ids, Ids] | None) -> float:
    """How far chance may take the second period's visits from the first's.

    Visits vary by who happens to come, and from day to day; the larger of the two counts. `daily` has the visits of
    each of the log's days, `whole` marks those that it has in full, and `pairs` are those compared.
    """
    z, visits = critical_value(), sides.sizes.sum()
    dispersion, degrees = _dispersion(daily, whole, *pairs) if pairs else (0, 0)
    if degrees >= _FEWEST_DEGREES:
        by_day = _student(z, degrees) * sqrt(dispersion * visits)
    else:
        by_day = z * _ASSUMED_SPREAD * sqrt(np.square(sides.sizes).sum() / (len(pairs[0]) if pairs else 1))
    return max(z * sqrt(sides.variance_of_gain), by_day)


def _dispersion(daily: Ids, whole: Mask, earlier: Ids, later: Ids) -> tuple[float, int]:
    """A day's variance over its mean, and the degrees of freedom behind that.

    It is what is left when each week has a level and each weekday a share, so neither quiet weekends nor the change
    itself count as chance. Where weekdays do not meet weekdays, their rhythm does count.
    """
    stop = later.max() + 1
    day = np.flatnonzero(whole[:stop])
    day = day[day >= earlier.min() - 7 * _WEEKS_BEFORE]
    week, counts = (stop - 1 - day) // 7, daily[day].astype(float)
    weekday = day % 7 if not ((later - earlier) % 7).any() else np.zeros_like(day)
    expected: Floats = np.ones(len(day))
    for group in (week, weekday) * 5:
        expected = expected * (np.bincount(group, counts) / np.bincount(group, expected).clip(1e-9))[group]
    degrees = len(day) - len(set(week)) - len(set(weekday)) + 1
    return float(np.square(counts - expected).sum() / max(expected.sum(), 1) * len(day) / max(degrees, 1)), degrees


def _student(z: float, degrees: int) -> float:
    """The quantile of Student's t that matches a normal one, within 4% from three degrees up. SciPy is slow to load."""
    return sqrt(degrees * expm1(z**2 * (degrees - 1.5) / (degrees - 1) ** 2))
