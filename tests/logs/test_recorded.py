"""Lines recorded on loopback from Debian 12's Apache, lighttpd, Caddy, HAProxy and Squid, and from Werkzeug.

Each server got the same eight requests from two clients.
"""

from pathlib import Path

import polars as pl
import pytest

import trodden

FOLDER = Path(__file__).parent / "recorded"
VISITS = [["/", "/pricing.html", "/docs/start.html"], ["/docs/start.html", "/café menu.html"]]
WITHOUT_AGENTS = {"haproxy", "haproxy-clf", "squid", "squid-common", "werkzeug"}


@pytest.mark.parametrize("log", sorted(FOLDER.iterdir()), ids=lambda log: log.stem)
def test_the_visits_that_were_made(log, parse):
    views = trodden.read(log).views.select("session", pl.col("page").cast(pl.String).str.replace("^[^/]*", ""))
    assert sorted(visit["page"].to_list() for visit in views.partition_by("session")) == VISITS

    requests = parse(log.read_bytes()).requests
    assert requests["status"].to_list() == [200] * 6 + [404, 200]
    assert requests["agent"].str.contains("Firefox/155.0$").sum() == (0 if log.stem in WITHOUT_AGENTS else 3)
    assert requests["seconds"].fill_null(0).max() < 0.5


def test_apaches_own_format_string(parse):
    given = r"%a %{begin}t %m %U%q %H %>s %B %D \"%{Referer}i\" \"%{User-Agent}i\""
    requests = parse((FOLDER / "apache-begin.log").read_bytes(), format=given).requests
    assert requests["target"].gather([2, 5]).to_list() == [
        "/docs/start.html?utm_source=news&x=1",
        "/caf%C3%A9 menu.html",
    ]
    assert requests["seconds"][5] == pytest.approx(269e-6)
