"""Visitors and pages, put in the form of sessions so that every method can cluster them."""

import numpy as np
import polars as pl

from trodden.arrays import Array
from trodden.errors import TooLittleDataError
from trodden.segments.features import by_label, draw, has_one_page
from trodden.segments.methods.base import NOISE
from trodden.sessions import Sessions
from trodden.sessions.counting import visitors

SHARED_SESSIONS = 20_000


def visitor_numbers(sessions: Sessions) -> Array:
    """The place of each session's visitor among the visitors, in the order of their ids."""
    return np.unique(visitors(sessions), return_inverse=True)[1].astype(np.int32)


def listed(sessions: Sessions, of: str, labels: Array) -> pl.DataFrame:
    """What identifies each session, visitor or page, and its label."""
    members = sessions.views.select("session", "visitor")[sessions.offsets[:-1]]
    if of == "visitors":
        members = members.select(pl.col("visitor").fill_null(pl.col("session")).unique().sort())
    return (sessions.pages.to_frame("page") if of == "pages" else members).with_columns(segment=labels)


def pool_visitors(sessions: Sessions) -> Sessions:
    """Each visitor's sessions, end to end. The time between two of them is no stay."""
    visitor = np.repeat(visitor_numbers(sessions), sessions.lengths)
    order = np.argsort(visitor, kind="stable")
    pooled = Sessions(sessions.views[order].with_columns(session=visitor[order]))
    pooled.stays = sessions.stays[order]
    return pooled


def transpose(sessions: Sessions, rng: np.random.Generator) -> tuple[pl.Series, Sessions]:
    """The pages that share a session with another, and for each of them those sessions, as if they were its pages."""
    sample = draw(sessions, ~has_one_page(sessions), SHARED_SESSIONS, rng)
    if not len(sample):
        raise TooLittleDataError("Pages are grouped by the sessions that they share, and no session has two.")
    cells = pl.DataFrame({"session": sample.page_ids, "page": sample.views["session"]}).unique().sort(pl.all())
    return sample.pages, Sessions(cells.cast({"page": pl.String}))


def place_pages(sessions: Sessions, known: pl.DataFrame) -> Array:
    """Known pages keep their segment. Another takes the one that it shares most sessions with, if there is any."""
    listed = sessions.pages.to_frame("page").join(known, on="page", how="left", maintain_order="left")["segment"]
    labels, rows = listed.fill_null(NOISE).to_numpy(), sessions.matrix(binary=True)
    segments = by_label(labels - NOISE, labels.max(initial=0) + 2).T
    votes = (rows.T @ (rows @ segments[:, 1:])).toarray()
    return np.where(listed.is_null().to_numpy() & votes.any(1), votes.argmax(1), labels)
