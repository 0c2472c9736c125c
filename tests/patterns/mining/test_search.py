import numpy as np
import pytest

from trodden.patterns.mining import rooms, search
from trodden.patterns.mining.query import Query
from trodden.patterns.mining.tree import unabsorbed
from trodden.sessions import Sessions

every_mode = pytest.mark.parametrize(
    ("shape", "kind"), [("set", "all"), ("set", "closed"), ("set", "maximal"), ("gaps", "all"), ("contiguous", "all")]
)


def database_of(shape, kind, views=12):
    lists = np.random.default_rng(0).zipf(1.3, (1_000, views)) % 200
    return Query(Sessions.from_lists(lists.tolist()), shape, keeps=kind).database(5, None)


def longer_patterns(found):
    pairs = (zip(level.pages.tolist(), level.count.tolist(), strict=True) for level in found.levels if level.length > 1)
    return [pattern for level in pairs for pattern in level]


@every_mode
def test_slices_share_out_the_patterns(shape, kind):
    database, least, plenty = database_of(shape, kind), [5] * 12, search._budget(10**6, 10**9)
    dealt = []
    for start, part in np.ndindex(2, 3):
        sample = search._Search(database, least, 10**6, search._Slice(start, 2, part, 3))
        assert sample.run(plenty)
        dealt += longer_patterns(sample.found(plenty))
    assert sorted(dealt) == sorted(longer_patterns(search.search(database, least, 10**6))) != []


@every_mode
def test_a_search_that_just_fits_goes_on_after_its_forecast(shape, kind, monkeypatch):
    monkeypatch.setattr(search, "_FORECAST_AFTER_STEPS", 0)
    monkeypatch.setattr(search, "_FORECAST_AFTER_SHARE", 0.7)
    database, least = database_of(shape, kind), [5] * 12
    whole = search.search(database, least, 10**6)
    patterns = 2 * sum(len(level.count) for level in search.search(database_of(shape, "all"), least, 10**6).levels)
    again = search.search_unless_hopeless(database, least, patterns, whole.steps)
    assert longer_patterns(again) == longer_patterns(whole)
    assert search.search_unless_hopeless(database, least, patterns, whole.steps - 1) is None


def test_a_hopeless_search_is_given_up_without_spending_its_budget(monkeypatch):
    monkeypatch.setattr(search, "_FORECAST_AFTER_STEPS", 0)
    granted, run = [], search._Search.run
    monkeypatch.setattr(search._Search, "run", lambda self, allowed: granted.append(allowed[-1]) or run(self, allowed))
    assert search.search_unless_hopeless(database_of("gaps", "all", 300), [5] * 300, 10**6, 10**8) is None
    assert sum(granted) < 10**7


@pytest.mark.parametrize("kind", ["closed", "maximal"])
@pytest.mark.parametrize("bits_room", [0, 200, 1 << 20], ids=["rows", "both", "bits"])
def test_rows_and_bits_find_the_sets_that_no_other_absorbs(kind, bits_room, monkeypatch):
    monkeypatch.setattr(rooms, "_BITS_ROOM", bits_room)
    every = search.search(database_of("set", "all"), [5] * 12, 10**6).levels
    wanted = {
        (tuple(pages), count)
        for level, marks in zip(every, unabsorbed(every, kind == "closed"), strict=True)
        for pages, count in zip(level.pages[marks].tolist(), level.count[marks].tolist(), strict=True)
        if level.length > 1
    }
    found = longer_patterns(search.search(database_of("set", kind), [5] * 12, 10**6))
    assert sorted((tuple(pages), count) for pages, count in found) == sorted(wanted) != []


def test_closed_sets_outgrow_their_first_room():
    """Each of 19 visits lacks another page, so every set but the whole is closed."""
    sessions = Sessions.from_lists([[page for page in range(19) if page != gone] for gone in range(19)])
    found = search.search(Query(sessions, "set", keeps="closed").database(1, None), [1] * 19, 10**6)
    assert sum(len(level.count) for level in found.levels) == 2**19 - 2
    assert all((level.count == 19 - level.length).all() for level in found.levels)
