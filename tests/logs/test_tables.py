"""Event tables, other tables and session lists."""

import gzip
import io
from datetime import UTC, date, datetime

import polars as pl
import pytest

import trodden
from trodden.errors import FileError, TroddenError
from trodden.logs import events_from_frame, read_table
from trodden.options import ReadOptions

MOMENT = datetime(2025, 3, 14, 15, 9, 26, tzinfo=UTC)
ISO = "2025-03-14T15:09:26Z"
EVENTS = [("u1", MOMENT, "/a"), ("u2", MOMENT, "/b")]


def events(batch):
    return batch.requests.select("user", "time", "target").rows()


@pytest.mark.parametrize(
    "text",
    [
        "user,time,page\nu1,T,/a\nu2,T,/b",
        "URL\tUser ID\tTimestamp (UTC)\n/a\tu1\tT\n/b\tu2\tT\n",
        "sep=;\nuserId;eventTime;pagePath;\nu1;T;/a;\nu2;T;/b;\n",
        "user | time | page\nu1 | T | /a \nu2 | T | /b\n",
        'user, time, page\nu1, T, "/a"\nu2, T, /b\n',
        "Export, March\n\n,,\nuser,time,page\n,,\nu1,T,/a\n\nu2,T,/b\n,,\n",
        '"","user","time","page"\n"1","u1","T","/a"\n"2","u2","T","/b"\n',
        ",user,time,page\n,u1,T,/a\n,u2,T,/b\n",
        "user,time,page\nu1,T,/a\nuser,time,page\nu2,T,/b\n",
        'user,note,time,page\nu1,"two\nlines, ""quoted""",T,/a\nu2,5" disk,T,/b\n',
        "event,user,time,url,status\npageview,u1,T,/a,active\npageview,u2,T,/b,new\n",
        '{"user":"u1","time":"T","page":"\\/a"}\n\n{"time": "T", "page": "/b", "user": "u2"}\n',
        '{"user":{"id":"u1"},"ts":"T","context":{"url":"/a"}}\n{"user":{"id":"u2"},"ts":"T","context":{"url":"/b"}}\n',
    ],
)
def test_spreadsheet_habits(parse, text):
    batch = parse(text.replace("Time", "time").replace("TC", "tc").replace("T", ISO))
    assert (batch.kind, events(batch), batch.samples) == ("events", EVENTS, [])
    assert batch.requests.select("method", "status").unique().rows() == [("GET", 200)]


@pytest.mark.parametrize(
    "spelling",
    [
        "2025-03-14 15:09:26",
        "2025-03-14 15:09:26.000000 UTC",
        "2025-03-14 16:09:26+01",
        "2025-03-14T20:39:26,000+05:30",
        "2025/03/14 15:09:26",
        "20250314T150926Z",
        "20250314150926",
        "14/03/2025 15:09:26",
        "14.03.25 15:09:26",
        "3/14/2025 3:09:26 PM",
        "3/14/2025, 3:09:26\u202fpm",
        "14-Mar-2025 15:09:26",
        "14/Mar/2025:10:09:26 -0500",
        "March 14th, 2025 at 3:09:26 p.m.",
        "Fri, 14 Mar 2025 15:09:26 GMT",
        "Fri Mar 14 15:09:26 2025",
        "Fri Mar 14 2025 16:09:26 GMT+0100 (Central European Standard Time)",
        "1741964966",
        "1741964966.0",
        "1741964966000",
        "1,741,964,966,000",
        "1.741964966E+12",
        "1741964966000000",
        "1741964966000000000",
        "45730.631550926",
        "45730,631550926",
    ],
)
def test_date_spellings(parse, spelling):
    assert events(parse(f"user;time;page\nu1;{spelling};/a\n")) == EVENTS[:1]


def test_spellings_may_mix(parse):
    assert events(parse(f"user,time,page\nu1,{ISO},/a\nu2,14 March 2025 15:09:26,/b\n")) == EVENTS


def test_date_and_time_apart_and_in_a_zone(parse):
    batch = parse("user,date,time,page\nu1,14/03/2025,16:09:26,/a\n", timezone="Europe/Paris")
    assert (events(batch), batch.requests["utc_offset"][0]) == (EVENTS[:1], 60)


def test_dates_that_read_both_ways(parse, small_chunks):
    text = "user,time,page\n" + "u1,03/04/2025 10:00,/a\n" * 300
    with pytest.raises(FileError, match=r"03/04/2025 are ambiguous.*--date-order"):
        parse(text)
    assert parse(text, date_order="day-first").requests["time"][0].date() == date(2025, 4, 3)
    assert parse(text, date_order="month-first").requests["time"][0].date() == date(2025, 3, 4)
    assert parse(text + "u1,03/14/2025 10:00,/a\n").requests["time"][0].date() == date(2025, 3, 4)
    with pytest.raises(FileError, match="14/03/2025 is day first"):
        parse("user,time,page\nu1,14/03/2025 10:00,/a\nu1,03/14/2025 10:00,/a\n")
    with pytest.raises(FileError, match="14/03/2025 is day first"):
        parse("user,time,page\nu1,03/04/2025 10:00,/a\nu1,14/03/2025 10:00,/a\n", date_order="month-first")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("user,time,page\nu1,1.74196E+12,/a\n", "rounded its times"),
        ("user,time,page\nu1,last week,/a\n", "times cannot be read, such as 'last week'"),
        ("user,time,page\nu1,15:09:26,/a\n", "times cannot be read"),
        ("user,time,page\n,1741964966,/a\n", "no row has"),
        ("who,time,page\nu1,1741964966,/a\n", r"no column for the user or session \(it has: who, time, page\)"),
        ("user,page\nu1,/a\n", "no column for the time"),
        ('{"user":"u1","time":1741964966}\n', "no column for the page"),
    ],
)
def test_refusals_name_the_cause(parse, text, words):
    with pytest.raises(FileError, match=words):
        parse(text)


