import gzip
import json
from itertools import groupby

import numpy as np
import polars as pl
import pytest

from trodden import NextPage, Sessions, TroddenError
from trodden.errors import FileError, TooLittleDataError
from trodden.predict import evaluate, outlook
from trodden.predict.methods import Popularity, RankingNetwork
from trodden.predict.periods import latest
from trodden.predict.spelling import Speller
from trodden.saved import save_model
from trodden.simulate import PLANTED


def test_with_too_little_data_counts_predict_and_say_so():
    model = NextPage().fit(Sessions.from_lists([["/", "/a"], ["/", "/a"], ["/", "/b"]]))
    assert model.method_ == "markov"
    assert "plain counts" in model.notes_[0]
    assert model.predict([["/"]]) == [["/a", "/b"]]


def test_a_new_page_borrows_from_its_folder():
    rng = np.random.default_rng(0)
    lists = [[f"/{folder}/{rng.integers(300)}", f"/{folder}-index"] for folder in rng.choice(["news", "shop"], 800)]
    model = NextPage(max_examples=1_000).fit(Sessions.from_lists(lists))
    assert model.predict([["/news/new"], ["/shop/deep/new"]], top=1) == [["/news-index"], ["/shop-index"]]


def test_old_habits_fade_without_a_window():
    sessions = Sessions.from_lists([["/", "/old"]] * 8_000 + [["/", "/new"]] * 3_000)
    assert NextPage(max_examples=1_000).fit(sessions).predict([["/"]], top=1) == [["/new"]]


def test_leaving_is_calibrated_at_every_level(shop, shop_model):
    visits = shop[2_400:].to_lists()
    histories, left = zip(
        *((each[:at], at == len(each)) for each in visits for at in range(1, len(each) + 1)), strict=True
    )
    table = shop_model.predict_proba(histories, top=1).select("leave", left=pl.Series(left))
    fifths = table.group_by(pl.col("leave").rank("ordinal") * 5 // (table.height + 1)).agg(
        said=pl.mean("leave"), left=pl.mean("left")
    )
    assert fifths["said"].max() - fifths["said"].min() > 0.15
    assert np.allclose(fifths["said"], fifths["left"], atol=0.07)


def test_a_page_that_acts_is_predicted_but_has_no_url(shop_model):
    prediction = shop_model.predict_one(["/", "/account"], top=5)
    urls = dict(zip(prediction.pages, prediction.urls, strict=True))
    assert urls[PLANTED.sign_out] is None
    assert any(urls.values())


@pytest.mark.parametrize(
    ("typed", "site", "page"),
    [
        ("/docs/", "", "/docs"),
        ("docs", "", "/docs"),
        ("/Docs/index.html#top", "", "/docs"),
        ("https://www.example.com:8443/docs?utm_source=x", "", "/docs"),
        ("example.com/docs", "", "/docs"),
        ("https://example.com", "", "/"),
        ("/caf%C3%A9", "", "/café"),
        ("/?fbclid=1&p=12", "", "/?p=12"),
        ("/new/page/", "", "/new/page"),
        ("/docs/", "example.com", "example.com/docs"),
        ("https://www.example.com/", "example.com", "example.com/"),
        ("https://other.org/docs", "example.com", "other.org/docs"),
    ],
)
def test_pages_may_be_typed_as_a_browser_shows_them(typed, site, page):
    assert Speller([site + each for each in ("/", "/docs", "/café", "/?p=12")], site).page(typed) == page


def test_a_window_of_time_keeps_the_latest_days(shop):
    starts = shop.table["start"]
    assert (
        len(latest(shop, "7d")) == len(latest(shop, "1 week")) == ((starts.max() - starts).dt.total_hours() < 168).sum()
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "gru"}, "Choose one of: network"),
        ({"window": "soon"}, "such as 12h"),
        ({"window": "30m"}, "such as 12h"),
        ({"window": 0}, "such as 12h"),
        ({"window": "7d"}, "no times"),
        ({"hidden_units": 0}, "from 1 to 256"),
        ({"max_examples": 1.5}, "whole number"),
    ],
)
def test_bad_settings_are_named(corridors, settings, message):
    with pytest.raises(TroddenError, match=message):
        NextPage(**settings).fit(corridors)


def test_evaluation_tests_on_later_sessions():
    sessions = Sessions.from_lists([["/", "/a"]] * 50 + [["/", "/b"]] * 30 + [["/", "/b"]] * 15 + [["/", "/c"]] * 5)
    result = evaluate(sessions, NextPage("markov"))
    assert (result.train_sessions, result.test_sessions, result.test_clicks) == (80, 20, 20)
    assert result.accuracy.row(0) == ("markov", 0, 0.75, 0.75, 0.375)
    assert result.learning_curve.filter(method="markov").select("sessions", "hit_at_1").rows() == [(26, 0.75), (80, 0)]


