"""`--format`: strings as a server's config has them, and names."""

# ruff: noqa: E501

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.lines import BROWSER, line
from trodden.errors import TroddenError
from trodden.logs import read_log
from trodden.options import ReadOptions

NOON = datetime(2025, 3, 10, 12, tzinfo=UTC)
STAMP = "10/Mar/2025:12:00:00 +0000"


@pytest.mark.parametrize(
    "given_format",
    [
        '%h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-agent}i"',
        r"%h %l %u %t \"%r\" %>s %O \"%{Referer}i\" \"%{User-Agent}i\"",
        r'"%h %l %u %t \"%r\" %>s %b \"%{Referer}i\" \"%{User-Agent}i\""',
        r'LogFormat "%h %l %u %t \"%r\" %>s %b \"%!200,304{Referer}i\" \"%{User-Agent}i\"" combined',
        '  LogFormat "%a %l %u %t \\"%r\\" \\\n%>s %B \\"%{Referer}i\\" \\"%{User-Agent}i\\"" mine\n',
        '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent"',
        """log_format  main  '$remote_addr - $remote_user [$time_local] "$request" '
                          '$status $body_bytes_sent "$http_referer" '
                          '"$http_user_agent"';""",
        """'$remote_addr - - [$time_local] "$request" ' '$status $bytes_sent "$http_referer" "$http_user_agent"';""",
        """log_format m escape=default '$remote_addr - - [$time_local] "$request" $status $x "$y" "$http_user_agent"';""",
        "combined",
        "COMBINED",
    ],
)
def test_combined_however_it_is_given(parse, given_format):
    requests = parse(line(0, "/a"), format=given_format).requests
    assert requests.select("time", "client", "target", "agent").rows() == [(NOON, "192.0.2.1", "/a", BROWSER)]


@pytest.mark.parametrize(
    ("given_format", "entry", "expected"),
    [
        (
            r"%a\t%t\t%U%q\t%D",
            f"192.0.2.1\t[{STAMP}]\t/a?b\t250000",
            {"target": "/a?b", "seconds": 0.25, "status": 200},
        ),
        ("%v:%p %h %t %U 100%%", f"example.org:80 192.0.2.1 [{STAMP}] /a 100%", {"host": "example.org"}),
        ("%h %{sec}t %U", "192.0.2.1 1741608000 /a", {}),
        ("%h %{end:usec}t %U", "192.0.2.1 1741608000000000 /a", {}),
        ("%h [%{%d/%b/%Y %T}t.%{msec_frac}t %{%z}t] %U", "192.0.2.1 [10/Mar/2025 13:00:00.000 +0100] /a", {}),
        ("%{%H:%M:%S}t %{%m/%d/%y}t %h %U", "12:00:00 03/10/25 192.0.2.1 /a", {}),
        ("%{%F}t %h %{%T}t %U", "2025-03-10 192.0.2.1 12:00:00 /a", None),
        ("%h %t %U %{User-Agent}i", f"192.0.2.1 [{STAMP}] /a A (b; c) D", {"agent": "A (b; c) D"}),
        ('"%h" %t "%r"', f'"192.0.2.1" [{STAMP}] "GET /a HTTP/1.1"', {"target": "/a"}),
        ('"%h","%t","%r"', f'"192.0.2.1","[{STAMP}]","GET /a HTTP/1.1"', {"target": "/a"}),
        (
            "%{X-Forwarded-For}i %l %u %t %r %>s",
            f"192.0.2.1, 10.0.0.1 - - [{STAMP}] GET /a HTTP/1.1 404",
            {"forwarded_for": "192.0.2.1, 10.0.0.1", "target": "/a", "status": 404},
        ),
        (
            "$remote_addr $msec $scheme://$host$request_uri $status",
            "192.0.2.1 1741608000.000 https://example.org/a/b?c 200",
            {"host": "example.org", "target": "/a/b?c"},
        ),
        ("$remote_addr $msec $uri$is_args$args", "192.0.2.1 1741608000.000 /a?c", {"target": "/a?c"}),
        (
            "$remote_addr $msec $upstream_addr $status $request_uri",
            "192.0.2.1 1741608000.000 10.0.0.1:80, 10.0.0.2:80 200 /a",
            {"target": "/a"},
        ),
        (
            '$http_cf_connecting_ip $remote_addr $time_iso8601 $request_uri "$http_sec_purpose" $sent_http_content_type',
            '192.0.2.1 10.0.0.1 2025-03-10T12:00:00+00:00 /a "prefetch;prerender" text/html; charset=utf-8',
            {"forwarded_for": "192.0.2.1", "purpose": "prefetch;prerender", "content_type": "text/html; charset=utf-8"},
        ),
        (
            """log_format j escape=json '{"at":"$time_iso8601",' '"who":"$remote_addr","what":"$request","n":$status}';""",
            r'{"at":"2025-03-10T12:00:00+00:00","who":"192.0.2.1","what":"GET /a\"b HTTP/1.1","n":301}',
            {"target": '/a"b', "status": 301},
        ),
    ],
)
def test_directives(parse, given_format, entry, expected):
    if expected is None:
        with pytest.raises(TroddenError, match="whole date and time"):
            parse(entry, format=given_format)
        return
    found = parse(entry, format=given_format).requests.row(0, named=True)
    assert found | expected | {"time": NOON} == found


@pytest.mark.parametrize(
    ("given_format", "words"),
    [
        ("%h %r", "no time"),
        ("%h %t", "no page"),
        ("%t %r", "no client"),
        ("%h %t %r %Z", "'%Z'"),
        ("%h %{%Q}t %r", "'%Q'"),
        (' - [] "" ', "single quotes"),
        ("combind", "one of: .*combined"),
        ("%h %t %r", "stops at column 10"),
    ],
)
def test_mistakes_are_named(parse, given_format, words):
    with pytest.raises(TroddenError, match=words):
        parse(line(0, "/a"), format=given_format)


PIECES = [
    "%h",
    "%t",
    "%r",
    "%U",
    "%q",
    "%>s",
    "%{x}i",
    "%{%F %T}t",
    "%{",
    "%",
    "$remote_addr",
    "$msec",
    "$request",
    "$",
]


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from([*PIECES, *" \"'[]\\|^(é\n"]), max_size=8),
    st.sampled_from(["%h %t %r", "$remote_addr $msec $uri"]),
)
def test_any_string_reads_or_is_refused(parse, pieces, needed):
    try:
        assert parse(line(0, "/a"), format=needed + "".join(pieces)).lines == 1
    except TroddenError as error:
        assert "--format" in str(error)  # noqa: PT017


@pytest.mark.parametrize(
    ("content", "given"),
    [
        ('192.0.2.1 [10/Oct/2025:13:55:36 +0000] "GET / HTTP/2.0" "de"', '%h %t "%r" "%{Accept-Language}i"'),
        ("#Fields: date time c-ip cs-uri cs-version cs(Accept-Language)\n2025-10-10 13:55:36 ::1 / HTTP/2 de", None),
        ('{"ts":1760000000,"ip":"::1","request":"GET / HTTP/2","status":200,"http_accept_language":"de"}', None),
    ],
)
def test_other_fields_are_given_when_asked_for(tmp_path, content, given):
    (tmp_path / "log").write_text(content)
    asked = ["accept_language", "absent"]
    (batch,) = read_log(str(tmp_path / "log"), ReadOptions(format=given), lambda batch: batch, asked)
    assert batch.requests.select("accept_language", "protocol").rows() == [("de", "2")]
    assert batch.raw().to_list() == content.split("\n")[-1:]
    assert "absent" not in batch.requests
