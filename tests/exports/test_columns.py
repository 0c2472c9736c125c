"""What each column of a table is taken for."""

import json
from datetime import datetime

import polars as pl
import pytest

import trodden
from trodden.errors import FileError
from trodden.logs import read_log
from trodden.logs.exports import own
from trodden.logs.exports.cells import amounts
from trodden.logs.exports.nesting import discover, values_of
from trodden.logs.exports.plans import RESERVED
from trodden.options import ReadOptions
from trodden.sessions.dimensions import DIMENSIONS
from trodden.sessions.events import ONLY_OF_OTHERS, view_schema

CHROME = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/134.0.0.0 Safari/537.36"
)


def names(sessions):
    return sessions.events["name"].to_list()


def own_columns(sessions):
    return {role.removeprefix("own.") for role in sessions.account.columns if role.startswith("own.")}


def with_columns(**columns):
    """Twenty people, each with a view. A column is a function of the person's number."""
    rows = [{"time": "@0", "user_id": f"u{n}", "url": "/a"} | {k: f(n) for k, f in columns.items()} for n in range(20)]
    return pl.DataFrame(rows).write_csv()


def test_a_shop_without_urls(read):
    rows = ["@0,view,7,9.5", "@1,view,8,3", "@2,cart,8,3", "@3,purchase,8,3"]
    sessions = read("\n".join(["user_id,event_time,event_type,product_id,price", *(f"u,{row}" for row in rows)]))
    assert sessions.to_lists() == [["/product/7", "/product/8"]]
    assert sessions.others.select("name", "value").rows() == [("view", 9.5), ("view", 3), ("cart", 3), ("purchase", 3)]
    assert "reload" not in sessions.account.dropped


def test_an_empty_cell_is_not_unreadable(read):
    sessions = read("time,user,event,url\n@0,u,page_view,/a\n@1,u,signup,\n@2,u,,/b\n@3,,page_view,/c\n@4,u,,\n")
    assert names(sessions) == ["/a", "signup", "/b"]
    assert sessions.account.dropped == {"comment": 1, "incomplete": 2, "named_event": 1}


def test_a_servers_own_paths_are_pages_in_a_table(read):
    pages = ["/feed", "/admin", "/api/keys", "/wp-admin"]
    assert read("time,user,url\n" + "\n".join(f"@{n},u,{page}" for n, page in enumerate(pages))).to_lists() == [pages]


@pytest.mark.parametrize("column", ["url", "domain"])
def test_a_history_of_bare_hosts(read, column):
    sessions = read(f"time,user,{column}\n@0,u,news.example\n@1,u,shop.pl\n@2,u,mail.example\n")
    assert sessions.to_lists() == [["news.example/", "shop.pl/", "mail.example/"]]


def test_a_type_is_an_event_only_where_it_says_so(read):
    assert names(read("time,user,url,type\n@0,u,/a,article\n@1,u,/b,video\n")) == ["/a", "/b"]
    assert names(read("time,user,url,type\n@0,u,/a,pageview\n@1,u,/a,click\n")) == ["/a", "click"]


def test_columns_fill_the_dimensions_of_their_name(read):
    sessions = read(
        "time,user,url,Country,Device,Browser,OS,Source,Medium,Title,Channel\n"
        "@0,u,/a?utm_campaign=spring,Namibia,Smartphone,crios,iPhone OS,newsletter,Email,Welcome,partner\n"
        "@1,v,/a,NA,,,,(direct),(none),,\n"
    )
    columns = ["country", "device", "browser", "os", "source", "medium", "campaign", "title", "channel"]
    assert sessions.views.select(columns).rows() == [
        ("NA", "phone", "Chrome", "iOS", "newsletter", "email", "spring", "Welcome", "partner"),
        ("NA", None, None, None, None, None, None, None, None),
    ]


def test_other_columns_are_dimensions_unless_they_single_people_out(read):
    text = with_columns(
        Plan=lambda n: ["free", "paid"][n % 2],
        experiment_name=lambda n: "AB"[n % 2],
        day_part=lambda n: "x@mail.example" if n == 0 else "night",
        exit=lambda n: "yes",
        name=lambda n: "Ann",
        contact=lambda n: f"p{n % 2}@mail.example",
        seen_from=lambda n: f"192.0.2.{n % 2}",
        software=lambda n: CHROME,
        Kunde=lambda n: f"Person {n}",
        order_id=lambda n: n % 2,
        opened=lambda n: "2025-01-01",
    )
    sessions = read(text)
    assert own_columns(sessions) == {"plan", "experiment_name", "day_part", "own_exit"}
    assert sessions.matching("plan=paid").sum() == 10
    assert "mail.example" not in sessions.views.write_csv()


