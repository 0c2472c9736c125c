"""What every method of prediction has to do."""

import numba
import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from trodden import NextPage, Sessions, TroddenError
from trodden.errors import TooLittleDataError
from trodden.predict.methods import METHODS

HISTORIES = [[], ["/"], ["/", "/shop"], ["/never/seen"], ["/blog", "/new", "/guides"], ["/shop", "/"] * 200]


@pytest.fixture(scope="module", params=METHODS)
def method(request):
    return request.param


def unfitted(method, **settings):
    return NextPage(method, max_examples=2_500, **settings)


@pytest.fixture(scope="module")
def model(method, shop):
    return unfitted(method).fit(shop[:2_400])


def test_it_uses_the_method_that_was_asked_for(model, method):
    assert (model.method_, model.notes_) == (method, [])


@pytest.mark.parametrize("top", [1, 3, 10])
def test_every_history_gets_distinct_known_pages_other_than_its_last(model, top):
    for history, pages in zip(HISTORIES, model.predict(HISTORIES, top), strict=True):
        assert len(set(pages)) == top
        assert set(pages) <= set(model.pages_) - set(history[-1:])


def test_no_histories_give_no_predictions(model):
    assert model.predict([]) == []
    assert model.predict_proba([]).is_empty()


def test_probabilities_fall_and_with_leaving_make_up_nearly_one(model):
    for (number,), rows in model.predict_proba(HISTORIES, top=1_000).group_by("history"):
        assert rows["probability"].is_sorted(descending=True)
        assert rows["probability"].min() >= 0
        assert 0.5 < rows["probability"].sum() + rows["leave"][0] < 1.0001, HISTORIES[number]
    assert model.predict_one([]).leave == 0


def test_probabilities_are_calibrated(model, shop):
    visits = [[*pages, None] for pages in shop[2_400:].to_lists()]
    histories, truth = zip(*((each[:at], each[at]) for each in visits for at in range(1, len(each))), strict=True)
    best = model.predict_proba(histories, top=1).with_columns(truth=pl.Series(truth))
    assert best["probability"].mean() == pytest.approx(best["page"].eq_missing(best["truth"]).mean(), abs=0.05)
    assert best["leave"].mean() == pytest.approx(best["truth"].is_null().mean(), abs=0.05)


def test_a_batch_equals_single_calls(model):
    batch = model.predict_proba(HISTORIES * 100).filter(pl.col("history") >= 99 * len(HISTORIES))
    singles = [model.predict_one(history) for history in HISTORIES]
    assert batch["page"].to_list() == [page for each in singles for page in each.pages]
    assert np.allclose(batch["probability"], [p for each in singles for p in each.probabilities], atol=1e-6)


def test_reloads_change_nothing(model):
    assert model.predict_one(["/", "/", "/shop", "/shop"]) == model.predict_one(["/", "/shop"])


def test_sessions_serve_as_histories(model, shop):
    assert model.predict(shop[:5]) == model.predict(shop[:5].to_lists())


def test_the_seed_alone_decides_whatever_the_threads(method, shop, monkeypatch):
    tables = []
    for threads in (1, 2):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        with threadpool_limits(threads):
            tables.append(unfitted(method).fit(shop[:600]).predict_proba(HISTORIES * 100))
    assert tables[0].equals(tables[1])


def test_a_saved_model_answers_the_same(model, tmp_path):
    model.save(tmp_path / "model.npz")
    loaded = NextPage.load(tmp_path / "model.npz")
    assert loaded.get_params() == clone(model).get_params()
    assert loaded.predict_proba(HISTORIES).equals(model.predict_proba(HISTORIES))


def test_it_finds_the_planted_way(method, corridors):
    model = unfitted(method).fit(corridors)
    assert model.predict([["/a"], ["/b"]], top=1) == [["/hall"], ["/hall"]]
    if method != "popularity":
        assert model.predict([[]], top=2) == [["/a", "/b"]]
        assert model.predict_one(["/a", "/hall", "/x"]).leave > 0.9
    remembers = method.endswith("network")
    assert model.predict([["/b", "/hall"]], top=1) == [["/y" if remembers else "/x"]]


@pytest.mark.parametrize(
    "lists",
    [
        [["/"]],
        [["/"], ["/a"]] * 600,
        [["/", "/a"]] * 1_200,
        [["/", "/a"] * 50_000],
        [["/", "/a"] * 2_000, *[["/b"]] * 30],
        [*[["/b"]] * 30, ["/", "/a"] * 2_000],
        [[f"/{n}", f"/{n}/a"] for n in range(1_200)],
    ],
    ids=["one view", "no clicks", "all alike", "one long visit", "long first", "long last", "nothing repeats"],
)
def test_odd_sessions_give_sound_answers(method, lists):
    model = unfitted(method).fit(Sessions.from_lists(lists))
    for history in ([], lists[0][:1], lists[0], ["/new"]):
        prediction = model.predict_one(history)
        assert 0 <= sum(prediction.probabilities) + prediction.leave < 1.0001
    assert model.predict([[]])[0]


def test_a_window_forgets_the_old_site(method):
    sessions = Sessions.from_lists([["/", "/old"]] * 900 + [["/", "/new"]] * 100)
    assert unfitted(method, window=150).fit(sessions).predict([["/"]], top=1) == [["/new"]]


def test_mistakes_are_named(method, model):
    with pytest.raises(TooLittleDataError, match="no sessions"):
        unfitted(method).fit(Sessions.from_lists([]))
    with pytest.raises(TroddenError, match="from_lists"):
        unfitted(method).fit([["/", "/a"]])
    with pytest.raises(TroddenError, match="not fitted"):
        unfitted(method).predict([["/"]])
    with pytest.raises(TroddenError, match="list of pages"):
        model.predict(["/", "/a"])
    with pytest.raises(TroddenError, match="top must be"):
        model.predict([["/"]], top=0)
