"""The best few patterns, found without a support."""

from functools import partial
from itertools import combinations, groupby

import numpy as np
import polars as pl
import pytest

from trodden import read
from trodden.patterns.mining import NoPatternsWarning, contrast, itemsets, rules, sequences
from trodden.sessions import Sessions
from trodden.simulate import PLANTED, simulate

runs = partial(sequences, contiguous=True)


def noise(count, pages=60, seed=0):
    """Pages drawn by popularity alone, in visits of very unequal length, with reloads folded."""
    rng = np.random.default_rng(seed)
    popularity = 1 / np.arange(1, pages + 1)
    lengths = np.ceil(rng.lognormal(0.7, 1.1, count)).astype(int)
    drawn = np.split(rng.choice(pages, lengths.sum(), p=popularity / popularity.sum()), lengths.cumsum()[:-1])
    return [[f"/{page}" for page, _ in groupby(visit.tolist())] for visit in drawn]


@pytest.fixture(scope="module")
def shop():
    return simulate().sessions


@pytest.mark.parametrize("seed", range(3))
def test_the_planted_rule_ranks_first(seed):
    first = rules(simulate(random_state=seed).sessions).row(0)
    assert (*first[0], *first[1]) == PLANTED.rule


def test_the_checkout_is_one_sequence_and_not_its_pieces(shop):
    found = sequences(shop)["pages"].to_list()
    assert [pages for pages in found if PLANTED.leak in pages] == [[*PLANTED.funnel[:-1], "/checkout/thanks"]]


@pytest.mark.parametrize("find", [itemsets, sequences, runs])
def test_no_two_patterns_share_two_pages(find, shop):
    found = find(shop, top=25)["pages"].to_list()
    assert len(found) == 25
    assert all(len(set(one) & set(other)) < 2 for one, other in combinations(found, 2))


def test_pages_that_always_come_together_make_few_rules():
    table = rules(Sessions.from_lists(noise(1000) + [["/w", "/x", "/y", "/z"]] * 50))
    assert table.height == 3


@pytest.mark.parametrize("find", [itemsets, sequences, runs, rules])
def test_figures_are_those_of_the_full_listing(find, shop):
    best, listing = find(shop), find(shop, 0.002, max_length=5)
    assert best.height == 10
    assert set(map(str, best.select(listing.columns).rows())) <= set(map(str, listing.rows()))


@pytest.mark.parametrize("find", [itemsets, sequences, runs, rules])
@pytest.mark.parametrize(("count", "pages"), [(200, 10), (3000, 500), (30_000, 30)])
def test_noise_gives_nothing(find, count, pages):
    with pytest.warns(NoPatternsWarning, match="stand out from chance.*A support of"):
        assert find(Sessions.from_lists(noise(count, pages))).is_empty()


@pytest.mark.parametrize("find", [sequences, rules])
def test_a_real_log_has_patterns_until_its_pages_are_shuffled(find, real_data):
    sessions = read(real_data / "logs/nasa-1995-07-09.log.gz")
    assert find(sessions).height == 10
    with pytest.warns(NoPatternsWarning):
        assert find(Sessions(sessions.views.with_columns(pl.col("page").shuffle(0)))).is_empty()


@pytest.mark.parametrize("find", [itemsets, sequences, runs, rules])
def test_one_endless_session_gives_nothing(find):
    with pytest.warns(NoPatternsWarning):
        assert find(Sessions.from_lists([["/a", "/b"] * 20_000])).is_empty()


def test_a_rare_pattern_is_found_among_noise_and_counted_in_long_sessions_too():
    lists = noise(5000) + [["/x", "/0", "/y"]] * 20 + [["/x"]] * 4 + [["/1", "/2"] * 50_000 + ["/x", "/y"]]
    sessions = Sessions.from_lists(lists)
    assert rules(sessions).select("antecedent", "consequent", "count", "confidence").rows() == [
        (["/x"], ["/y"], 21, 0.84)
    ]
    assert sequences(sessions, without="/0").select("pages", "count", "completion").rows() == [(["/x", "/y"], 21, 0.84)]


def test_a_rule_that_needs_two_pages_is_found():
    lists = (
        noise(2000) + [["/a", "/b", "/c"]] * 100 + [["/a", "/1"]] * 900 + [["/b", "/2"]] * 900 + [["/c", "/3"]] * 900
    )
    found = rules(Sessions.from_lists(lists), min_length=3).row(0, named=True)
    assert {*found["antecedent"], *found["consequent"]} == {"/a", "/b", "/c"}
    assert found["confidence"] == 1


def test_one_visitors_habit_is_no_pattern():
    views = Sessions.from_lists([["/x", "/y"]] * 40 + noise(1000)).views
    assert rules(Sessions(views)).height == 1
    with pytest.warns(NoPatternsWarning):
        assert rules(Sessions(views.with_columns(pl.col("visitor").clip(39)))).is_empty()


def test_filters_apply_to_the_best_few(shop):
    about_help = rules(shop, containing="/help/*", without="/help", min_confidence=0.3)
    pages = about_help["antecedent"].list.concat(about_help["consequent"]).to_list()
    assert len(pages) > 2
    assert all("/help" not in each and any(page.startswith("/help/") for page in each) for each in pages)
    assert about_help["confidence"].min() >= 0.3
    assert set(sequences(shop, min_length=3, max_length=3)["pages"].list.len()) == {3}


def test_contrast_finds_an_order_that_no_single_page_gives_away():
    lists = [[*pages, *(["/a", "/b"] if number % 4 else ["/b", "/a"])] for number, pages in enumerate(noise(800))]
    table = contrast(Sessions.from_lists(lists), np.arange(800) % 4 == 0)
    assert table.rows() == [(["/b", "/a"], 200, 1, 0, 0, False)]
