import json

import numpy as np
import polars as pl
import pytest

import trodden
from trodden import Segments, Sessions
from trodden.errors import TroddenError
from trodden.segments import METHODS, find_segments, segmented
from trodden.simulate import simulate


def week(seed=0, **visits):
    rng = np.random.default_rng(seed)
    folders = [folder for folder, count in visits.items() for _ in range(count)]
    return Sessions.from_lists([[f"/{folder}/p{n}" for n in rng.choice(6, 3, replace=False)] for folder in folders])


def test_two_simulated_months_have_the_same_segments():
    sessions = simulate(6000, days=56).sessions
    first = Segments().fit(sessions[:3000])
    assert Segments().fit(sessions[3000:]).names_ == first.names_ == ["Shop", "Guides", "Blog", "Help"]


def test_numbers_and_names_outlast_changes_of_size_and_absence(tmp_path):
    Segments().fit(week(shop=200, blog=150, help=100)).rename({"shop": "Buyers", 2: "Stuck"}).save(tmp_path / "1.npz")
    second = find_segments(week(1, shop=100, blog=150, jobs=200), previous=tmp_path / "1.npz")
    assert second.describe().select("segment", "name", "visits").rows() == [
        (0, "Buyers", 100),
        (1, "Blog", 150),
        (3, "Jobs", 200),
    ]
    assert second.predict_proba(week(jobs=1)).argmax() == second.number_of("jobs") == 3
    third = week(2, help=200, jobs=100)
    assert second.fit(third, previous=second).describe().select("segment", "name").rows() == [(2, "Stuck"), (3, "Jobs")]


@pytest.mark.parametrize("names", [{"Shop": "blog"}, {0: " "}, {0: "Unplaced"}, {"Jobs": "Work"}, {7: "Work"}])
def test_a_rename_that_would_confuse_is_refused(names):
    model = Segments(2).fit(week(shop=60, blog=40))
    with pytest.raises(TroddenError):
        model.rename(names)
    assert model.names_ == ["Shop", "Blog"]


def test_segment_is_a_dimension():
    sessions = segmented(week(shop=120, blog=80))
    assert len(sessions.filter("segment=Blog")) == 80
    assert segmented(part := sessions.filter("segment=Blog")) is part


def test_a_store_remembers_its_segments(run, tmp_path):
    trodden.add(store := tmp_path / "store", simulate(800).write_log(tmp_path / "access.log"))
    assert run("segments", store, "--rename", "Shop=Buyers").returncode == 0
    again = json.loads(run("segments", store, "--random-state", 5, "--json").stdout)
    assert again["segments"][0]["name"] == "Buyers"
    assert len(segmented(trodden.read(store)).filter("segment=Buyers")) == again["segments"][0]["visits"]
    kept = Segments.load(store / "segments.npz")
    assert (kept.members().height, kept.describe()["typical"].list.len().max()) == (0, 0)
    assert (store / "segments.npz").stat().st_mode & 0o077 == 0


def test_differences_are_the_planted_ones():
    sessions, rng = week(shop=600, blog=400), np.random.default_rng(0)
    is_shop = np.arange(1000) < 600
    sessions = sessions.with_dimension("device", np.where(rng.random(1000) < 0.2 + 0.5 * is_shop, "phone", "desktop"))
    sessions = sessions.with_dimension("channel", rng.choice(["search", "direct", "social"], 1000))
    # One person's fifty visits from Iceland are no trait of a segment.
    sessions = sessions.with_dimension("country", np.where(np.arange(1000) < 50, "IS", "DE"))
    views = sessions.views.with_columns(visitor=pl.col("session").clip(49))
    posts = pl.DataFrame({"session": range(100, 220), "type": "post", "page": "/cart", "step": 3})
    model = Segments(2).fit(Sessions(views, posts))
    found = model.differences().filter(segment=0)
    assert sorted(found["value"]) == ["POST /cart", "desktop", "phone"]
    assert found.filter(dimension="event").select("share", "others").row(0) == (0.2, 0)
    assert "20% with POST /cart (others 0%)" in model.describe()["differences"][0]


def texts_in(path):
    with np.load(path) as arrays:
        contents = [arrays[name].tobytes() for name in arrays]
    return " ".join(pl.read_parquet(each).write_json() if each[:4] == b"PAR1" else repr(each) for each in contents)


@pytest.mark.parametrize("method", ["mixture", "kmeans", "gaussian", "som", "sting"])
def test_a_saved_model_names_no_private_page_and_no_module(method, tmp_path):
    lists = week(shop=60, blog=40).to_lists() + [["/portal/maria", "/shop/p1", "/portal/maria-2"]] * 40
    views = Sessions.from_lists([*lists, ["/portal/maria-3"]]).views
    is_public = ~pl.col("page").cast(pl.String).str.contains("maria")
    sessions = Sessions(views.with_columns(public=is_public, visitor=pl.col("session").clip(0, 100)))
    model = Segments(3 if "n_clusters" in METHODS[method].options else "auto", method)
    model.fit(sessions, titles={"/portal/maria": "Letters to maria"}).save(tmp_path / "model.npz")
    assert "/shop/p1" in (text := texts_in(tmp_path / "model.npz"))
    assert not any(word in text.lower() for word in ("maria", "portal", "trodden."))
    assert (Segments.load(tmp_path / "model.npz").predict(sessions) == model.labels_).all()


def test_a_saved_model_outlasts_fields_that_come_and_go(tmp_path):
    sessions = Sessions.from_lists([["/1", "/2"]] * 30 + [["/3", "/4"]] * 20)
    Segments(2).fit(sessions).save(tmp_path / "model.npz")
    arrays = dict(np.load(tmp_path / "model.npz"))
    header = json.loads(arrays["trodden"].tobytes())
    facts = header["facts"]
    features = facts["state"]["_placer"]["fields"]["features"]["fields"]
    del features["words"], facts["params"]["bins"]
    features["gone"] = facts["params"]["gone"] = facts["state"]["gone"] = {"value": 1}
    np.savez(tmp_path / "other.npz", **arrays | {"trodden": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    assert Segments.load(tmp_path / "other.npz").predict(sessions).tolist() == [0] * 30 + [1] * 20
