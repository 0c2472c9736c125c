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
