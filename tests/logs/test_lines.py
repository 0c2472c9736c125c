"""What real servers, rotation and shells put on a line."""

# ruff: noqa: E501

import json
from datetime import UTC, datetime

import pytest

from tests.lines import BROWSER, line
from tests.logs.writers import CLOUDFRONT_FIELDS

GOOD = line(0, "/a").rstrip("\n")
STAMP = "[10/Mar/2025:12:00:00 +0000]"
NOON = datetime(2025, 3, 10, 12, tzinfo=UTC)


def between_good_lines(parse, odd, *columns):
    """The odd line's values, or None if it is unreadable. Its neighbours must not notice it."""
    odd = odd if isinstance(odd, bytes) else odd.encode()
    requests = parse(b"\n".join([GOOD.encode()] * 12 + [odd, GOOD.encode()])).requests
    assert requests.filter(requests["line"] != 12).select("target", "agent").rows() == [("/a", BROWSER)] * 13
    found = requests.filter(line=12).select(columns or "target").rows()
    return found[0] if found else None


@pytest.mark.parametrize(
    ("request_line", "method", "target"),
    [
        ("GET /a", "GET", "/a"),
        ("get /a HTTP/1.0", "GET", "/a"),
        ("GET  /a  HTTP/1.0", "GET", "/a"),
        ("GET /a  HTTP/1.0", "GET", "/a"),
        ("GET /a b c HTTP/2", "GET", "/a b c"),
        ("GET http://example.org/a HTTP/1.1", "GET", "http://example.org/a"),
        ("CONNECT example.org:443 HTTP/1.1", "CONNECT", "example.org:443"),
        ("OPTIONS * HTTP/1.0", "OPTIONS", "*"),
        (r"GET /a\"b\\x41 HTTP/1.1", "GET", r'/a"b\x41'),
        (r"GET /a\x22b HTTP/1.1", "GET", '/a"b'),
        (r"GET /caf\xc3\xa9 HTTP/1.1", "GET", "/caf%C3%A9"),
        ('GET /a"b HTTP/1.0', "GET", '/a"b'),
        ('GET /a.html" HTTP/1.0', "GET", '/a.html"'),
        ("-", None, None),
        ("", None, None),
        (r"\x16\x03\x01", None, None),
        ("GET HTTP/1.1", None, None),
        ("SSH-2.0-Go", None, None),
    ],
)
def test_odd_requests(parse, request_line, method, target):
    odd = GOOD.replace("GET /a HTTP/1.1", request_line)
    assert between_good_lines(parse, odd, "method", "target") == (method, target)


@pytest.mark.parametrize(
    ("start", "client", "forwarded_for", "host"),
    [
        ("192.0.2.1 - ann lee", "192.0.2.1", None, None),
        ('192.0.2.1 - ""', "192.0.2.1", None, None),
        ("192.0.2.1 - ", "192.0.2.1", None, None),
        ("192.0.2.1 - ann [admin]", "192.0.2.1", None, None),
        (r"192.0.2.1 - CORP\\ann", "192.0.2.1", None, None),
        ("192.0.2.1 ident ann@example.org", "192.0.2.1", None, None),
        ("[2001:db8::1]:443 - -", "[2001:db8::1]:443", None, None),
        ("fe80::1%eth0 - -", "fe80::1%eth0", None, None),
        ("unix: - -", "unix:", None, None),
        ("- - -", "-", None, None),
        ("192.0.2.1, 10.0.0.1 - -", "10.0.0.1", "192.0.2.1, 10.0.0.1", None),
        ("192.0.2.1, 10.0.0.2 10.0.0.1 - -", "10.0.0.1", "192.0.2.1, 10.0.0.2", None),
        ('"192.0.2.1" 10.0.0.1 - -', "10.0.0.1", "192.0.2.1", None),
        ("10.0.0.1 (192.0.2.1) - -", "10.0.0.1", "192.0.2.1", None),
        ("example.org:443 192.0.2.1 - -", "192.0.2.1", None, "example.org:443"),
        ("example.org localhost - -", "localhost", None, "example.org"),
    ],
)
def test_odd_clients_and_users(parse, start, client, forwarded_for, host):
    odd = GOOD.replace("192.0.2.1 - -", start)
    assert between_good_lines(parse, odd, "client", "forwarded_for", "host") == (client, forwarded_for, host)


@pytest.mark.parametrize(
    ("tail", "forwarded_for", "seconds"),
    [
        (" 1234", None, None),
        (" rt=0.25", None, 0.25),
        (' rt=0.25 uct="0.001"', None, 0.25),
        (' "192.0.2.9" "example.org" sn="_" rt=0.25', "192.0.2.9", 0.25),
        (' "2.75"', None, None),
        (' "example.org"', None, None),
        ("  \r", None, None),
    ],
)
def test_fields_at_the_end(parse, tail, forwarded_for, seconds):
    assert between_good_lines(parse, GOOD + tail, "forwarded_for", "seconds") == (forwarded_for, seconds)


