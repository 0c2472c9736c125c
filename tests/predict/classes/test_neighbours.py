import numba
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import KNeighborsClassifier

from trodden.errors import TroddenError
from trodden.predict.classes import NearestNeighbours
from trodden.sessions import Sessions
from trodden.similarity import MEASURES, dissimilarity

PAGES = 25
COUNTED = [("euclidean", {}), ("manhattan", {}), ("minkowski", {"p": 3}), ("minkowski", {"p": 1.5}), ("canberra", {})]


def visits(count, longest, seed, pages=PAGES):
    rng = np.random.default_rng(seed)
    drawn = [rng.zipf(1.3, size) % pages for size in rng.integers(1, longest + 1, count)]
    sessions = Sessions.from_lists([[f"/{page % 3}/{page}" for page in each] for each in drawn])
    return sessions, np.array([np.bincount(each, minlength=PAGES) for each in drawn], float)


def plain_shares(distances, labels, k):
    near = distances <= np.sort(distances)[:, [k - 1]] + 1e-7
    return near.astype(int) @ (labels[:, None] == np.unique(labels)) / near.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(("measure", "more"), COUNTED)
@pytest.mark.parametrize("longest", [3, 60])
def test_neighbours_agree_with_scikit_learn(measure, more, longest):
    (known, known_counts), (asked, asked_counts) = visits(300, longest, 0, PAGES - 3), visits(120, longest, 1)
    labels = np.random.default_rng(2).choice(["x", "y", "z"], 300)
    ours = NearestNeighbours(7, measure, **more).fit(known, labels)
    names, codes = np.unique(labels, return_inverse=True)  # before 1.9, scikit-learn cannot vote on strings here
    theirs = KNeighborsClassifier(7, metric=measure, algorithm="brute", **more).fit(known_counts, codes)
    every = pairwise_distances(asked_counts, known_counts, measure, **more)

    distances, numbers = ours.kneighbors(asked)
    assert distances == pytest.approx(theirs.kneighbors(asked_counts)[0])
    assert np.take_along_axis(every, numbers, axis=1) == pytest.approx(distances)
    assert all(len(set(row)) == 7 for row in numbers)
    assert ours.predict_proba(asked) == pytest.approx(plain_shares(every, labels, 7))
    untied = np.diff(np.sort(every)[:, 6:8]).ravel() > 1e-4
    assert untied.any() or longest == 3
    assert list(ours.predict(asked)[untied]) == list(names[theirs.predict(asked_counts)][untied])


@pytest.mark.parametrize("measure", MEASURES)
def test_session_measures_give_the_nearest_by_dissimilarity(measure):
    known, asked = visits(150, 8, 0, PAGES - 3)[0], visits(40, 8, 1)[0]
    model = NearestNeighbours(5, measure).fit(known, np.arange(150) % 2)
    expected = np.sort(dissimilarity(asked, known, measure=measure))[:, :5]
    assert model.kneighbors(asked)[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("measure", ["canberra", "cosine"])
def test_the_thread_count_changes_nothing(measure, monkeypatch):
    sessions, shares = visits(2500, 12, 0)[0], []
    for threads in (1, 2):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        shares.append(NearestNeighbours(measure=measure).fit(sessions, np.arange(2500) % 3).predict_proba(sessions))
    assert np.array_equal(*shares)


@pytest.mark.parametrize("measure", ["euclidean", "iass"])
def test_few_known_sessions_unknown_pages_and_no_queries(measure):
    model = clone(NearestNeighbours(9, measure)).fit(Sessions.from_lists([["/a"], ["/a"], ["/b"]]), ["x", "x", "y"])
    assert model.score(Sessions.from_lists([["/new"]]), ["x"]) == 1
    assert sorted(model.kneighbors(Sessions.from_lists([["/b"]]))[1][0]) == [0, 1, 2]
    assert model.predict_proba(Sessions.from_lists([])).shape == (0, 2)


@pytest.mark.parametrize(
    ("model", "labels", "message"),
    [
        (NearestNeighbours(measure="hamming"), [0, 1], "canberra"),
        (NearestNeighbours(p=0.5), [0, 1], "from 1 to 10"),
        (NearestNeighbours(0), [0, 1], "1 or more"),
        (NearestNeighbours(), [0], "each of the 2"),
    ],
)
def test_mistakes_are_explained(model, labels, message):
    with pytest.raises(TroddenError, match=message):
        model.fit(Sessions.from_lists([["/a"], ["/b"]]), labels)
