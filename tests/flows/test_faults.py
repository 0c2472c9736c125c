import pytest

from trodden import patterns


def failure(visitor, page, referrer=None, status=404):
    return {"visitor": visitor, "type": "failure", "page": page, "status": status, "asset": False, "referrer": referrer}


def test_the_planted_faults_are_all_that_is_found(site):
    planted = site.planted
    assert set(patterns.faults(site.sessions)["linked_from", "page", "kind", "on_site"].rows()) == {
        (*planted.broken_link, "page", True),
        (*planted.broken_asset, "asset", True),
        (*planted.server_error, "server error", True),
    }
    slow = patterns.slow_pages(site.sessions).filter("slow")
    assert slow["page", "seconds_median"].rows() == [(planted.slow_page, pytest.approx(2.6, rel=0.1))]


def test_people_outrank_hits_and_a_link_on_the_site_outranks_others(timed):
    elsewhere = "https://example.org/"
    failures = [failure(0, "/retried")] * 9 + [failure(1, "/gone", elsewhere), failure(2, "/gone", elsewhere)]
    table = patterns.faults(timed([[("/", 0)]], [*failures, failure(3, "/gone", "/"), failure(3, "/gone", "/gone")]))
    assert table["page", "people", "hits", "linked_from", "links"].rows() == [
        ("/gone", 3, 4, "/", 2),
        ("/retried", 1, 9, None, 0),
    ]


def test_a_request_to_sign_in_is_not_broken(timed):
    failures = [failure(0, f"/{status}", status=status) for status in (401, 403, 499, 503)]
    assert patterns.faults(timed([[("/", 0)]], failures))["page"].to_list() == ["/403", "/503"]


def test_each_url_and_status_is_apart_as_it_was_asked_for(timed):
    failures = [
        failure(0, "/about") | {"url": "/about/"},
        failure(1, "/about", status=403),
        failure(2, "/about", status=403) | {"name": "POST /about"},
        failure(3, "/download") | {"query_dropped": True},
        *(failure(person, "/favicon.ico") for person in range(5)),
    ]
    assert patterns.faults(timed([[("/", 0)]], failures))["url", "status", "kind", "unprompted"].rows() == [
        ("/about", 403, "page", False),
        ("/about", 403, "form", False),
        ("/about/", 404, "page", False),
        ("/download?…", 404, "page", False),
        ("/favicon.ico", 404, "page", True),
    ]


@pytest.fixture(scope="module")
def month(timed):
    """A visit an hour for 30 days, with faults over some of those hours."""
    hours = {
        "/old": range(0, 720, 9),
        "/rare": range(0, 600, 190),
        "/fresh": range(650, 720),
        "/fixed": range(600, 680),
    }
    failures = [failure(n, page) | {"second": n * 3_600, "session": n} for page in hours for n in hours[page]]
    return timed([[("/a" if hour < 300 else "/b", hour * 3_600)] for hour in range(720)], failures)


def test_a_fault_is_new_ongoing_or_mended(month):
    states = [("/old", "ongoing"), ("/fresh", "new"), ("/rare", "ongoing"), ("/fixed", "mended")]
    assert patterns.faults(month)["url", "state"].rows() == states


def test_faults_follow_filters_and_periods(month):
    for where in ("entry=/a", month.matching("entry=/a")):
        assert patterns.faults(month, where=where)["url", "people"].rows() == [("/old", 34), ("/rare", 2)]
    last_day = patterns.default_periods(month, "1d")[1]
    assert patterns.faults(month, period=last_day)["url", "hits", "state"].rows() == [
        ("/fresh", 24, "new"),
        ("/old", 3, "ongoing"),
    ]