def test_the_network_beats_the_baselines_where_history_matters(corridors):
    hits = dict(evaluate(corridors).accuracy.select("method", "hit_at_1").iter_rows())
    assert hits["network"] == 1
    assert hits["markov"] == pytest.approx(0.8, abs=0.05)


def test_evaluation_needs_later_clicks():
    with pytest.raises(TooLittleDataError, match="longer log"):
        evaluate(Sessions.from_lists([["/", "/a"]] * 50 + [["/"]] * 50))


def test_the_network_beats_a_markov_chain_on_real_visits(real_data):
    with gzip.open(real_data / "sessions/nasa.txt.gz", "rt") as lines:
        sessions = Sessions.from_lists([page for page, _ in groupby(line.split())] for line in lines)
    network, markov, popularity = evaluate(sessions, NextPage(max_examples=10_000)).accuracy["hit_at_1"]
    assert network > 1.1 * markov > 3 * popularity


@pytest.mark.parametrize("lists", [[], [["/"]], [["/", "/a"]], [["/"]] * 100, [["/", "/a"] * 100_000]])
def test_the_outlook_explains_what_it_cannot_give(lists):
    result = outlook(Sessions.from_lists(lists))
    assert (result.evaluation, result.prefetch) == (None, None)
    assert result.notes


@pytest.fixture
def saved(shop_model, tmp_path):
    shop_model.save(path := tmp_path / "model.npz")
    return path


def rewrite(path, change):
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays["trodden"].tobytes())
    change(header, arrays)
    np.savez(path, **{**arrays, "trodden": np.frombuffer(json.dumps(header).encode(), np.uint8)})


@pytest.mark.parametrize(
    "change",
    [
        lambda header, arrays: arrays.pop("outer"),
        lambda header, arrays: arrays.update(inner=arrays["inner"][:, 1:]),
        lambda header, arrays: arrays.update(bias=arrays["bias"] * np.nan),
        lambda header, arrays: arrays.update(trail=arrays["trail"] * 1_000),
        lambda header, arrays: arrays.update(trail=-arrays["trail"]),
        lambda header, arrays: arrays.update(trail=arrays["trail"][:-1]),
        lambda header, arrays: arrays.update(trail=arrays["trail"].astype(float)),
        lambda header, arrays: header["facts"].update(pages=["/"]),
        lambda header, arrays: header["facts"].update(method="gru"),
    ],
)
def test_a_model_with_a_bad_part_is_called_damaged(saved, change):
    rewrite(saved, change)
    with pytest.raises(FileError, match=r"model\.npz: is damaged"):
        NextPage.load(saved)


def test_cut_and_corrupted_files_are_called_damaged(saved):
    whole = saved.read_bytes()
    middle = len(whole) // 2
    for damaged in (b"", whole[:middle], whole[:middle] + bytes(8) + whole[middle + 8 :], b"<html>"):
        saved.write_bytes(damaged)
        with pytest.raises(FileError, match="is damaged, or is not"):
            NextPage.load(saved)


def test_newer_and_foreign_models_are_named(saved, tmp_path):
    rewrite(saved, lambda header, arrays: header.update(version=99))
    with pytest.raises(FileError, match="newer Trodden"):
        NextPage.load(saved)
    save_model(tmp_path / "other.npz", "segments", {}, {})
    with pytest.raises(FileError, match="holds a segments model"):
        NextPage.load(tmp_path / "other.npz")


def test_one_kiosk_does_not_teach_the_model():
    people = [["/", "/shop", "/cart"]] * 1_000
    kiosk = Sessions.from_lists([*people, ["/", "/menu", "/shop", "/slides"] * 5_000])
    assert NextPage("markov").fit(kiosk).predict([["/"], ["/", "/shop"]], top=1) == [["/shop"], ["/cart"]]


def test_the_chain_is_kept_only_where_it_wins(monkeypatch):
    two_back = Sessions.from_lists([["/a", "/hub", "/x"], ["/b", "/hub", "/y"], ["/b", "/hub", "/y"]] * 300)
    assert NextPage().fit(two_back).method_ == "network"
    monkeypatch.setattr(
        RankingNetwork, "forecast", lambda self, *asked: Popularity(self.site, self.trail).forecast(*asked)
    )
    model = NextPage().fit(Sessions.from_lists([["/a", "/x"], ["/b", "/y"], ["/b", "/y"]] * 300))
    assert (model.method_, model.predict([["/a"]], top=1)) == ("markov", [["/x"]])
