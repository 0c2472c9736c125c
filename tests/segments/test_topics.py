import numpy as np
import polars as pl
import pytest

from trodden import Segments, Sessions

SLUGS = "for-beginners compared-closely at-night in-winter on-loan"


def blog(subjects=("kayak", "sourdough", "telescope"), visits=900, goes_on=0.2, loyal=True, seed=0):
    """Posts under dates that say nothing, and each visit's first subject; a tenth see only the home page."""
    rng = np.random.default_rng(seed)
    posts = [
        [f"/{2020 + n}/0{1 + (n + s) % 3}/{subject}-{slug}{s}" for n, slug in enumerate(SLUGS.split())]
        for s, subject in enumerate(subjects)
    ]
    firsts, lists = rng.integers(len(subjects), size=visits), []
    for first in firsts:
        lists.append([rng.choice(posts[first])])
        while rng.random() < goes_on:
            lists[-1].append(rng.choice(posts[first if loyal else rng.integers(len(subjects))]))
    return Sessions.from_lists(lists + [["/"]] * (visits // 10)), [subjects[first] for first in firsts]


@pytest.mark.parametrize("goes_on", [0, 0.2, 0.7])
@pytest.mark.parametrize("subjects", [("kayak", "sourdough", "telescope"), ("байдарка", "хлеб", "телескоп")])
def test_a_blogs_segments_are_its_subjects(subjects, goes_on):
    sessions, firsts = blog(subjects, goes_on=goes_on)
    names = Segments().fit(sessions).segment_names(sessions).to_list()
    assert names == [first.capitalize() for first in firsts] + ["Unplaced"] * 90


@pytest.mark.parametrize("seed", range(4))
def test_subjects_that_nobody_keeps_to_are_no_segments(seed):
    model = Segments().fit(blog(loyal=False, seed=seed)[0])
    assert model.n_clusters_ == 1
    assert "No distinct segments" in model.notes_[0]


@pytest.mark.parametrize("goes_on", [0.2, 0.7])
def test_a_new_post_is_placed_by_its_words(goes_on, tmp_path):
    Segments().fit(blog(goes_on=goes_on)[0]).save(tmp_path / "model.npz")
    later = Sessions.from_lists([["/2031/01/choosing-a-telescope"], ["/2020/01/nothing-known"]])
    assert Segments.load(tmp_path / "model.npz").segment_names(later).to_list() == ["Telescope", "Unplaced"]


def test_a_page_that_says_nothing_leans_to_its_folder_but_is_not_placed_alone(tmp_path):
    months = {"kayak": "/2020/01", "sourdough": "/2020/02", "telescope": "/2020/03"}
    posts = [f"{month}/{subject}-{letter * 4}" for subject, month in months.items() for letter in "abcd"]
    Segments().fit(Sessions.from_lists([[post] for post in posts] * 20)).save(tmp_path / "model.npz")
    model = Segments.load(tmp_path / "model.npz")
    later = Sessions.from_lists(
        [*([f"{month}/untitled"] for month in months.values()), ["/2020/01/x", "/2020/01/y", "/2031/telescope"]]
    )
    assert [model.names_[each] for each in model.predict(later)] == ["Kayak", "Sourdough", "Telescope", "Telescope"]
    assert model.segment_names(later).to_list() == ["Unplaced"] * 3 + ["Telescope"]


def test_a_number_of_topics_can_be_asked_for():
    model = Segments(2).fit(blog()[0])
    assert (model.n_clusters_, model.apart_.mean() < 0.5) == (2, True)


def test_a_few_people_make_no_topic():
    views = blog(goes_on=0)[0].views
    assert Segments().fit(Sessions(views.with_columns(visitor=pl.col("session") % 5))).n_clusters_ == 1


@pytest.mark.parametrize("telling", [True, False])
def test_what_people_did_counts_where_it_foretells_their_pages(telling):
    rng = np.random.default_rng(0)
    groups = rng.integers(2, size=1200)
    sessions = Sessions.from_lists([["/", *(f"/{g}/{n}" for n in rng.choice(8, 2, replace=False))] for g in groups])
    names = np.array(["search", "play"])[groups if telling else rng.permutation(groups)]
    events = pl.DataFrame({"session": range(1200), "type": "event", "name": names, "page": "/", "step": 1})
    short = sessions.views.filter(pl.int_range(pl.len()) % 3 < 2 + (pl.col("session") % 2))
    model = Segments(2).fit(Sessions(short, events))
    assert bool(len(model._placer.features.actions)) == telling
