import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from trodden import Segments, Sessions
from trodden.segments.features import Features
from trodden.segments.methods import mixture
from trodden.simulate import simulate


@pytest.mark.parametrize(("visits", "pages", "seed"), [(500, 120, 1), (5000, 40, 0), (5000, 3000, 2)])
def test_planted_kinds_come_back(visits, pages, seed):
    simulation = simulate(visits, pages, random_state=seed)
    model = Segments().fit(simulation.sessions)
    assert model.n_clusters_ == 4
    assert adjusted_rand_score(simulation.kinds, model.labels_) >= 0.9
    assert model.curve_.filter("chosen")["k"].to_list() == [4]


@pytest.mark.parametrize("sizes", [[150] * 10, [1800, 200], [900, 700, 80]])
def test_many_kinds_and_rare_kinds_in_one_folder(sizes):
    rng, kinds = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    lists = [["/", *(f"/{kind}-{n}" for n in rng.choice(15, 4, replace=False))] for kind in kinds]
    assert adjusted_rand_score(kinds, Segments().fit(Sessions.from_lists(lists)).labels_) > 0.99


@pytest.mark.parametrize(("count", "pages"), [(60, 30), (400, 8), (1500, 400)])
def test_noise_is_one_segment(count, pages):
    rng, popularity = np.random.default_rng(0), 1 / np.arange(1, pages + 1)
    draws = (rng.choice(pages, rng.integers(1, 7), p=popularity / popularity.sum()) for _ in range(count))
    model = Segments().fit(Sessions.from_lists([[f"/{n % 5}/{n}" for n in each] for each in draws]))
    assert (model.n_clusters_, model.names_) == (1, ["Visits of several pages"])
    assert "No distinct segments" in model.notes_[0]


def test_too_little_data_is_said():
    model = Segments().fit(Sessions.from_lists([["/a", "/b"], ["/c", "/d"]] * 5 + [["/a"]] * 500))
    assert model.n_clusters_ == 1
    assert "Too little data" in model.notes_[0]


def test_as_many_segments_as_asked_for_when_the_sessions_allow():
    lists = [["/a", "/b"]] * 50 + [["/a", "/c"], ["/d", "/e"], ["/f", "/g"]]
    assert Segments(4).fit(Sessions.from_lists(lists)).n_clusters_ == 4


def test_a_new_page_is_placed_by_its_folder(three_kinds):
    model = Segments().fit(three_kinds[0])
    assert model.members(Sessions.from_lists([["/help/new"], ["/blog/new"]]))["name"].to_list() == ["Help", "Blog"]


def test_the_sweep_matches_its_plain_twin(simulation):
    long = [[f"/deep/{n % 3}/{n}" for n in range(90)]]
    sessions = Sessions.from_lists(simulation.sessions[:40].to_lists() + long)
    features = Features.with_words(sessions)
    sample = mixture._Sample(features, features.rows(sessions))
    rows, start = sample.rows.toarray().astype(float), np.random.default_rng(0).dirichlet(np.ones(3), 41)
    shares = start.copy()
    for session, row in enumerate(rows):
        shares[session] = 0
        counts = rows.T @ shares
        lifts = (counts / sample.overall[:, None] + sample.smoothing) / (counts.sum(0) + sample.smoothing)
        scores = (row * sample.weights) @ np.log(mixture._BLEND + (1 - mixture._BLEND) * lifts)
        odds = np.exp(sample.temperatures[session] * scores) * np.sqrt(shares.sum(0) + 1)
        shares[session] = odds / odds.sum()
    np.testing.assert_allclose(sample.settle(start, 1)[0], shares, atol=1e-6)


def test_the_reports_calls_import_no_slow_library():
    code = (
        "import sys, trodden; from trodden.simulate import simulate;"
        "model = trodden.Segments().fit(simulate(300).sessions); model.describe(); model.map();"
        "sys.exit('sklearn' in sys.modules or 'scipy.stats' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
