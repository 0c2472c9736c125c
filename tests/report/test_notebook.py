import pytest

import trodden
from trodden import patterns
from trodden.directories import menus
from trodden.predict import evaluate, prefetch
from trodden.report.notebook import to_html
from trodden.simulate import PLANTED, simulate

MARKOV = {"method": "markov"}


@pytest.fixture(scope="module")
def sessions():
    return simulate(1500, pages=40).sessions


@pytest.mark.parametrize(
    ("make", "shown"),
    [
        (lambda sessions: sessions, "1,500"),
        (lambda sessions: sessions[:0], "Visits"),
        (lambda sessions: trodden.Segments().fit(sessions), "A map of the visits"),
        (lambda sessions: trodden.Segments(of="pages").fit(sessions), "Groups of pages"),
        (lambda sessions: trodden.NextPage(**MARKOV).fit(sessions), "Likely next"),
        (lambda sessions: evaluate(sessions, trodden.NextPage(**MARKOV)), "Popularity only"),
        (prefetch, "What to prefetch"),
        (menus, "One menu for everyone"),
        (lambda sessions: trodden.classify(sessions, goal=PLANTED.goal), PLANTED.leak),
        (lambda sessions: trodden.funnel(sessions, PLANTED.funnel), PLANTED.leak),
        (patterns.compare_periods, "Visits a day"),
    ],
)
def test_each_kind_of_object_is_drawn_without_scripts(make, shown, sessions):
    html = to_html(make(sessions))
    assert shown in html.partition("</style>")[2]
    assert "<script" not in html


def test_a_loaded_model_is_drawn_without_its_map(sessions, tmp_path):
    trodden.Segments().fit(sessions).save(tmp_path / "model.npz")
    html = to_html(trodden.Segments.load(tmp_path / "model.npz"))
    assert "A typical visit" in html
    assert "A map of the visits" not in html


def test_page_names_stay_text():
    assert "&lt;b&gt;" in trodden.Sessions.from_lists([["/<b>"]])._repr_html_()


def test_other_objects_are_left_to_the_notebook():
    assert to_html(object()) is None