def test_dimensions_are_bounded(read, monkeypatch):
    text = with_columns(constant=lambda n: "x", **{f"c{number}": lambda n: n % 2 for number in range(30)})
    assert own_columns(read(text)) == {f"c{number}" for number in range(own.MOST_COLUMNS)}
    monkeypatch.setattr(own, "MOST_VALUES", 5)
    assert read(with_columns(seat=str), columns="own=seat").views["seat"].n_unique() == 6


def test_no_own_column_hides_a_dimension_that_it_cannot_fill():
    assert {*DIMENSIONS, *view_schema(), *ONLY_OF_OTHERS} - {"channel", "segment", "network"} <= {*RESERVED}


def test_the_columns_option_corrects_any_role(read):
    text = "at,who,device_id,url,what,paid,source,seat,plan\n@0,u,d,/a,,,menu,1,x\n@1,u,d,/a,buy,5,menu,1,x\n"
    sessions = read(text, columns="time=at,user=who,event=what,value=paid,anonymous=none,source=none,own=none,own=seat")
    expected = {"time": "at", "user": "who", "page": "url", "event": "what", "value": "paid", "own.seat": "seat"}
    assert sessions.account.columns == expected
    assert sessions.events.select("name", "value").rows() == [("/a", None), ("buy", 5)]


def test_an_exports_times_are_in_utc_whatever_the_sites_zone(read):
    def hour(names):
        return read(f"{names},page_url\n2025-03-14 12:00:00,u,/a", timezone="Asia/Tokyo").views["time"].dt.epoch("s")[0]

    assert hour("derived_tstamp,domain_userid") - hour("time,user") == 9 * 3600


def test_a_librarys_agent_is_no_bots(read):
    rows = [f'@0,u,page_view,/a,"{CHROME}"', "@1,u,purchase,,python-requests/2.32", "@0,v,scroll,/a,Googlebot/2.1"]
    assert names(read("\n".join(["time,user,event,url,user_agent", *rows]))) == ["/a", "purchase"]


def test_a_common_name_counts_only_where_the_cells_bear_it_out(read):
    sessions = read(
        "time,user,url,agent,status,method,device\n@0,u,/a,Ann,open,card,0191f2aa-1111-7222-8333-444455556666"
    )
    assert sessions.account.columns.keys() == {"time", "user", "page", "own.own_status", "own.method"}


def test_a_nested_key_may_be_chosen(read):
    rows = [{"event": "buy", "properties": {"distinct_id": "u", "time": "@0", "net": 4, "amount": 5}}]
    assert read(rows, columns="value=properties.net").others["value"].to_list() == [4]


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["1,234.50", "$9", "-3", "1,000"], [1234.5, 9, -3, 1000]),
        (["1.234,50 €", "9,5", "1.000"], [1234.5, 9.5, 1000]),
        (["1 234,50", "EUR 2", "free", "inf"], [1234.5, 2, None, None]),
    ],
)
def test_amounts(texts, numbers):
    assert amounts(pl.Series(texts)).to_list() == numbers


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("event_timestamp,event_name,user_pseudo_id,key,string_value\n@0,a,u,k,v\n", "a row for each of an event's"),
        ("timestamp,event,distinct_id,properties\n@0,a,u,{'$current_url': '/a'}\n", "'properties' is not JSON"),
        ('[{"user":"u","time":@0,"page":"/a"},\n{"user":"u","ti', "cut off after 1 records"),
    ],
)
def test_shapes_that_would_be_misread_are_refused(read, text, words):
    with pytest.raises(FileError, match=words):
        read(text)


def test_a_damaged_record_spoils_no_other(read):
    lines = [json.dumps({"user": "u", "time": f"@{n}", "page": {"url": f"/{n}"}}) for n in range(3)]
    sessions = read("\n".join([lines[0], lines[1][:-1], lines[2]]))
    assert (sessions.to_lists(), sessions.account.dropped["unreadable"]) == ([["/0", "/2"]], 1)


def test_documents_in_a_row(read):
    pages = [{"data": [{"user": "u", "time": f"@{n}", "page": f"/{n}"}], "page": n} for n in range(3)]
    assert read(pages).to_lists() == [["/0", "/1", "/2"]]


def test_a_workbooks_numbers_and_times_are_read_as_shown(tmp_path):
    times = [datetime(2025, 3, 14), datetime(2025, 3, 14, 0, 1, 2, 500_000)]
    events = pl.DataFrame({"user": 123456789012, "time": times, "event": [404, 0.1 + 0.2]}, strict=False)
    events.write_excel(path := tmp_path / "book.xlsx")
    assert trodden.read(path).views.select("page", pl.col("time").dt.replace_time_zone(None)).rows() == [
        ("404", times[0]),
        ("0.3", times[1]),
    ]