@pytest.mark.parametrize(
    "tail", [' "prefetch"', ' "-" "prefetch;prerender"', ' rt=0.1 purpose="prefetch"', " prefetch"]
)
def test_a_purpose_at_the_end(parse, tail):
    assert between_good_lines(parse, GOOD + tail, "purpose")[0].startswith("prefetch")
    assert between_good_lines(parse, GOOD + ' "-" "/prefetch"', "purpose") == (None,)


def test_a_line_cut_anywhere_is_unreadable(parse):
    text = "".join(f"{GOOD}\n" * 3 + f"{GOOD[:end]}\n" for end in range(1, len(GOOD)))
    batch = parse(text)
    assert batch.skipped["line"].to_list() == list(range(3, batch.lines, 4))


def test_a_last_line_cut_after_its_size_is_unreadable(parse):
    assert parse(f"{GOOD}\n" * 12 + GOOD.partition(' "-"')[0]).skipped.rows() == [(12, "unreadable")]


def test_a_lone_line_is_kept_if_it_lacks_only_timings(parse):
    traefik = f'{GOOD} 7 "shop@docker" "http://10.0.0.2" 3ms\n' * 12
    assert parse(f"{traefik}{GOOD} 8 - - 0ms\n{traefik}").skipped.is_empty()
    main = f'{GOOD} "192.0.2.9"\n' * 12
    assert parse(f"{main}{GOOD}\n{main}").skipped.rows() == [(12, "unreadable")]


def test_a_stray_nul_costs_nothing(parse):
    assert between_good_lines(parse, GOOD.replace("/a", "/\0b")) == ("/b",)


def test_half_a_line_does_not_pass_as_the_start_of_the_next(parse):
    other = line(1, "/b", "198.51.100.7").rstrip("\n")
    text = "".join(f"{GOOD}\n" * 3 + f"{GOOD[:end]}{other}\n" for end in range(len("192.0.2.1 - - [1"), len(GOOD)))
    assert set(parse(text).requests.select("client", "target").rows()) <= {("192.0.2.1", "/a"), ("198.51.100.7", "/b")}


@pytest.mark.parametrize("date", ["31/Feb/2025", "10/Mxr/2025", "10/Mar/0000", "10/Mar/9999"])
def test_an_impossible_date_is_unreadable(parse, date):
    assert between_good_lines(parse, GOOD.replace("10/Mar/2025", date)) is None


@pytest.mark.parametrize(
    "wrap",
    [
        "\0\0\0\0{}",
        "192.0.2.1 - - [10/Ma\0\0\0\0{}",
        "{}\0\0",
        "  {}",
        "\ufeff{}",
        "access.log.1:{}",
        "Mar  1 12:00:01 web1 nginx: {}",
        "<190>Mar 10 12:00:01 web1 nginx[7]: {}",
        "2025-03-10T13:00:01.5+01:00 web1 nginx[7]: {}",
        "<190>1 2025-03-10T12:00:01Z web1 nginx 7 - - {}",
        "web_1  | {}",
        "\x1b[01;31m\x1b[K{}\x1b[m",
        "\x1b[36mweb-1  |\x1b[0m {}",
        "web-1  | 2025-03-10T12:00:01.123456789Z {}",
        "2025-03-10T12:00:01.123456789Z {}",
        "2025-03-10T12:00:01.123456789Z stdout F {}",
        "[pod/web-6d4cf56db6-x2x9k/nginx] {}",
    ],
)
def test_wrappers_and_padding(parse, wrap):
    expected = ("192.0.2.1", None, NOON, BROWSER)
    assert between_good_lines(parse, wrap.format(GOOD), "client", "host", "time", "agent") == expected
    assert (
        parse(f"{wrap.format(GOOD)}\n" * 3).requests.select("client", "host", "time", "agent").rows() == [expected] * 3
    )


def test_docker_json_file_undoes_both_layers_of_escapes(parse):
    inside = rf"192.0.2.1 - - {STAMP} \"GET /a?b=1\u0026c=\\x22 HTTP/1.1\" 200 5 \"-\" \"x\""
    batch = parse(f'{{"log":"{inside}\\r\\n","stream":"stdout","time":"2025-03-10T12:00:01Z"}}\n')
    assert batch.requests["target"].to_list() == ['/a?b=1&c="']


def test_docker_json_file_written_again(parse):
    entries = [{"log": GOOD + "\n", "stream": "stdout"}, {"stream": "stdout", "log": GOOD}]
    assert parse("\n".join(map(json.dumps, entries))).requests.select("target", "agent").rows() == [("/a", BROWSER)] * 2


def test_an_s3_record_without_a_request(parse):
    entry = f"{'a' * 64} shop {STAMP} 192.0.2.1 - 3E57427F3E REST.COPY.OBJECT_GET a/b - 200 - - 7 - - - - -"
    assert parse(entry).requests.select("target", "status").rows() == [(None, 200)]


