"""The habits of single servers and hosts: units, repeated lines and headers."""

# ruff: noqa: E501

import json
from datetime import UTC, datetime

import pytest

from tests.lines import BROWSER, line
from trodden.errors import FileError, TroddenError

NOON = datetime(2025, 3, 10, 12, tzinfo=UTC)
GOOD = line(0, "/a").rstrip("\n")


def caddy(duration=0.02, headers=None, **addresses):
    request = {"remote_ip": "192.0.2.1", **addresses, "method": "GET", "uri": "/", "headers": headers or {}}
    entry = {"ts": "2025/03/10 12:00:00.000", "request": request, "duration": duration, "status": 200}
    return json.dumps(entry | {"resp_headers": {}}, ensure_ascii=False) + "\n"


@pytest.mark.parametrize("duration", [0.25, 250_000_000, 250, "250ms", "0.25s", "250000µs"])
def test_caddys_durations(parse, duration):
    assert parse(caddy(duration), timezone="Asia/Tokyo").requests.select("time", "seconds").rows() == [(NOON, 0.25)]


def test_a_duration_in_minutes(parse):
    assert parse(caddy("1m30.5s") + caddy("2s")).requests["seconds"].to_list() == [90.5, 2]


@pytest.mark.parametrize(
    ("addresses", "client", "forwarded_for"),
    [
        ({"client_ip": "192.0.2.1"}, "192.0.2.1", None),
        ({"remote_ip": "10.0.0.1", "client_ip": "192.0.2.7"}, "192.0.2.7", None),
        ({"remote_ip": "10.0.0.1", "client_ip": "10.0.0.1"}, "10.0.0.1", "198.51.100.9"),
        ({}, "192.0.2.1", "198.51.100.9"),
    ],
)
@pytest.mark.parametrize("header", ["X-Forwarded-For", "X-Real-Ip"])
def test_caddys_client_ip_wins_over_a_header(parse, addresses, header, client, forwarded_for):
    requests = parse(caddy(headers={header: ["198.51.100.9"]}, **addresses)).requests
    assert requests.select("client", "forwarded_for").rows() == [(client, forwarded_for)]


@pytest.mark.parametrize(("duration", "seconds"), [(0.25, 0.25), ("250ms", 0.25), (250, None), (250.5, None)])
def test_a_duration_counts_only_where_its_unit_shows(parse, duration, seconds):
    entry = {"time": 1741608000, "ip": "192.0.2.1", "url": "/", "status": 200, "response_time": duration}
    assert parse(json.dumps(entry)).requests["seconds"].to_list() == [seconds]


def test_whole_numbers_written_with_a_point(parse):
    entry = {"time": 1741608000, "ip": "192.0.2.1", "url": "/", "status": 404.0, "bytes": 5.0}
    assert parse(json.dumps(entry)).requests.select("status", "bytes").rows() == [(404, 5)]


def test_azures_log_id_is_no_part_of_a_url(parse):
    queries = ["X-ARR-LOG-ID=2ec4", "id=3&X-ARR-LOG-ID=2ec4", "X-ARR-LOG-ID=2ec4&id=3"]
    rows = "".join(f"2025-03-10 12:00:00 192.0.2.1 /a {query} 250\n" for query in queries)
    requests = parse("#Fields: date time c-ip cs-uri-stem cs-uri-query time-taken\n" + rows).requests
    assert requests.select("target", "seconds").rows() == [("/a", 0.25), ("/a?id=3", 0.25), ("/a?id=3", 0.25)]


@pytest.mark.parametrize(
    ("entry", "given", "at_end"),
    [
        (GOOD + " rt=2.5", None, True),
        (GOOD + " 2.5", '$remote_addr - - [$time_local] "$request" $a $b "$c" "$d" $request_time', True),
        (GOOD + " 2", '%h - - %t "%r" %s %b "%{a}i" "%{b}i" %T', None),
        (GOOD + " 2", '%h - - %{end}t "%r" %s %b "%{a}i" "%{b}i" %T', True),
        (GOOD, None, None),
    ],
)
def test_which_clocks_mark_the_end(parse, entry, given, at_end):
    assert parse(entry, format=given).requests["logged_at_end"].to_list() == [at_end]