def test_a_workbooks_sheets_of_events(tmp_path):
    from xlsxwriter import Workbook

    with Workbook(path := tmp_path / "book.xlsx") as book:
        pl.DataFrame({"About": ["March"]}).write_excel(book)
        for number in range(2):
            day, clock = pl.date(2025, 3, 14), pl.time(9, number)
            pl.select(user=pl.lit("u"), date=day, time=clock, page=pl.lit(f"/{number}")).write_excel(book)
    views = trodden.read(path).views
    assert views.select("page", pl.col("time").dt.strftime("%F %R")).rows() == [
        ("/0", "2025-03-14 09:00"),
        ("/1", "2025-03-14 09:01"),
    ]
    path.write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600))
    with pytest.raises(FileError, match="no workbook that can be opened"):
        trodden.read(path)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("time,ip,user,request,status,bytes,user_agent", "1741910400,192.0.2.1,-,GET /a?b=1 HTTP/1.1,404,1200,AGENT"),
        (
            "@timestamp,source.ip,url.path,url.query,http.response.status_code,http.response.body.bytes,"
            "user_agent.original,host.name,event.action",
            '"Mar 14, 2025 @ 00:00:00.000",192.0.2.1,/a,b=1,404,"1,200",AGENT,web-1,access',
        ),
        (
            "date,time,x_edge_location,c_ip,cs_uri_stem,cs_uri_query,sc_status,sc_bytes,cs_User_Agent",
            "2025-03-14,00:00:00,FRA56,192.0.2.1,/a,b=1,404,1200," + CHROME.replace(" ", "%20").join('""'),
        ),
    ],
)
def test_a_table_with_a_status_and_an_agent_is_an_access_log(tmp_path, header, row):
    (path := tmp_path / "table").write_text(f"{header}\n{row.replace('AGENT', json.dumps(CHROME))}\n")
    (batch,) = read_log(str(path), ReadOptions(), lambda batch: batch)
    columns = pl.col("time").dt.epoch("s"), "client", "target", "status", "bytes", "agent", "host", "event"
    assert batch.kind == "server"
    assert batch.requests.select(columns).rows() == [(1741910400, "192.0.2.1", "/a?b=1", 404, 1200, CHROME, None, None)]


@pytest.mark.parametrize("indent", [None, 2])
def test_nested_text_comes_back_as_it_was(indent):
    texts = ['a "b" \\ é \U0001f600', "two\nlines\t\x01", '}, {"key": "x"', "[1]", "{"]
    records = [
        {"a": {"b": {"c": text}}, "list": [{"value": {"int_value": 2**62}, "key": "n"}, {"key": "t", "value": slot}]}
        for text in texts
        for slot in [{"int_value": None, "string_value": text}]
    ]
    cells = {0: pl.Series([*(json.dumps(record, indent=indent) for record in records), None, "{damaged", "7"])}
    fields = discover(["cell"], cells).leaves[1:]
    found = {field.name: values.to_list()[:5] for field, values in values_of(fields, cells).items()}
    assert found == {"cell.a.b.c": texts, "cell.list.t": texts, "cell.list.n": [str(2**62)] * 5}


def test_an_exports_side_table_is_passed_over(read, tmp_path):
    events = "website_id,session_id,url_path,event_type,event_name,created_at\nw,s,/a,1,,@0\nw,s,/a,2,buy,@1\n"
    properties = "website_id,session_id,url_path,event_name,data_key,created_at\nw,s,/a,buy,colour,@1\n"
    with pytest.raises(FileError, match="Umami's table of properties"):
        read(events, properties)
    sessions = trodden.read(tmp_path)
    assert names(sessions) == ["/a", "buy"]
    assert any("table-1" in note for note in sessions.account.notes)


def test_one_name_has_one_spelling(read):
    row = {"time": "@0", "user": "u", "event": "cafe\u0301", "sku": "12.0", "size": "8.0", "value": float("nan")}
    sessions = read([row, row | {"event": "caf\u00e9", "sku": 12, "size": 8, "value": "\uff15"}])
    assert sessions.others.select("name", "page", "size", "value").rows() == [
        ("caf\u00e9", "/product/12", "8", None),
        ("caf\u00e9", "/product/12", "8", 5),
    ]


def test_events_sent_together_keep_their_order(read):
    rows = ["@0,purchase,u,/a,3", "@0,page_view,u,/a,1", "@0,add_to_cart,u,/a,2"]
    sessions = read("\n".join(["event_timestamp,event_name,user_pseudo_id,page_location,batch_event_index", *rows]))
    assert names(sessions) == ["/a", "add_to_cart", "purchase"]
