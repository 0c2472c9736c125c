"""Every export of one shop gives back its people, visits, events and values."""

import polars as pl
import pytest

import trodden
from tests.exports.shapes import SHAPES, shop
from trodden.logs import chunks
from trodden.logs.exports import sources

EVENTS = shop(40)


def journeys(table, person, visit, name):
    """Each person's visits, each as its times and names."""
    steps = pl.format("{} {}", pl.col("time").dt.epoch("s"), name).sort()
    visits = table.group_by(person, visit).agg(step=steps.str.join(", "))
    return sorted(visits.group_by(person).agg(pl.col("step").sort())["step"].to_list())


@pytest.mark.parametrize("in_parts", [False, True])
@pytest.mark.parametrize("name", SHAPES)
def test_round_trip(tmp_path, monkeypatch, name, in_parts):
    shape = SHAPES[name]
    shape.write(EVENTS, path := tmp_path / "export")
    if in_parts:
        monkeypatch.setattr(chunks, "CHUNK_BYTES", path.stat().st_size // 3)
        monkeypatch.setattr(sources, "FIRST_ROWS", 50)
    sessions = trodden.read(path)
    events = sessions.events
    assert journeys(events, "visitor", "session", "name") == journeys(
        EVENTS, "person", "visit", pl.coalesce("event", "page")
    )
    assert events["value"].sum() == pytest.approx(EVENTS["value"].sum())
    in_b = EVENTS.filter(variant="B").n_unique(["person", "visit"])
    assert sessions.matching(f"{shape.variant}=B", "country=FR").sum() == in_b
    account = sessions.account
    assert account.formats == [shape.format]
    assert {reason for reason, lines in account.dropped.items() if lines} <= {"comment", "named_event"}
    assert {"time", "user", "anonymous", "page", "event", "value", "country"} <= account.columns.keys()
