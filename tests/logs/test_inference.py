"""Layouts that no row of the table has."""

import pytest

from tests.logs.writers import COMBINED, COMMON, WORKED_OUT, Writer, written
from trodden.errors import FileError
from trodden.simulate import simulate


@pytest.fixture(scope="module")
def requests():
    return simulate(30, days=2).requests()


@pytest.mark.parametrize(
    "template",
    [
        COMMON + ' "{agent}" "{referrer}"',
        COMMON + ' "SITE" "{referrer}" "{agent}"',
        COMMON + ' "{agent}"',
        COMMON + " {referrer} {agent}",
        COMMON + " {agent}  ",
        COMMON + ' {seconds} "{referrer}" "{agent}"',
        COMBINED.replace(" - - ", " "),
        COMBINED.replace("{local}", "{iso}"),
        "web-6d4cf56db6-x2x9k nginx " + COMBINED,
        '[{local}] {address} SITE "{method} {url} HTTP/1.1" {status} {bytes} "{referrer}" "{agent}" rt={seconds}',
        '10.0.0.9 - [{local}] "{method} {url} HTTP/1.1" {status} "{agent}" "{address}"',
        "{date}\t{clock}\t{address}\t{method}\t{path}\t{query}\t{status}\t{bytes}\t{referrer}\t{agent}",
        '{epoch},{address},{method},"{url}",{status},"{agent}"',
        "{iso} | {status} | {padded_millis}ms | {address} | {method} {url}",
        '[GIN] {slashed} | {status} | {padded_millis}ms | {address} | {method}     "{url}"',
        '{date} {clock},000 - uvicorn.access - INFO - {address}:41200 - "{method} {url} HTTP/1.1" {status}',
        "{utc} {padded_millis} [{address}] {method} {url} -> {status}",
        '{clock} <{syslog}> {address} {iso} "{method} {url}" {status}',
        '{syslog} web1 app[7]: {address} {iso} "{method} {url}" {status} ua="{agent}"',
    ],
)
def test_a_layout_is_worked_out(parse, requests, template):
    text = "\n".join(written(requests, Writer(template)))
    batch = parse(text)
    found = batch.requests
    assert batch.format == WORKED_OUT
    assert (
        found.select("time", "method", "target", "status").rows()
        == requests.select("time", "method", "url", "status").rows()
    )
    assert found["client"].str.strip_suffix(":41200").to_list() == requests["address"].to_list()
    for role in ("agent", "referrer", "bytes"):
        assert found[role].to_list() == (
            requests[role].fill_null("-" if role != "bytes" else 0).to_list()
            if f"{{{role}}}" in template
            else [None] * len(found)
        )
    assert (
        parse(text, format=batch.columns["layout"]).requests.drop("logged_at_end").equals(found.drop("logged_at_end"))
    )


def test_the_layout_is_shown(parse, requests):
    batch = parse("\n".join(written(requests, Writer(COMMON + ' 7794 0 "{agent}"'))))
    assert batch.columns == {
        "layout": '$remote_addr $_ $_ [$time] "$request" $status $body_bytes_sent $_ $_ "$http_user_agent"'
    }


def test_day_and_month_are_not_guessed(parse):
    entry = "03/{}/2025 12:00:00 192.0.2.1 GET /a 200\n"
    with pytest.raises(FileError, match="ambiguous"):
        parse(entry.format("04"))
    assert parse(entry.format("04") + entry.format("13")).requests["time"].dt.day().to_list() == [4, 13]
    assert parse(entry.format("04"), date_order="day-first").requests["time"].dt.day().to_list() == [3]


@pytest.mark.parametrize(
    "entry",
    [
        '2025/03/10 12:00:00 [error] 7#7: *1 open() failed, client: 192.0.2.1, server: _, request: "GET /a HTTP/1.1"',
        "2025-03-10 12:00:00 sshd: Accepted key /home/ann/.ssh/id from 192.0.2.1 port 200",
        '[10/Mar/2025 12:00:00] "GET /a HTTP/1.1" 200 5',
    ],
)
def test_other_logs_are_not_taken_for_access_logs(parse, entry):
    with pytest.raises(FileError):
        parse(f"{entry}\n" * 20)
