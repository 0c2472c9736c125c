from collections import Counter
from itertools import pairwise

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trodden import Sessions, patterns
from trodden.patterns import ELSEWHERE, ENTERED, LEFT
from trodden.simulate import simulate

lists = st.lists(st.lists(st.sampled_from(["/a", "/b", "/c", "/d"]), min_size=1, max_size=6), max_size=12)


@given(lists)
def test_transitions_count_every_step(visits):
    table = patterns.transitions(Sessions.from_lists(visits))
    expected = Counter(step for visit in visits for step in pairwise([ENTERED, *visit, LEFT]))
    assert {(origin, target): count for origin, target, count in table.rows()} == expected
    assert table["count"].is_sorted(descending=True)


def test_neighbours_of_a_pattern_are_outside_it():
    sessions = Sessions.from_lists([["/", "/shop/a", "/shop/b", "/cart"], ["/shop/a"], ["/", "/shop", "/cart"]])
    before, after = patterns.neighbours(sessions, "/shop/*")
    assert before["page", "count"].rows() == [("/", 2), (ENTERED, 1)]
    assert after["page", "share"].rows() == [("/cart", 2 / 3), (LEFT, 1 / 3)]


@given(lists, st.integers(1, 4))
def test_a_step_flow_accounts_for_every_visit(visits, top):
    flow = patterns.step_flow(Sessions.from_lists(visits), steps=4, top=top)
    shown = [Counter(sorted(visit[n] for visit in visits if len(visit) > n)).most_common(top) for n in range(4)]
    pooled = [
        [page if page in dict(kept) else ELSEWHERE for page, kept in zip(visit, shown, strict=False)]
        for visit in visits
    ]
    expected = Counter((n, *step) for visit in pooled for n, step in enumerate(pairwise([*visit, LEFT][:4]), start=1))
    assert {row[:3]: row[3] for row in flow.rows()} == expected


def test_a_step_flow_from_a_page_by_folder():
    sessions = Sessions.from_lists([["/", "/a/1", "/b/1"], ["/a/2", "/b/2"], ["/"]])
    flow = patterns.step_flow(sessions, by="folder", start="/a/*")
    assert flow.rows() == [(1, "/a", "/b", 2), (2, "/b", LEFT, 2)]


@pytest.mark.parametrize("seed", range(3))
def test_the_planted_missing_link_ranks_first(seed):
    site = simulate(random_state=seed)
    assert patterns.missing_links(site.sessions)["page", "wanted"].row(0) == site.planted.missing_link


LOGGED_BACK = [("/", 0), ("/wrong", 10, "/"), ("/", 20), ("/menu", 25, "/"), ("/right", 30, "/menu"), ("/end", 200)]
CACHED_BACK = [("/", 0), ("/wrong", 10, "/"), ("/right", 25, "/")]
FOUND = [("/wrong", "/right", 4)]


@pytest.mark.parametrize(
    ("visits", "expected"),
    [
        pytest.param([LOGGED_BACK] * 4, FOUND, id="logged back"),
        pytest.param([CACHED_BACK] * 4, FOUND, id="cached back"),
        pytest.param([[view[:2] for view in LOGGED_BACK]] * 4, FOUND, id="no referrers"),
        pytest.param([CACHED_BACK] * 2, [], id="two people"),
        pytest.param([CACHED_BACK] * 4 + [[("/wrong", 0)]] * 90, [], id="a small share"),
        pytest.param([CACHED_BACK] * 4 + [[("/wrong", 0), ("/right", 9, "/wrong")]], [], id="the link exists"),
        pytest.param([[("/", 0), ("/wrong", 10, "/"), ("/right", 300, "/")]] * 4, [], id="they read it"),
        pytest.param([[("/", 0), ("/wrong", 10, "/"), ("/right", 11, "/")]] * 4, [], id="they opened tabs"),
        pytest.param([[("/", 0), ("/wrong", 10, "/"), ("/", 20)]] * 4, [], id="they gave up"),
    ],
)
def test_what_counts_as_a_missing_link(timed, visits, expected):
    assert patterns.missing_links(timed(visits))["page", "wanted", "people"].rows() == expected


def test_one_persons_habit_is_no_missing_link(timed):
    assert patterns.missing_links(timed([CACHED_BACK] * 9, visitors=[0] * 9)).is_empty()


def test_without_referrers_a_direct_step_may_be_a_link(site):
    assert patterns.missing_links(Sessions(site.sessions.views.with_columns(referrer=pl.lit(None)))).is_empty()
