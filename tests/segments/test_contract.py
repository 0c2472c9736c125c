"""What every method promises."""

import numba
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from trodden import Segments, Sessions
from trodden.segments import METHODS


def model_for(method, k=3, **options):
    return Segments(k if "n_clusters" in METHODS[method].options else "auto", method, **options)


@pytest.fixture(scope="module", params=METHODS)
def method(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(method, simulation):
    return model_for(method, 4).fit(simulation.sessions[:400])


def test_it_finds_plain_kinds_with_no_options(method, three_kinds):
    sessions, kinds = three_kinds
    model = Segments(method=method).fit(sessions)
    assert adjusted_rand_score(kinds, model.labels_) > 0.95
    assert model.names_ == ["Shop", "Blog", "Help"]


def test_it_clusters_visitors(method, three_kinds):
    sessions, kinds = three_kinds
    model = model_for(method, of="visitors").fit(sessions)
    assert adjusted_rand_score(kinds[::2], model.labels_) > 0.95
    assert model.members()["visitor"].to_list() == list(range(120))
    assert model.describe()["visits"].sum() == 240


def test_it_clusters_pages_and_places_a_new_one_by_its_company(method, three_kinds):
    sessions, _ = three_kinds
    model = model_for(method, of="pages").fit(sessions)
    assert adjusted_rand_score([page[:5] for page in sessions.pages], model.labels_) == 1
    blog = model.names_.index("Blog")
    assert model.predict(Sessions.from_lists([["/blog/p1", "/new"], ["/stray"]])).tolist() == [blog, blog, -1]


def test_labels_are_what_it_predicts_together_or_alone(fitted, simulation):
    assert (fitted.predict(simulation.sessions[:400]) == fitted.labels_).all()
    assert [fitted.predict(simulation.sessions[n])[0] for n in range(12)] == fitted.labels_[:12].tolist()


def test_segments_are_numbered_by_size_and_account_for_every_visit(fitted):
    table = fitted.describe()
    assert table.filter(table["segment"] >= 0)["visits"].is_sorted(descending=True)
    assert table["visits"].sum() + fitted.one_page_visits()["visits"].sum() == 400
    assert len(set(fitted.names_)) == fitted.n_clusters_ == fitted.labels_.max() + 1


def test_unseen_pages_and_no_sessions(fitted):
    labels = fitted.predict(Sessions.from_lists([["/never", "/seen"], ["/shop/new-thing"]]))
    assert labels.shape == (2,)
    assert all(-1 <= label < fitted.n_clusters_ for label in labels)
    assert fitted.predict(Sessions.from_lists([])).shape == (0,)


def test_one_thread_gives_what_two_do(fitted, simulation, monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1 if numba.config.NUMBA_NUM_THREADS > 1 else 2)
    again = clone(fitted).fit(simulation.sessions[:400])
    assert (again.labels_ == fitted.labels_).all()
    assert again.describe().equals(fitted.describe())


def test_save_and_load(fitted, simulation, tmp_path):
    fitted.save(tmp_path / "model.npz")
    loaded, later = Segments.load(tmp_path / "model.npz"), simulation.sessions[400:]
    assert (loaded.predict(later) == fitted.predict(later)).all()
    assert (loaded.get_params(), loaded.summary()) == (fitted.get_params(), fitted.summary())


def test_it_says_when_it_fitted_on_a_sample(method, three_kinds):
    model = model_for(method, sample_size=120).fit(three_kinds[0])
    assert len(model.labels_) == 240
    assert any("sample of 120" in note for note in model.notes_)


@pytest.mark.parametrize(
    "lists",
    [
        [["/"]],
        [["/a", "/b"]] * 40,
        [["/a"], ["/b"], ["/c"], ["/d"], ["/e"]],
        [["/a", "/b"]] * 30 + [["/c", "/d"]] * 20,
        [["/a", "/b"], ["/b", "/c"], ["/c", "/d"], ["/d", "/e"], ["/x"]],
        [[f"/{n % 700}" for n in range(5000)], ["/1", "/2"], ["/3", "/4"], ["/5"]],
    ],
    ids=["one", "alike", "bounces", "two kinds", "few", "endless"],
)
@pytest.mark.parametrize("k", ["auto", 9])
def test_scant_data_is_labelled_and_described(method, lists, k):
    model = Segments(k, method).fit(Sessions.from_lists(lists))
    assert model.n_clusters_ <= len(set(map(tuple, lists)))
    assert model.members().height == len(lists)
    assert model.describe()["visits"].sum() + model.one_page_visits()["visits"].sum() == len(lists)
    assert model.notes_ or k == "auto"