def test_bytes_that_are_not_utf8_stay_apart(parse):
    text = b"".join(line(0, "/caf?").encode().replace(b"?", byte) for byte in (b"\xe9", b"\xe8", "é".encode()))
    assert parse(text).requests["target"].to_list() == ["/caf%E9", "/caf%E8", "/café"]


def test_comments_and_blank_lines_are_not_unreadable(parse):
    batch = parse(f"\n# {GOOD}\n#{GOOD}\n==> access.log <==\n{GOOD}\n \t\nnonsense\x1b[2J\n")
    assert batch.skipped["reason"].to_list() == ["comment"] * 5 + ["unreadable"]
    assert batch.samples == ["nonsense·[2J"]


def test_each_line_keeps_its_own_offset(parse):
    stamps = ["10/Mar/2025:12:00:00 +0000", "10/Mar/2025:17:30:00 +0530", "10/Mar/2025:11:30:00 -0030"]
    requests = parse("\n".join(GOOD.replace(STAMP[1:-1], stamp) for stamp in stamps)).requests
    assert requests.select("time", "utc_offset").rows() == [(NOON, 0), (NOON, 330), (NOON, -30)]


def test_a_local_clock_runs_on_through_the_repeated_hour(parse):
    entry = (
        '192.0.2.1:5 [26/Oct/2025:{}:00.000] in out/a 0/0/0/1/1 200 5 - - ---- 1/1/0/0/0 0/0 {{a|b}} "GET / HTTP/1.1"\n'
    )
    text = "".join(entry.format(clock) for clock in ["01:50", "02:10", "02:50", "02:05", "02:40", "03:00"])
    times = parse(text, timezone="Europe/Berlin").requests["time"]
    assert times.dt.strftime("%H:%M").to_list() == ["23:50", "00:10", "00:50", "01:05", "01:40", "02:00"]


def test_w3c_fields_carry_over_chunks_and_ignore_the_zone_option(parse, small_chunks):
    first = (
        "#Fields: date time c-ip cs-method cs-uri-stem sc-status\n" + "2025-03-10 12:00:00 192.0.2.1 GET /a 200\n" * 99
    )
    second = "#Fields: cs-uri-stem c-ip time date cs(User-Agent)\n" + "/b 192.0.2.1 12:00:00 2025-03-10 A+B\n" * 99
    requests = parse(first + second + first, timezone="Asia/Tokyo").requests
    a, b = [(NOON, "/a", None)] * 99, [(NOON, "/b", "A B")] * 99
    assert requests.select("time", "target", "agent").rows() == a + b + a


def test_cloudfront_encodes_twice(parse):
    values = dict.fromkeys(CLOUDFRONT_FIELDS.split(), "-") | {"date": "2025-03-10", "time": "12:00:00"}
    values |= {"cs-method": "GET", "cs-uri-stem": "/a%2520b", "cs(User-Agent)": "A%2520(+b)%20%5BC%5D"}
    for header in (f"#Fields: {CLOUDFRONT_FIELDS}\n", ""):
        requests = parse(header + "\t".join(values.values())).requests
        assert requests.select("target", "agent").row(0) == ("/a%20b", "A (+b) [C]")


@pytest.mark.parametrize(
    "entry",
    [
        r'{"time":"10/Mar/2025:12:00:00 +0000","ip":"192.0.2.1","request":"GET \/é?a\u0026b HTTP/1.1","status":200,"ua":"\"A\""}',
        r'{ "@timestamp" : "2025-03-10T12:00:00Z", "clientip" : "192.0.2.1", "request" : "/é?a&b", "response" : 200, "agent" : "\x22A\x22" }',
        r'{"msec":"1741608000.000","remote_addr":"192.0.2.1","uri":"/é","args":"a&b","upstream_status":"502","status":"200","http_user_agent":"\"A\""}',
        r'{"@timestamp":"2025-03-10T12:00:00Z","source":{"ip":"192.0.2.1"},"url":{"original":"/é?a&b"},"http":{"response":{"status_code":200}},"user_agent":{"original":"\"A\""}}',
        r'{"date":"2025-03-10","time":"12:00:00","c-ip":"192.0.2.1","cs-uri-stem":"/é","cs-uri-query":"a&b","sc-status":"200","cs(User-Agent)":"\"A\""}',
    ],
)
def test_json_under_usual_keys(parse, entry):
    found = parse(entry).requests.select("time", "client", "method", "target", "status", "agent")
    assert found.rows() == [(NOON, "192.0.2.1", "GET", "/é?a&b", 200, '"A"')]


def test_text_in_a_json_value_is_not_a_key(parse):
    entry = r'{"note":"\"status\":500,","kind":"status","time":1741608000,"ip":"192.0.2.1","url":"/{\"a","status":200}'
    assert parse(entry).requests.select("target", "status").rows() == [('/{"a', 200)]
