import json

import polars as pl
import pytest

import trodden
from tests.lines import line, walk

DAY = 86_400


def test_a_client_is_erased_from_the_disk_and_stays_out(write, store, run):
    lines = [*walk(["/hers", "/too"], "192.0.2.7"), *walk(["/his"]), line(DAY, "/hers", "192.0.2.7", agent="curl/8")]
    trodden.add(store, write("access.log", lines))
    assert json.loads(run("forget", store, "--client", "192.0.2.7", "--json").stdout)["lines_erased"] == 3
    assert pl.read_parquet(next(store.rglob("*.parquet")))["page"].to_list() == ["/his"]
    assert len(list(store.rglob("*.parquet"))) == 1
    assert "192.0.2.7" not in (store / "trodden-store.json").read_text()
    trodden.add(store, write("access.log", [*lines, line(2 * DAY, "/new")]))
    assert trodden.read(store).to_lists() == [["/his"], ["/new"]]


def test_an_address_may_come_again_after_it_was_forgotten(write, store, monkeypatch):
    trodden.add(store, write("1.log", [line(0, "/then"), line(0, "/", "192.0.2.2")]))
    monkeypatch.setattr("time.time_ns", lambda: 0)
    trodden.forget(store, client="192.0.2.1")
    assert trodden.add(store, write("2.log", [line(0, "/then"), line(DAY, "/later")])).lines_added == 1


def test_a_user_is_erased(write, store):
    rows = [f"2025-03-10 12:0{n}:00,{user},/{user}\n" for n, user in enumerate(["ann", "bob", "ann"])]
    trodden.add(store, write("events.csv", ["timestamp,user_id,page\n", *rows]))
    assert trodden.forget(store, user="ann").lines_erased == 2
    trodden.add(store, write("again.csv", ["timestamp,user_id,page\n", *reversed(rows)]))
    assert trodden.read(store).to_lists() == [["/bob"]]


def test_a_user_takes_their_anonymous_events_but_not_those_of_another_on_the_device(write, store):
    events = [(1, "", "/hers"), (2, "ann", "/signed-in"), (40, "", "/his"), (41, "bob", "/too"), (58, "ann", "/hers")]
    rows = [f"2025-03-10 12:{minute:02}:00,laptop,{user},{page}\n" for minute, user, page in events]
    trodden.add(store, write("events.csv", [header := "timestamp,anonymous_id,user_id,page\n", *rows]))
    assert trodden.forget(store, user="ann").lines_erased == 3
    trodden.add(store, write("again.csv", [header, *reversed(rows)]))
    assert trodden.read(store).to_lists() == [["/his", "/too"]]


def test_a_period_is_erased_in_the_logs_own_zone(write, store):
    lines = [line(day * DAY + 11 * 3600, f"/{day}").replace("+0000", "-0500") for day in range(4)]
    trodden.add(store, write("1.log", lines))
    assert trodden.forget(store, since="2025-03-11", until="2025-03-12").lines_erased == 2
    trodden.add(store, write("2.log", lines[1:]))
    assert trodden.read(store).to_lists() == [["/0"], ["/3"]]


@pytest.mark.parametrize(
    ("asked", "message"),
    [({}, "Say what"), ({"client": "192.0.2.0/24"}, "one address"), ({"since": "soon"}, "--since takes")],
)
def test_an_unclear_request_erases_nothing(write, store, asked, message):
    trodden.add(store, write("1.log", walk(["/a"])))
    with pytest.raises(trodden.TroddenError, match=message):
        trodden.forget(store, **asked)
    assert trodden.read(store).account.lines == 1


def test_forgetting_makes_no_store(store):
    with pytest.raises(trodden.TroddenError, match="is not a store"):
        trodden.forget(store, client="192.0.2.1")
    assert not store.exists()
