"""Mining at a given support, against plain twins and mlxtend."""

import re
from collections import Counter
from itertools import combinations

import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlxtend.frequent_patterns import apriori as their_apriori
from mlxtend.frequent_patterns import association_rules

from trodden.errors import LimitError, TroddenError
from trodden.patterns.mining import NoPatternsWarning, itemsets, rules, sequences
from trodden.sessions import Sessions
from trodden.simulate import simulate

pytestmark = pytest.mark.filterwarnings("ignore::trodden.patterns.mining.NoPatternsWarning")
small_lists = st.lists(st.lists(st.sampled_from("abcde"), min_size=1, max_size=7), min_size=1, max_size=14)
filters = st.fixed_dictionaries(
    {
        "containing": st.sampled_from(["", "a"]),
        "without": st.sampled_from(["", "b"]),
        "min_length": st.integers(1, 2),
        "max_length": st.sampled_from([None, 2, 3]),
    }
)


def join_and_prune(frequent):
    """Apriori's candidates: join sorted itemsets that differ in the last item, and drop those with a rare subset."""
    joined = {(*a, b[-1]) for a, b in combinations(sorted(frequent), 2) if a[:-1] == b[:-1]}
    return {each for each in joined if all(part in frequent for part in combinations(each, len(each) - 1))}


def apriori(lists, least):
    found, candidates = {}, {(page,) for pages in lists for page in pages}
    while candidates:
        counts = {each: sum(set(each) <= set(pages) for pages in lists) for each in candidates}
        frequent = {each: count for each, count in counts.items() if count >= least}
        found |= frequent
        candidates = join_and_prune(frequent)
    return found


def parts(pages, contiguous):
    if contiguous:
        return {tuple(pages[start:stop]) for start, stop in combinations(range(len(pages) + 1), 2)}
    return {part for size in range(1, len(pages) + 1) for part in combinations(pages, size)}


def counted_sequences(lists, least, contiguous):
    counts = Counter(part for pages in lists for part in parts(pages, contiguous))
    return {pattern: count for pattern, count in counts.items() if count >= least}


def narrowed(found, kind, contiguous, containing, without, min_length, max_length):
    found = {pattern: count for pattern, count in found.items() if without not in pattern}
    absorbed = {
        part
        for pattern, count in found.items()
        for part in parts(pattern, contiguous) - {pattern}
        if kind == "maximal" or (kind == "closed" and found[part] == count)
    }
    return {
        pattern: count
        for pattern, count in found.items()
        if pattern not in absorbed and min_length <= len(pattern) <= (max_length or 99) and containing in (*pattern, "")
    }


def as_dict(table, key=tuple):
    found = {tuple(key(pages)): count for pages, count in table.select("pages", "count").iter_rows()}
    assert len(found) == table.height
    return found


def random_lists(count, pages, longest, seed=0):
    rng = np.random.default_rng(seed)
    return [[f"/{page}" for page in rng.zipf(1.4, size) % pages] for size in rng.integers(1, longest + 1, count)]


def named_support(message):
    return float(re.search(r"A support of ([\d.]+)% (fits|or less)", str(message))[1]) / 100


def test_the_twin_joins_and_prunes_as_in_the_paper():
    assert join_and_prune({(1, 2, 3), (1, 2, 4), (1, 3, 4), (1, 3, 5), (2, 3, 4)}) == {(1, 2, 3, 4)}


@pytest.mark.parametrize("kind", ["all", "closed", "maximal"])
@pytest.mark.parametrize("shape", ["set", "gaps", "contiguous"])
@given(lists=small_lists, least=st.integers(1, 3), chosen=filters)
def test_patterns_are_those_of_the_twins(shape, kind, lists, least, chosen):
    lists = [*lists, ["a"], ["c"]]
    sessions, support, contiguous = Sessions.from_lists(lists), least / len(lists), shape == "contiguous"
    if shape == "set":
        ours, plain = as_dict(itemsets(sessions, support, kind=kind, **chosen), sorted), apriori(lists, least)
    else:
        ours = as_dict(sequences(sessions, support, contiguous=contiguous, kind=kind, **chosen))
        plain = counted_sequences(lists, least, contiguous)
    assert ours == narrowed(plain, kind, contiguous, **chosen)


@pytest.mark.parametrize("contiguous", [False, True])
def test_work_split_over_many_tasks_gives_the_twins_sequences(contiguous):
    lists = random_lists(4000, 60, 6)
    table = sequences(Sessions.from_lists(lists), 0.001, contiguous=contiguous)
    assert as_dict(table) == counted_sequences(lists, 4, contiguous)
    assert table["count"].is_sorted(descending=True)
    assert table["support"].to_numpy() == pytest.approx(table["count"].to_numpy() / 4000)


@pytest.mark.parametrize("kind", ["closed", "maximal"])
def test_closed_and_maximal_itemsets_of_larger_input(kind):
    lists = random_lists(1500, 14, 12)
    plain = counted_sequences([sorted(set(pages)) for pages in lists], 3, False)
    ours = as_dict(itemsets(Sessions.from_lists(lists), 0.002, kind=kind), sorted)
    assert ours == narrowed(plain, kind, False, "", "", 1, None)


