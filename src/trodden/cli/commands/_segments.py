"""The segments that `trodden segments` finds by default, for the commands that narrow or group by them."""

from typing import TYPE_CHECKING, Any

import typer

from trodden.cli.terminal import working
from trodden.errors import TroddenError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from trodden.segments import Segments
    from trodden.sessions import Sessions


def segment_option(text: str) -> Any:
    return typer.Option(metavar="NUMBER|NAME", help=text)


def fit_segments(sessions: "Sessions", random_state: int) -> "Segments":
    from trodden.segments import Segments

    with working():
        return Segments(random_state=random_state).fit(sessions)


def choose_segment(model: "Segments", wanted: str) -> tuple[str, "NDArray[np.bool_]"]:
    """The name of the segment with this number or name, and a mask of its visits."""
    for number, name in enumerate(model.names_):
        if wanted.strip().casefold() in (str(number), name.casefold()):
            return name, (model.labels_ == number) & ~model.apart_
    known = "; ".join(f"{number}: {name}" for number, name in enumerate(model.names_))
    raise TroddenError(f"There is no segment {wanted}. Give the number or the name of one of these. {known}")
