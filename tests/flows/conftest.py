from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from trodden.sessions import Account, Sessions
from trodden.simulate import simulate

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


@pytest.fixture(scope="session")
def site():
    return simulate()


@pytest.fixture(scope="session")
def timed():
    """Make sessions from lists of (page, second, referrer), and from other requests as dicts with a `second`."""

    def make(visits, others=(), visitors=None, timezone="UTC"):
        views = [
            (number, visitors[number] if visitors else number, NOON + timedelta(seconds=second), page, *referrer, None)[
                :5
            ]
            for number, visit in enumerate(visits)
            for page, second, *referrer in visit
        ]
        requests = [{"time": NOON + timedelta(seconds=each.get("second", 0)), **each} for each in others]
        return Sessions(
            pl.DataFrame(views, ["session", "visitor", "time", "page", "referrer"], orient="row"),
            pl.DataFrame(requests) if requests else None,
            Account(timezone=timezone),
        )

    return make
