"""What is particular to each method."""

from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score

from trodden import Segments, Sessions, TroddenError, dissimilarity
from trodden.errors import LimitError, TooLittleDataError
from trodden.segments.methods import kmeans, kmedoids
from trodden.similarity import MEASURES, Vectors, between


@pytest.fixture(scope="module")
def weighted(simulation):
    vectors = Vectors.of(simulation.sessions[:120])
    return vectors, np.random.default_rng(0).integers(1, 5, 120).astype(np.float32), between(vectors)


def swap_changes(distances, weights, medoids):
    def loss(chosen):
        return distances[:, chosen].min(1).astype(float) @ weights

    swaps = [[loss([*np.delete(medoids, m), c]) for c in range(len(weights))] for m in range(len(medoids))]
    return np.array(swaps) - loss(medoids)


@pytest.mark.parametrize("medoids", [[7], [3, 50, 90]])
def test_swaps_match_their_plain_twin_and_end_where_none_helps(weighted, medoids):
    vectors, weights, distances = weighted
    search = kmedoids.Swaps(vectors, weights, np.array(medoids))
    np.testing.assert_allclose(search.changes(distances), swap_changes(distances, weights, medoids), atol=1e-3)
    search.improve(np.arange(120), block=32)
    assert swap_changes(distances, weights, search.medoids).min() > -1e-3


def test_the_papers_kmedoids_ends_with_each_clusters_most_central_session(weighted):
    vectors, weights, distances = weighted
    medoids = kmedoids.alternate(vectors, weights, np.array([3, 50, 90]))
    for label, medoid in enumerate(medoids):
        members = distances[:, medoids].argmin(1) == label
        totals = weights[members] @ distances[members]
        assert totals[medoid] == pytest.approx(totals[members].min(), rel=1e-4)


def test_kmedoids_refined_from_a_sample_comes_close_to_the_full_search(simulation, monkeypatch):
    full = Segments(6, "kmedoids").fit(simulation.sessions).chosen_["loss"]
    monkeypatch.setattr(kmedoids, "_SEARCHED", 300)
    assert Segments(6, "kmedoids").fit(simulation.sessions).chosen_["loss"] < 1.03 * full


@pytest.mark.parametrize("measure", MEASURES)
def test_kmedoids_takes_any_measure(measure, three_kinds):
    sessions, kinds = three_kinds
    assert Segments(3, "kmedoids", measure=measure).fit_predict(sessions).tolist() == kinds.tolist()


def test_alignment_tells_order_apart():
    sessions = Sessions.from_lists([["/a", "/b"], ["/a", "/b"], ["/b", "/a"]])
    assert Segments(2, "kmedoids", measure="alignment").fit_predict(sessions).tolist() == [0, 0, 1]


def test_dbscan_is_scikit_learns_with_noise_last(simulation):
    sessions = simulation.sessions[:300]
    model = Segments(method="dbscan", measure="jaccard", radius=0.3, min_samples=4).fit(sessions)
    wanted = DBSCAN(0.3, min_samples=4, metric="precomputed").fit(dissimilarity(sessions, measure="jaccard"))
    cores = wanted.core_sample_indices_
    assert ((model.labels_ < 0) == (wanted.labels_ < 0)).all()
    assert adjusted_rand_score(model.labels_[cores], wanted.labels_[cores]) == 1
    assert model.describe().row(-1)[:2] == (-1, "Unplaced")


def test_overlaps_give_city_block_distances():
    rng = np.random.default_rng(0)
    rows, centres = rng.random((6, 9), np.float32) * (rng.random((6, 9)) < 0.5), rng.random((9, 4), np.float32)
    found = rows.sum(1)[:, None] + centres.sum(0) - 2 * kmeans._overlaps(sparse.csr_array(rows), centres)
    np.testing.assert_allclose(found, np.abs(rows[:, :, None] - centres).sum(1), atol=1e-5)


def test_the_threshold_decides_k_and_the_seed_nothing():
    # The first two kinds share half their pages, so they lie 1 apart; the third lies 2 from both.
    sessions = Sessions.from_lists([["/a", "/b"], ["/a", "/c"], ["/x", "/y"], ["/x", "/y", "/x", "/y", "/z"]] * 3)
    for threshold, labels in (0.9, [1, 2, 0, 0]), (1.1, [0, 0, 1, 1]):
        for seed in range(2):
            assert (
                Segments("auto", "threshold-kmeans", seed, threshold=threshold).fit_predict(sessions)[:4].tolist()
                == labels
            )


@pytest.mark.parametrize("method", ["mixture", "fuzzy", "gaussian"])
def test_memberships_agree_with_labels(method, three_kinds):
    model = Segments(3, method).fit(three_kinds[0])
    shares = model.predict_proba(three_kinds[0])
    np.testing.assert_allclose(shares.sum(1), 1, atol=1e-6)
    assert (shares.argmax(1) == model.labels_).all()


def test_a_fuzzy_session_between_two_kinds_belongs_to_both(three_kinds):
    mixed = Sessions.from_lists([["/shop/p1", "/shop/p2", "/blog/p1", "/blog/p2"]])
    shop, blog, other = Segments(3, "fuzzy").fit(three_kinds[0]).predict_proba(mixed)[0]
    assert min(shop, blog) > 0.2 > other


def test_the_maps_picture_keeps_names_as_text(three_kinds):
    lists = [[page.replace("shop", "<b>&") for page in pages] for pages in three_kinds[0].to_lists()]
    picture = ElementTree.fromstring(Segments(3, "som", bins=5).fit(Sessions.from_lists(lists)).picture())
    assert len(picture.findall(".//{*}rect")) == 25
    assert [each.text for each in picture.findall("{*}text")] == ["<b>&", "Blog", "Help"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "ward"}, "kmedoids"),
        ({"n_clusters": 0}, "1 or more"),
        ({"n_clusters": "many"}, "auto"),
        ({"of": "sites"}, "visitors"),
        ({"method": "dbscan", "radius": -1}, "radius"),
        ({"method": "kmedoids", "algorithm": "clara"}, "fasterpam"),
        ({"method": "kmedoids", "of": "pages", "measure": "ahss"}, "jaccard"),
    ],
)
def test_a_wrong_option_names_the_right_ones(options, message, three_kinds):
    with pytest.raises(TroddenError, match=message):
        Segments(**options).fit(three_kinds[0])


def test_limits_and_misuse(simulation):
    with pytest.raises(LimitError, match="200"):
        Segments(201).fit(simulation.sessions)
    with pytest.raises(TooLittleDataError):
        Segments().fit(Sessions.from_lists([]))
    with pytest.raises(TroddenError, match="not fitted"):
        Segments().describe()
    assert Segments(3, radius=0.1).fit(simulation.sessions[:50]).notes_ == [
        "mixture does not use radius, so it had no effect."
    ]
