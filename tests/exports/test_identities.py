"""Who is one person, and what is one visit."""

import random
from datetime import UTC, datetime

import polars as pl
import pytest

import trodden
from tests.exports.shapes import ga4_flat, shop
from trodden.errors import FileError
from trodden.ingest.lines.stitching import Stitches, sign_ins


def people(sessions):
    visits = sessions.views.group_by("visitor", "session").agg(pl.col("page").cast(pl.String).str.join(""))
    return sorted(visits.group_by("visitor").agg(pl.col("page").sort())["page"].to_list())


def table(header, *rows):
    return "\n".join([header, *rows])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param(
            table(
                "time,anonymous_id,user_id,page", "@0,a,,/1", "@1,a,ann,/2", "@900,b,,/3", "@901,b,ann,/4", "@5,c,,/5"
            ),
            [["/1/2", "/3/4"], ["/5"]],
            id="two devices",
        ),
        pytest.param(
            table("time,anonymous_id,user_id,page", "@0,k,,/1", "@1,k,ann,/2", "@900,k,,/3", "@901,k,bob,/4"),
            [["/1/2"], ["/3/4"]],
            id="a shared device",
        ),
        pytest.param(
            table("time,session_id,user_id,page", "@0,s,,/1", "@1,s,ann,/2", "@900,t,ann,/3", "@2,u,,/4"),
            [["/1/2", "/3"], ["/4"]],
            id="a session for an anonymous id",
        ),
        pytest.param(
            table("time,visitor_id,user_id,page", "@0,1,2,/1", "@1,2,,/2", "@2,3,1,/3"),
            [["/1"], ["/2"], ["/3"]],
            id="visitor 2 is not user 2",
        ),
        pytest.param(
            table("time,user_id,session_id,page", "@0,1,1,/1", "@1,2,1,/2", "@2,1,2,/3"),
            [["/1", "/3"], ["/2"]],
            id="sessions numbered for each user",
        ),
        pytest.param(
            table("time,user_id,session_id,page", "@0,a,-1,/1", "@1,a,-1,/2", "@900,a,-1,/3", "@1,b,-1,/4"),
            [["/1/2", "/3"], ["/4"]],
            id="no session",
        ),
        pytest.param(
            table("time,user_id,session_id,page", "@0,a,s,/1", "@1,a,,/2", "@2,a,s,/3", "@900,a,,/4"),
            [["/1/2/3", "/4"]],
            id="a row without its session",
        ),
        pytest.param(
            table("time,cookie,user_id,page", *(f"@0,c{n},0,/{n}" for n in range(7)), "@1,c0,7.0,/a", "@2,c9,7,/b"),
            [["/0/a/b"], *([f"/{n}"] for n in range(1, 7))],
            id="guests are user 0",
        ),
        pytest.param(table("time,user_id,page", "@0,0,/1", "@1,1,/2"), [["/1"], ["/2"]], id="users are counted from 0"),
        pytest.param(
            table("time,ip,page", "@0,10.0.0.1,/1", "@1,10.0.0.2,/2", "@2,10.0.0.1,/3"),
            [["/1/3"], ["/2"]],
            id="only an address",
        ),
    ],
)
def test_people_and_visits(read, text, expected):
    assert people(read(text)) == expected


def test_identify_calls_join_ids_and_are_no_events(read):
    def call(minute, kind, **more):
        return {"type": kind, "timestamp": f"@{minute}", "messageId": str(minute)} | more

    sessions = read(
        [
            call(0, "page", anonymousId="a", properties={"path": "/1"}),
            call(1, "identify", anonymousId="a", userId="ann", traits={"name": "Ann Example"}),
            call(2, "track", userId="ann", event="Order Completed", properties={"total": 30}),
            call(3, "screen", anonymousId="a", name="Basket"),
            call(900, "identify", userId="bob"),
        ]
    )
    assert sessions.events.select("session", "name", "value").rows() == [
        (0, "/1", None),
        (0, "Order Completed", 30),
        (0, "Basket", None),
    ]
    assert sessions.account.dropped["other_method"] == 2