def test_heroku_counts_the_router_and_not_the_app(parse):
    start = "2025-03-10T12:00:00.000000+00:00"
    batch = parse(
        f"{start} app[web.1]: {GOOD}\n" * 3
        + f"{start} heroku[web.1]: State changed from starting to up\n"
        + f'{start} heroku[router]: at=error code=H12 desc="Request status=1 timeout" method=GET path="/a?b=\\"c" host=example.org'
        ' fwd="198.51.100.9,192.0.2.1" dyno=web.1 connect= service=30000ms status=503 bytes=0\n'
    )
    found = batch.requests.select("time", "client", "target", "status", "seconds")
    assert found.rows() == [(NOON, "192.0.2.1", '/a?b="c', 503, 30)]
    assert not batch.samples


def test_vercel_counts_a_request_once(parse):
    proxy = {"timestamp": 1741608000000, "method": "GET", "path": "/a", "statusCode": 200, "clientIp": "192.0.2.1"}
    entries = [
        {"deploymentId": "d", "source": "build", "message": "Compiled"},
        {"requestId": "1", "message": "START", "proxy": proxy},
        {"requestId": "1", "message": "END", "proxy": proxy},
        {"requestId": "2", "proxy": proxy | {"statusCode": -1}},
        {"requestId": "3", "proxy": proxy},
    ]
    for text in ("\n".join(map(json.dumps, entries)), json.dumps(entries, indent=2)):
        batch = parse(text)
        assert (batch.format, batch.requests["line"].to_list(), batch.samples) == ("Vercel", [1, 4], [])


def test_front_door_counts_the_edge_and_not_the_shield(parse):
    request = {
        "trackingReference": "0n",
        "requestUri": "https://a.example/",
        "clientIp": "::1",
        "httpStatusCode": "200",
    }
    records = [
        {"time": "2025-03-10T12:00:00.0160150Z", "properties": request | {"isReceivedFromClient": edge}}
        for edge in (False, True)
    ]
    batch = parse(json.dumps({"records": records}))
    assert (batch.requests["line"].to_list(), batch.samples) == ([1], [])


def test_proxy_manager_after_a_retry(parse):
    entry = '[10/Mar/2025:12:00:00 +0000] - {} 200 - GET https a.example "/a" [Client ::1] [Length 5] [Gzip -] [Sent-to b] "A" "-"\n'
    assert parse(entry.format("502, 200") + entry.format("-")).requests["status"].to_list() == [200, 200]


def test_uvicorn_without_times_is_refused(parse):
    with pytest.raises(FileError, match=r"no time.*docker logs -t"):
        parse('INFO:     192.0.2.1:5 - "GET / HTTP/1.1" 200 OK\n')


CELL = GOOD.replace('"', '""')


@pytest.mark.parametrize(
    "export",
    [
        f"2025-03-10T12:00:01.123000+00:00 i-0abc12 {GOOD}",
        f"2025-03-10T12:00:01.123000+00:00 ecs/web/4f1 {GOOD}",
        f'timestamp,message\n1741608001000,"{CELL}"',
        f'"labels","Time","Line","id"\n"{{""job"":""a""}}",2025-03-10 12:00:01,"{CELL}",17_4f',
        f'"@timestamp";message;host\n"Mar 10, 2025 @ 12:00:01.000";"{CELL}\n";web1',
        f'"{CELL}"',
        f"EVENTS\t3113\t1741608002000\ti-0abc\t{GOOD}\t1741608001000",
        f"2025-03-10T12:00:01.5Z stdout F <134>Mar 10 12:00:01 web1 nginx[7]: {GOOD}",
        f'Common labels: {{"job":"a"}}\nLine limit: 1000\n\n1741608001000\t2025-03-10T12:00:01.000Z\t{GOOD}',
        f"2025-03-10T12:00:01Z {{}} {GOOD}",
        json.dumps({"labels": {"job": "a"}, "line": GOOD, "timestamp": "2025-03-10T12:00:01Z"}),
        json.dumps({"events": [{"timestamp": 1741608001000, "message": GOOD}]}, indent=4),
        json.dumps([{"@timestamp": "2025-03-10 12:00:01.000", "@message": json.dumps({"log": GOOD + "\n"})}], indent=4),
        json.dumps({"hits": {"hits": [{"_source": {"message": GOOD}}]}}),
        json.dumps({"textPayload": GOOD, "timestamp": "2025-03-10T12:00:01Z"}),
    ],
)
def test_exports_of_log_stores(parse, export):
    batch = parse(export + "\n")
    assert batch.requests.select("time", "client", "host", "agent").rows() == [(NOON, "192.0.2.1", None, BROWSER)]
    assert not batch.samples


