"""What a section of the report is given, what it gives back, and how one that fails is kept from the others."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl
from markupsafe import Markup
from numpy.typing import NDArray

from trodden.errors import LimitError, TooLittleDataError
from trodden.report import words
from trodden.report.drawing.blocks import aside, warning
from trodden.sessions import Sessions

FEWEST_PEOPLE = 3
"""Nothing is put forward as a thing to do for fewer."""


@dataclass(frozen=True)
class Study:
    """The visits to describe: all of them if `whole`, else one kind."""

    sessions: Sessions
    goal: str | None = None
    compare: str | None = None
    random_state: int = 0
    whole: bool = True


class Action(NamedTuple):
    """A thing to do, with the number of people whom it concerns."""

    title: str
    evidence: str
    people: int
    section: str
    estimated: bool = False


class Kind(NamedTuple):
    """A kind of visit that the page can be filtered to. `segment` is None for the one-page visits."""

    name: str
    people: int
    visits: int
    share: float
    segment: int | None
    members: NDArray[np.bool_]


@dataclass
class Findings:
    """A section's HTML, the whole tables behind it by file name, and its sentence for the appendix of methods."""

    blocks: list[Markup]
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    actions: list[Action] = field(default_factory=list)
    method: str = ""
    kinds: list[Kind] = field(default_factory=list)
    remark: str = ""
    """What the first screen says under the kinds."""
    error: Exception | None = None


class Section(NamedTuple):
    """A part of the page. One that is `by_kind` is also drawn for each kind of visit, for the filter."""

    id: str
    title: str
    find: Callable[[Study], Findings]
    by_kind: bool = True


def attempt(section: Section, study: Study) -> Findings:
    """Too little data is a finding. Any other error is a failure, which the page and the run then own up to."""
    try:
        return section.find(study)
    except (TooLittleDataError, LimitError) as error:
        return Findings([aside(words.text(error, 600))])
    except Exception as error:
        # The error's own words may quote the log, so they go to the terminal and not into a page that is forwarded.
        notice = warning(f"This section failed ({type(error).__name__}). The others are not affected.")
        return Findings([notice], error=error)