def test_one_column_may_hold_both_kinds_of_id(read):
    def event(minute, name, who, **more):
        return {"event": name, "distinct_id": who, "timestamp": f"@{minute}", "properties": more}

    def view(minute, who):
        return event(minute, "$pageview", who, **{"$current_url": f"/{minute}"})

    joins = event(1, "$identify", "ann", **{"$anon_distinct_id": "0191-a"})
    assert people(read([view(0, "0191-a"), joins, view(2, "ann"), view(3, "0191-b")])) == [["/0/2"], ["/3"]]


def test_a_key_that_the_sample_lacks_is_still_read(read, monkeypatch):
    monkeypatch.setattr("trodden.logs.chunks.CHUNK_BYTES", 2_000)
    rows = [{"cookie": f"c{number}", "time": f"@{number}", "url": f"/{number}"} for number in range(100)]
    assert len(people(read([*rows[:-2], *(row | {"user_id": "ann"} for row in rows[-2:])]))) == 99


def test_the_tables_own_ids_stay_in_the_library(read):
    text = table("time,anonymous_id,user_id,session_id,page", "@0,a,,s,/1", "@1,a,ann,s,/2", "@5,b,,t,/3")
    assert read(text).views.select("user_id", "session_id").rows() == [("ann", "s"), ("ann", "s"), ("b", "t")]


def test_an_excluded_address_is_left_out(read):
    text = table("time,user,ip,page", "@0,a,192.0.2.1,/1", "@0,b,198.51.100.1,/2")
    assert people(read(text, exclude_client=["192.0.2.0/24"])) == [["/2"]]


@pytest.mark.parametrize(
    "ids", [["5.61431E+15", "5,61432E+15"], ["1.76406e09"], [f"{number}23456789012345000" for number in range(1, 10)]]
)
def test_rounded_ids_are_refused_by_name(read, ids):
    with pytest.raises(FileError, match="rounded the ids in 'Customer ID'"):
        read(table("time;Customer ID;page", *(f"@0;{each};/a" for each in ids)))


def test_ids_that_only_look_rounded(read):
    ids = ["1e23", "12e45678", "1.764061993E+09", "1234567890123450000"]
    assert len(people(read(table("time,user,page", *(f"@0,{each},/a" for each in ids))))) == 4


def test_files_frames_a_store_and_a_spill_agree(tmp_path):
    events = shop(200)
    rows = ga4_flat(events)
    paths = [tmp_path / "early.csv", tmp_path / "late.csv"]
    for path, part in zip(paths, (rows[: rows.height // 2], rows[rows.height // 2 :]), strict=True):
        part.write_csv(path)
        trodden.add(tmp_path / "store", path)
    whole = people(trodden.read(*paths))
    assert len(whole) == events["person"].n_unique() < events["device"].n_unique()
    assert people(trodden.read(tmp_path / "store")) == whole
    assert people(trodden.read(*paths, memory="100kB")) == whole
    assert people(trodden.Sessions.from_frame(rows)) == whole


@pytest.mark.parametrize("seed", range(20))
def test_stitches_match_their_plain_twin(seed):
    draw = random.Random(seed)
    hours = draw.sample(range(1, 500), 60)
    rows = [(draw.randrange(1, 9), draw.choice([None, None, 101, 102, 103]), 3600 * hour) for hour in hours]

    def person(device, user, second):
        signed = [(abs(second - then), -then, who) for where, who, then in rows if where == device and who]
        return user or (min(signed)[2] if signed else device)

    frame = pl.LazyFrame(
        [(device, device, user, None, datetime.fromtimestamp(second, UTC)) for device, user, second in rows],
        dict.fromkeys(("visitor", "address", "user", "visit"), pl.UInt64) | {"time": pl.Datetime("us", "UTC")},
        orient="row",
    )
    stitches = Stitches.of([sign_ins(frame.head(30)), sign_ins(frame.tail(30))])
    assert stitches.apply(frame).collect()["visitor"].to_list() == [person(*row) for row in rows]


def test_a_cluster_joins_ids_across_its_workers(tmp_path):
    from distributed import LocalCluster

    rows = ga4_flat(shop(60))
    for number in range(3):
        rows.gather_every(3, number).write_csv(tmp_path / f"{number}.csv")
    with LocalCluster(
        n_workers=2, processes=False, host="127.0.0.1", protocol="tcp", dashboard_address=None
    ) as cluster:
        spread = people(trodden.read(tmp_path, cluster=cluster.scheduler_address))
    assert len(spread) == 60
    assert spread == people(trodden.read(tmp_path))