def test_columns_option(parse):
    text = f"who,at,what,url\nu1,{ISO},/a,x\nu2,{ISO},/b,x\n"
    for columns in ["user=who,time=AT,page=what", "who,at,what", "user=1, time=2, page=3"]:
        batch = parse(text, columns=columns)
        assert (events(batch), batch.samples) == (EVENTS, [])
    assert events(parse(text.partition("\n")[2], columns="user=1,time=2,page=3")) == EVENTS
    with pytest.raises(FileError, match="no column 'whom'"):
        parse(text, columns="user=whom,time=at")
    with pytest.raises(TroddenError, match="ROLE=NAME"):
        parse(text, columns="colour=who")


def test_bad_rows_are_counted_and_swallow_nothing(parse):
    rows = ['u1,T,"/open', "u1,T,/a", "u1,T,/too,many", 'u1,T,/x"', "NULL,T,/a", "u1,,/a", "u1,T", *["u2,T,/b"] * 5]
    batch = parse("\n".join(["user,time,page", *rows]).replace("T", ISO))
    assert batch.requests["target"].to_list() == ["/a", '/x"', *["/b"] * 5]
    assert batch.skipped.filter(reason="unreadable")["line"].to_list() == [1, 3, 6]
    assert batch.skipped.filter(reason="incomplete")["line"].to_list() == [5, 7]


def test_sessions_need_no_time(parse):
    requests = parse("session_id,page\n7,b\n7,a\n8,c\n").requests
    assert requests.select("session", "time", "target").rows() == [("7", None, "b"), ("7", None, "a"), ("8", None, "c")]


@pytest.mark.parametrize(
    "time",
    [
        pl.Series([MOMENT] * 2).dt.convert_time_zone("Asia/Tokyo").dt.cast_time_unit("ns"),
        pl.Series([MOMENT.replace(tzinfo=None)] * 2),
        pl.Series([1741964966000] * 2),
        pl.Series([1741964966.0] * 2),
    ],
)
def test_frames_and_parquet(parse, time):
    frame = pl.DataFrame({"User": ["u1", "u2"], "Time": time, "Page": pl.Series(["/a", "/b"], dtype=pl.Categorical)})
    assert events(events_from_frame(frame, ReadOptions())) == EVENTS
    frame.write_parquet(stored := io.BytesIO())
    assert events(parse(stored.getvalue())) == events(parse(gzip.compress(stored.getvalue()))) == EVENTS
    with pytest.raises(FileError, match="damaged or cut off"):
        parse(stored.getvalue()[:-20])


@pytest.mark.parametrize(
    "text",
    [
        'Labels\n\n Page ;Label\n/a;"x;y"\n;\n/b;\n',
        "page\tlabel\tpage\r\n/a\tx;y\t1\r\n/b\t\t2\r\n",
        '{"Page":"/a","Label":"x;y"}\n{"Page":"/b","Label":null}\n',
    ],
)
def test_read_table(tmp_path, text):
    (path := tmp_path / "table").write_text(text, encoding="utf-16")
    assert read_table(path).to_dicts() == [{"page": "/a", "label": "x;y"}, {"page": "/b", "label": None}]


def test_read_table_takes_any_names_and_loses_no_row(tmp_path):
    (path := tmp_path / "table").write_text('{"*":"a","line":"b","^.*$":"c"}\n')
    assert read_table(path).to_dicts() == [{"*": "a", "line": "b", "^.*$": "c"}]
    path.write_text('a,b\n1,2\n3,"4\n5,6\n')
    with pytest.raises(FileError, match="line 3 has a quote"):
        read_table(path)


@pytest.mark.parametrize(
    ("text", "sessions"),
    [
        ("/a /b,c\n\n/d\t/a \n", [["/a", "/b,c"], ["/d", "/a"]]),
        ("/a,/b\n/c, /a\n/d,,\n", [["/a", "/b"], ["/c", "/a"], ["/d"]]),
        ("1 2 3\n4\n", [["1", "2", "3"], ["4"]]),
        ("1,2,3\n4\n", [["1", "2", "3"], ["4"]]),
        ("@CONVERTED_FROM_TEXT\n@ITEM=1=/a\n@ITEM=-1=|\n1 -1 2 3 -1 -2\n% note\n1 -1 -2\n", [["/a", "2", "3"], ["/a"]]),
        ("home shop cart\nhome\nshop home\n", [["home", "shop", "cart"], ["home"], ["shop", "home"]]),
        ("example.org/a example.org/b\nexample.com/\n", [["example.org/a", "example.org/b"], ["example.com/"]]),
    ],
)
def test_session_lists(parse, text, sessions):
    batch = parse(text)
    assert (batch.kind, batch.samples) == ("lists", [])
    assert batch.requests.group_by("session", maintain_order=True).agg("target")["target"].to_list() == sessions


def test_a_list_is_numbered_by_its_line(parse, small_chunks):
    requests = parse("alpha beta\n" * 500, format="lists").requests
    assert requests["session"].to_list() == [str(number) for number in range(1, 501) for _ in "ab"]


def test_a_code_page_is_refused_only_where_it_spoils_a_page(tmp_path):
    (path := tmp_path / "events.csv").write_text("user,time,page\nzoë,2025-03-10 12:00,/caf%E9\n", encoding="cp1252")
    assert trodden.read(path).to_lists() == [["/caf%E9"]]
    path.write_text("user,time,page\nann,2025-03-10 12:00,/café\n", encoding="cp1252")
    with pytest.raises(trodden.TroddenError, match=r"events\.csv: its text is not UTF-8"):
        trodden.read(path)
