import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_score

from trodden import Sessions
from trodden.errors import TooLittleDataError
from trodden.segments import compare, measures_experiment, validity
from trodden.segments.holdout import bits_a_page, folds


def test_indices_worked_out_by_hand():
    line = np.array([[0.0], [1], [2], [10], [12], [14], [99]])
    squared, labels = cdist(line, line, "sqeuclidean"), np.array([0, 0, 0, 1, 1, 1, -1])
    found = validity(squared, labels)
    # Diameters 2 and 4, with a gap of 8; medoids 11 apart, with mean distances 2/3 and 4/3.
    assert found[1:] == pytest.approx((8 / 4, 2 / 11, 6 / 8))
    assert found.silhouette == pytest.approx(silhouette_score(line[:6], labels[:6]))
    assert validity(squared, np.zeros(7, int)) == (None,) * 4


def test_knowing_which_half_of_a_site_is_worth_one_bit():
    rng = np.random.default_rng(0)
    lists = [[f"/{n % 2}/{page}" for page in rng.choice(40, 2, replace=False)] for n in range(3000)]
    holdout = folds(Sessions.from_lists(lists), 3, rng)[0]
    labels, placed = (
        np.array([int(pages[0][1]) for pages in each.to_lists()]) for each in (holdout.train, holdout.shown)
    )
    assert bits_a_page([holdout], [holdout.score(labels, placed)]) == pytest.approx(1, abs=0.05)
    assert bits_a_page([holdout], [holdout.score(labels, rng.permutation(placed))]) < 0
    assert bits_a_page([holdout], [holdout.score(labels * 0, placed * 0)]) == pytest.approx(0)


def test_compare_ranks_by_bits_at_the_mixtures_k(simulation):
    table = compare(simulation.sessions, ["kmeans", "mixture", "dbscan"])
    best = table.row(0, named=True)
    assert (best["method"], best["segments"], table.filter(method="kmeans")["segments"].item()) == ("mixture", 4, 4)
    assert best["agreement"] > 0.9
    assert table["bits"].is_sorted(descending=True)


def test_the_experiment_has_the_papers_rows(simulation):
    table = measures_experiment(simulation.sessions[:200], runs=1)
    assert table.select("measure", "k").rows() == [
        (m, k) for m in ("ass", "auss", "ahss", "iass") for k in (5, 10, 15, 20)
    ]
    assert table["bits"].min() > 0


def test_a_comparison_of_next_to_nothing_is_refused():
    with pytest.raises(TooLittleDataError, match="30 sessions"):
        compare(Sessions.from_lists([["/a", "/b"]]))