LINES = [line(second, f"/{second}") for second in range(40)]
EVENTS = {
    "messageType": "DATA_MESSAGE",
    "logEvents": [{"id": "1", "timestamp": 1, "message": each} for each in LINES[:20]],
}


@pytest.mark.parametrize(
    "document",
    [
        json.dumps(EVENTS) + json.dumps({"logEvents": [{"timestamp": 1, "message": each} for each in LINES[20:]]}),
        json.dumps({"data": {"resultType": "streams", "result": [{"values": [["1" * 19, each] for each in LINES]}]}}),
        json.dumps({"results": [[{"field": "@message", "value": each}] for each in LINES]}, indent=4),
    ],
)
def test_documents_of_many_lines(parse, small_chunks, document):
    assert parse(document).requests["target"].to_list() == [f"/{second}" for second in range(40)]
    with pytest.raises(FileError, match="cut off"):
        parse(document[:-130])


def test_an_unknown_document_of_many_lines_is_not_read_in_part(parse):
    with pytest.raises(FileError):
        parse(json.dumps({"a": {"b": [{"message": each} for each in LINES]}}))


@pytest.mark.parametrize(
    ("month", "names"),
    [
        (3, ["Mär", "Mrz", "mars", "mrt", "мар", " 3月", "maalis"]),
        (5, ["Mai", "mei", "mag", "maj", "мая"]),
        (8, ["août", "ago", "sie", "Ağu"]),
        (12, ["Dez", "déc.", "dic", "gru", "12月"]),
    ],
)
def test_months_in_other_languages(parse, month, names):
    for name in names:
        assert parse(GOOD.replace("Mar", name)).requests["time"].to_list() == [NOON.replace(month=month)], name


def test_a_month_in_a_code_page(parse):
    assert parse(GOOD.replace("Mar", "Mär").encode("latin-1")).requests["time"].to_list() == [NOON]


def test_a_month_with_two_meanings(parse):
    lip = GOOD.replace("Mar", "lip") + "\n"
    assert parse(lip + GOOD.replace("Mar", "sie")).requests["time"].dt.month().to_list() == [7, 8]
    assert parse(lip, timezone="Europe/Zagreb").requests["time"].dt.month().to_list() == [6]
    with pytest.raises(TroddenError, match="real date"):
        parse(lip)


@pytest.mark.parametrize(
    ("damaged", "secrets"),
    [
        ('203.0.113.77 - ann [10/Mar/2025:12:00:00 +0000] "GET /a?mail=bob&pin=1234 HT', ["203", "77", "ann", "bob", "1234"]),
        ("host-7.isp.example - - [10/Mar/2025:12", ["isp"]),
        ('2001:db8:5::77 - "GET /reset/k3j9x8q2m7w1 ?hunter', ["db8", "77", "k3j9", "hunter"]),
        ('{"ip":"203.0.113.77","user":"ann","url":"/a?b=1\\u0026pin=1234","to":"bob@mail.example', ["113", "ann", "1234", "bob"]),
        ('200 5 "-" "Mozilla/5.0 (X11; Linux x86_64)" "203.0.113.77, 10.9.8.7"', ["Linux", "203", "9.8"]),
    ],
)  # fmt: skip
def test_samples_of_unreadable_lines_name_nobody(parse, damaged, secrets):
    (sample,) = parse(f"{GOOD}\n" * 12 + damaged).samples
    assert len(sample) == len(damaged)
    assert [secret for secret in secrets if secret in sample] == []