def test_closed_itemsets_are_found_where_all_are_too_many():
    table = itemsets(Sessions.from_lists([range(100), range(100), range(50, 150)]), 0.5, kind="closed")
    assert [(len(pages), count) for pages, count, _ in table.rows()] == [(50, 3), (100, 2)]


def test_stacks_grow_when_a_small_input_has_many_patterns():
    table = itemsets(Sessions.from_lists([list("abcdefghijklmnopqr")] * 2), 1)
    assert table.height == table["pages"].n_unique() == 2**18 - 1


@pytest.mark.parametrize("find", [itemsets, sequences, rules])
@pytest.mark.parametrize("support", [None, 0.005])
def test_the_thread_count_changes_nothing(find, support, monkeypatch):
    sessions, tables = simulate(3000).sessions, []
    for threads in (1, 2):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        tables.append(find(sessions, support))
    assert tables[0].height
    assert tables[0].equals(tables[1])


@pytest.mark.parametrize("confidence", [0, 0.5])
def test_rules_agree_with_mlxtend(confidence):
    lists = random_lists(299, 12, 9)
    ours = rules(Sessions.from_lists(lists), 0.02, min_confidence=confidence)
    baskets = pd.DataFrame([dict.fromkeys(pages, True) for pages in lists]).notna()
    theirs = association_rules(their_apriori(baskets, 0.02, use_colnames=True), min_threshold=confidence - 1e-9)
    expected = {
        (row.antecedents, row.consequents): (row.support, row.confidence, row.lift) for row in theirs.itertuples()
    }
    assert ours.height == len(expected) > 100
    assert ours["consequent"].list.len().max() > 1
    for antecedent, consequent, _, *figures in ours.iter_rows():
        assert figures == pytest.approx(expected[frozenset(antecedent), frozenset(consequent)])


def test_a_rule_about_one_page_keeps_the_figures_of_all_sessions():
    sessions = Sessions.from_lists(random_lists(300, 12, 9))
    every = rules(sessions, 0.02)
    expected = every.filter(every["antecedent"].list.concat(every["consequent"]).list.contains("/7"))
    assert expected.height
    assert sorted(rules(sessions, 0.02, containing="/7").rows()) == sorted(expected.rows())


def test_support_is_not_raised_by_rounding_error():
    assert as_dict(itemsets(Sessions.from_lists([["a"]] * 7 + [["b"]] * 93), 0.07)) == {("a",): 7, ("b",): 93}


def test_top_keeps_the_most_frequent():
    assert as_dict(sequences(Sessions.from_lists([["a", "b"], ["b"]]), 0.5, top=1)) == {("b",): 2}


@pytest.mark.parametrize(
    ("find", "options"), [(itemsets, {}), (sequences, {"min_length": 3}), (rules, {"min_confidence": 0.9})]
)
def test_an_empty_result_names_a_support_that_gives_some(find, options):
    sessions = Sessions.from_lists(random_lists(300, 40, 6))
    with pytest.warns(NoPatternsWarning) as caught:
        assert find(sessions, 0.99, **options).is_empty()
    support = named_support(caught[0].message)
    assert find(sessions, support, **options).height
    assert find(sessions, support * 1.2, **options).is_empty()


@pytest.mark.parametrize("find", [itemsets, sequences, rules])
def test_the_limit_names_a_support_that_fits(find):
    sessions = Sessions.from_lists(random_lists(500, 30, 25))
    with pytest.raises(LimitError, match="2,000 patterns") as refusal:
        find(sessions, 0.004, max_patterns=2000)
    assert 200 < find(sessions, named_support(refusal.value), max_patterns=2000).height <= 2000


def test_the_limit_itself_is_allowed():
    sessions = Sessions.from_lists([list("abcd")])
    assert itemsets(sessions, 1, max_patterns=15).height == 15
    with pytest.raises(LimitError, match="No support fits"):
        itemsets(sessions, 1, max_patterns=14)


@pytest.mark.parametrize(("find", "options"), [(itemsets, {}), (sequences, {}), (sequences, {"contiguous": True})])
def test_one_endless_session_is_refused_and_a_length_mends_it(find, options):
    sessions = Sessions.from_lists([[view % 40 for view in range(100_000)]])
    with pytest.raises(LimitError, match="max-length"):
        find(sessions, 1, max_patterns=20_000, **options)
    assert find(sessions, 1, max_length=1, **options).height == 40


@pytest.mark.parametrize("find", [itemsets, sequences, rules])
@pytest.mark.parametrize("support", [None, 0.5])
def test_no_sessions_give_an_empty_table_with_the_usual_columns(find, support):
    with pytest.warns(NoPatternsWarning, match="No support gives any"):
        table = find(Sessions.from_lists([]), support)
    assert table.is_empty()
    assert table.schema == find(simulate(500).sessions, support and 0.05).schema


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_support": 5}, "0.05 for 5%"),
        ({"min_support": 0}, "above 0"),
        ({"min_support": float("nan")}, "above 0"),
        ({"kind": "closed"}, "needs a support"),
        ({"kind": "open", "min_support": 0.5}, "all, closed, maximal"),
        ({"containing": "/nowhere"}, "/nowhere"),
        ({"min_length": 3, "max_length": 2}, "3 or more"),
        ({"top": 0}, "1 or more"),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(TroddenError, match=message):
        itemsets(Sessions.from_lists([["/a", "/b"]]), **options)
