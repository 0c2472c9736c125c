from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trodden import Sessions, TroddenError
from trodden.patterns import ELSEWHERE, ENTERED, LEFT, paths

visits = st.lists(st.lists(st.sampled_from(["/a", "/b", "/c", "/d"]), min_size=1, max_size=6), min_size=1, max_size=12)


@given(visits, st.sampled_from([None, "/b"]), st.integers(1, 4))
def test_the_step_matrix_counts_each_visit_once_at_each_step(visits, around, top):
    table = paths(Sessions.from_lists(visits), around, before=2, after=3, top=top)
    expected = Counter()
    for visit in (each for each in visits if not around or around in each):
        for step in range(-2, 4) if around else range(1, 4):
            place = step + (visit.index(around) if around else -1)
            name = ENTERED if place < 0 else LEFT if place >= len(visit) else visit[place]
            expected[step, name if name in table["name"] else ELSEWHERE] += 1
    assert {(step, name): count for step, name, count, _ in table.rows() if count} == expected
    assert len(set(table["name"]) - {ENTERED, LEFT, ELSEWHERE}) <= top


def test_posts_and_events_are_steps(timed):
    others = [
        {"session": 0, "second": 5, "type": "event", "name": "add_to_cart"},
        {"session": 0, "second": 9, "type": "post", "page": "/order", "status": 303},
        {"session": 1, "second": 1, "type": "failure", "page": "/gone", "status": 404},
    ]
    sessions = timed([[("/", 0), ("/thanks", 9)], [("/", 0), ("/thanks", 9)]], others)
    for around, first in (("add_to_cart", -1), ("POST /order", -2)):
        table = paths(sessions, around, before=-first, after=first + 3).filter(visits=1)
        assert table["step", "name"].rows() == list(enumerate(["/", "add_to_cart", "POST /order", "/thanks"], first))


def test_only_real_differences_between_groups_are_marked(site):
    halves = site.sessions.table["visitor"].to_numpy() % 2 == 0
    assert not paths(site.sessions, "/cart", first=halves)["differs"].any()
    lists = [["/", "/a"]] * 150 + [["/", "/b"]] * 50 + [["/", "/a"]] * 50 + [["/", "/b"]] * 150
    sessions = Sessions.from_lists(lists).with_dimension("variant", ["A"] * 200 + ["B"] * 200)
    marked = paths(sessions, first="variant=A", second="variant=B").filter("differs")
    assert marked["step", "name", "first", "second"].rows() == [(2, "/a", 0.75, 0.25), (2, "/b", 0.25, 0.75)]


@pytest.mark.parametrize("options", [{"after": 0}, {"after": 51}, {"top": 0}, {"by": "device"}])
def test_a_matrix_that_cannot_be_made(site, options):
    with pytest.raises(TroddenError):
        paths(site.sessions, **options)
