from collections import Counter
from functools import cache
from math import hypot

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trodden import Sessions, TroddenError, dissimilarity
from trodden.errors import LimitError
from trodden.similarity import MEASURES


def edges(p, q):
    p, q = ([step for step in page.split("/") if step] for page in (p, q))
    return sum(p[:n] == q[:n] for n in range(1, min(len(p), len(q)) + 1)), max(len(p), len(q))


def uss(p, q):
    shared, deeper = edges(p, q)
    return 1 if p == q else min(1, shared / max(1, deeper - 1))


def hss(p, q):
    shared, deeper = edges(p, q)
    return (shared + 1) / (deeper + 1)


def plain_distance(one, other, measure):
    a, b = ({page: n / max(Counter(s).values()) for page, n in Counter(s).items()} for s in (one, other))

    def averaged(between):
        return sum(a[p] * b[q] * between(p, q) for p in a for q in b) / sum(a.values()) / sum(b.values())

    @cache
    def aligned(i, j):
        return (
            i and j and max(aligned(i - 1, j), aligned(i, j - 1), aligned(i - 1, j - 1) + hss(one[i - 1], other[j - 1]))
        )

    found = {
        "ass": sum(a[p] * b.get(p, 0) for p in a) / hypot(*a.values()) / hypot(*b.values()),
        "auss": 1 if a == b else averaged(uss),
        "ahss": 1 if a == b else averaged(hss),
        "cosine": len(a.keys() & b) / (len(a) * len(b)) ** 0.5,
        "jaccard": len(a.keys() & b) / len(a.keys() | b),
        "alignment": aligned(len(one), len(other)) / max(len(one), len(other)),
    }
    return (1 - found.get(measure, max(found["ass"], found["auss"], found["ahss"]))) ** 2


pages = st.lists(st.sampled_from("ab"), max_size=4).map(lambda steps: "/" + "/".join(steps))
lists = st.lists(st.lists(pages, min_size=1, max_size=5), min_size=1, max_size=5)


@pytest.mark.parametrize("measure", MEASURES)
@given(lists, lists)
def test_kernels_match_the_equations(measure, ones, others):
    a, b = Sessions.from_lists(ones), Sessions.from_lists(others)
    for found, columns in (dissimilarity(a, b, measure=measure), others), (dissimilarity(a, measure=measure), ones):
        wanted = [[plain_distance(one, other, measure) for other in columns] for one in ones]
        np.testing.assert_allclose(found, wanted, atol=1e-5)


@pytest.mark.parametrize("measure", ["iass", "alignment"])
def test_a_square_of_many_blocks_is_symmetric_and_equals_its_parts(measure):
    rng = np.random.default_rng(0)
    sessions = Sessions.from_lists([[f"/{n % 3}/{n}" for n in rng.integers(40, size=3)] for _ in range(600)])
    square = dissimilarity(sessions, measure=measure)
    assert (square == square.T).all()
    np.testing.assert_allclose(square, dissimilarity(sessions, sessions, measure=measure), atol=1e-6)
    np.testing.assert_allclose(square[:3], dissimilarity(sessions[:3], sessions, measure=measure), atol=1e-6)


def test_the_papers_example_of_hss():
    others = Sessions.from_lists([["/a/b/c/y"], ["/a/b/y"], ["/a/y"]])
    found = dissimilarity(Sessions.from_lists([["/a/b/c/x"]]), others, measure="ahss")
    np.testing.assert_allclose(1 - np.sqrt(found), [[0.8, 0.6, 0.4]], atol=1e-6)


@pytest.mark.parametrize("measure", MEASURES)
def test_no_sessions_and_an_endless_one(measure):
    none, endless = Sessions.from_lists([]), Sessions.from_lists([["/a", "/b"] * 50_000, ["/a"]])
    assert dissimilarity(none, measure=measure).shape == (0, 0)
    assert dissimilarity(none, endless, measure=measure).shape == (0, 2)
    assert 0 < dissimilarity(endless, measure=measure)[0, 1] < 1


def test_a_matrix_that_cannot_fit_is_refused_with_a_way_round():
    with pytest.raises(LimitError, match="sample"):
        dissimilarity(Sessions.from_lists([["/"]])[np.zeros(1_000_000, int)])


def test_an_unknown_measure_lists_the_known():
    with pytest.raises(TroddenError, match="jaccard"):
        dissimilarity(Sessions.from_lists([["/"]]), measure="euclid")
