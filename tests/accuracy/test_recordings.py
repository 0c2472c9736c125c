"""Counts on the logs that real browsers left, against what they showed."""

import pytest

from benchmarks.accuracy.scoring import recorded_sites, score


@pytest.fixture(scope="module", params=recorded_sites())
def result(request):
    return score(request.param)


def test_people_are_within_five_percent(result):
    assert abs(result.people_error) <= 0.05


def test_page_views_are_within_five_percent(result):
    assert abs(result.views_error) <= 0.05


def test_missed_and_invented_views_do_not_merely_cancel(result):
    assert result.missed.height + result.invented.height <= 0.1 * result.true.views
