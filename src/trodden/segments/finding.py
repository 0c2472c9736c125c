"""The segments of an input, as the commands find them: a store remembers its last ones."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import numpy as np

from trodden.errors import FileError
from trodden.segments.estimator import Segments
from trodden.segments.titles import Titles
from trodden.sessions import Bucketed, Sessions, require_bucketed, require_sessions, splits
from trodden.sessions.counting import at_entry

STORE_MODEL = "segments.npz"
MOST_FITTED, SAMPLE = 300_000, 100_000  # a sample's visits are placed twice, so it pays only as a small share
Model = Segments | str | Path
Visits = TypeVar("Visits", Sessions, Bucketed)


def find_segments(
    sessions: Bucketed,
    model: Segments | None = None,
    *,
    previous: Model | None = None,
    rename: Mapping[int | str, str] | None = None,
    titles: Titles | None = None,
    random_state: int | None = 0,
) -> Segments:
    """Fit `model`, by default the mixture, and keep the numbers and names of a `previous` one.

    For a store, that is its last model, and a mixture of sessions that finds segments becomes the new last one.
    `rename` maps numbers or names to new names. Of over `MOST_FITTED` visits, that mixture is fitted on a sample.

    >>> sessions = Sessions.from_lists([["/shop/a", "/shop/b"]] * 60 + [["/help/a", "/help/b"]] * 40)
    >>> find_segments(sessions, Segments(2), rename={"Shop": "Buyers"}).names_
    ['Buyers', 'Help']
    """
    model = model or Segments(random_state=random_state)
    is_usual = (model.method.lower(), model.of.lower()) == ("mixture", "sessions")
    is_kept = require_bucketed(sessions).store and is_usual
    last = _opened(previous) or (_last_model(sessions) if is_kept else None)
    model.check_options()
    if is_usual and len(sessions) > max(MOST_FITTED, asked := model.sample_size or 0):
        sampled = splits.sample(len(sessions), max(SAMPLE, asked), model.random_state)
        model.fit(sessions.take(sampled), previous=last, titles=titles).place_all(sessions, sampled, titles)
    else:
        # What is taken has no cluster, so visits that were brought here are not sent back to be placed.
        here = sessions if isinstance(sessions, Sessions) else sessions.take(np.arange(len(sessions)))
        model.fit(here, previous=last, titles=titles)
    model.rename(rename or {})
    if sessions.store and is_kept and model.n_clusters_ > 1:
        try:
            model.without_visits().save(sessions.store / STORE_MODEL)
            (sessions.store / STORE_MODEL).chmod(0o600)
        except (FileError, OSError):
            model.notes_.append("The store cannot be written to, so it will not remember these segments' names.")
    return model


def segmented(
    sessions: Visits, model: Model | None = None, *, titles: Titles | None = None, random_state: int | None = 0
) -> Visits:
    """The sessions with the dimension `segment`: each visit's segment by name, or `Unplaced`.

    `model` is a fitted or a saved one. Without it, sessions keep the segments that they have, a store's are placed by
    its last model, and any others are fitted now.

    >>> sessions = Sessions.from_lists([["/shop/a", "/shop/b"]] * 60 + [["/help/a", "/help/b"]] * 40)
    >>> len(segmented(sessions, Segments(2).fit(sessions)).filter("segment=Help"))
    40
    """
    if not len(require_bucketed(sessions)) or (model is None and "segment" in sessions.filled):
        return sessions
    fitted = _placer(sessions, model, titles, random_state)
    return sessions.with_dimension("segment", fitted.segment_column(sessions, titles))


def in_segment(
    sessions: Sessions, segment: int | str, model: Model | None = None, *, random_state: int | None = 0
) -> Sessions:
    """The visits of the segment with this number or name, placed as by `segmented`.

    >>> sessions = Sessions.from_lists([["/shop/a", "/shop/b"]] * 60 + [["/help/a", "/help/b"]] * 40)
    >>> len(in_segment(sessions, 0, Segments(2).fit(sessions)))
    60
    """
    fitted = _placer(require_sessions(sessions), model, None, random_state)
    name, placed = fitted.names_[fitted.number_of(segment)], segmented(sessions, fitted)
    return placed[(at_entry(placed, "segment") == name).to_numpy()]


def _placer(sessions: Bucketed, model: Model | None, titles: Titles | None, random_state: int | None) -> Segments:
    return _opened(model) or _last_model(sessions) or find_segments(sessions, titles=titles, random_state=random_state)


def _opened(model: Model | None) -> Segments | None:
    return model if model is None or isinstance(model, Segments) else Segments.load(model)


def _last_model(sessions: Bucketed) -> Segments | None:
    path = sessions.store and sessions.store / STORE_MODEL
    return Segments.load(path) if path and path.exists() else None
