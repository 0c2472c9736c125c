import numpy as np
import pytest
from scipy.spatial.distance import cdist

from trodden import Segments, Sessions, dissimilarity
from trodden.segments import map as flat
from trodden.segments.names import Term, distinct_names


def test_figures_worked_out_by_eye():
    shop = [["/", "/shop/a", "/shop/b"]] * 6 + [["/shop/a", "/shop/b"]] * 2
    blog = [["/blog/x", "/blog/y"]] * 3 + [["/", "/blog/x", "/blog/y"]]
    bounces = [["/blog/x"]] * 5 + [["/blog/y", "/blog/y"]] + [["/"]] * 2
    model = Segments(2).fit(Sessions.from_lists(shop + blog + bounces))
    first = model.describe().row(1, named=True)
    assert (first["name"], first["visits"], first["share"], first["views"]) == ("Shop", 8, 8 / 20, 3)
    assert (first["entries"], first["exits"], first["typical"]) == (["/", "/shop/a"], ["/shop/b"], shop[0])
    assert model.telling_pages().filter(page="/").rows() == [(1, "/", 6 / 8, (6 / 8) / (1 / 10))]
    assert model.describe()["visits"].to_list() == [10, 8]
    assert model.one_page_visits().rows() == [("/", 2, 2, 2 / 20, "/")]
    assert model.apart_.tolist() == [False] * 18 + [True] * 2


def test_a_typical_visit_is_real_central_and_of_usual_length(simulation):
    sessions = simulation.sessions
    model = Segments(4).fit(sessions)
    for row in model.describe().iter_rows(named=True):
        typical, members = sessions[row["typical_session"]], sessions[(model.labels_ == row["segment"]) & ~model.apart_]
        assert typical.to_lists() == [row["typical"]]
        assert abs(len(row["typical"]) - row["views"]) <= 1
        assert dissimilarity(typical, members).mean() < np.quantile(dissimilarity(members).mean(1), 0.2)


def test_one_page_visits_go_below_a_folder_that_all_share():
    model = Segments().fit(Sessions.from_lists([["/en/blog/a"], ["/en/blog/b"], ["/en/shop/c"], ["/", "/en"]]))
    assert model.one_page_visits().select("section", "visits").rows() == [("/en/blog", 2), ("/en/shop", 1)]


@pytest.mark.parametrize(
    ("paths", "name"),
    [
        (["/"], "Home page"),
        (["/en/docs/getting_started.html"], "Docs: Getting started"),
        (["/shuttle/missions/sts-71"], "Missions: STS-71"),
        (["/history/mercury", "/history/gemini"], "History: Mercury and Gemini"),
        (["/shop", "/"], "Shop and the home page"),
        (["/apollo/apollo-1", "/apollo/apollo.html"], "Apollo 1"),
        (
            ["/2015/11/04/setting-up-a-standalone-cluster-on-ubuntu", "/about"],
            "Setting up a standalone cluster… and more",
        ),
        (["/index.php?title=Main_Street"], "Main Street"),
        (["/orders/:id"], "Orders"),
        (["/product/1042"], "Product 1042"),
        (["/17"], "/17"),
        (["/docs/.html"], "Docs: .HTML"),
        (["docs.example.com"], "docs.example.com"),
    ],
)
def test_paths_in_words(paths, name):
    assert distinct_names([[*map(Term, paths)]]) == [name]


def test_names_never_repeat():
    assert distinct_names([[Term("/a/docs.html")], [Term("/a/docs.php")], [], []]) == [
        "/a/docs.html",
        "/a/docs.php",
        "Mixed",
        "Mixed (2)",
    ]


def test_neighbours_on_the_map_share_a_segment(simulation):
    points = Segments(4).fit(simulation.sessions).map(500)
    places, labels = points.select("x", "y").to_numpy(), points["segment"].to_numpy()
    assert (points.height, places.min(), places.max()) == (500, 0, 1)
    assert (labels[cdist(places, places).argsort(1)[:, 1:11]] == labels[:, None]).mean() > 0.85


@pytest.mark.parametrize(
    "lists", [[["/"]], [["/a", "/b"]] * 5, [["/a", "/b"], ["/c", "/d"], ["/e", "/f"], ["/g", "/h"]]]
)
def test_a_map_of_next_to_nothing(lists):
    assert np.isfinite(Segments().fit(Sessions.from_lists(lists)).map().select("x", "y").to_numpy()).all()


def test_the_maps_forces_match_their_plain_twin():
    rng = np.random.default_rng(0)
    points, near, pulls = (
        rng.random((2, 7), np.float32),
        (np.arange(7)[:, None] + [1, 3]) % 7,
        rng.random((7, 2), np.float32),
    )
    pull, push, crowding = np.zeros_like(points), np.zeros_like(points), np.zeros(7, np.float32)
    flat._forces(points, near, pulls, pull, push, crowding)
    gaps, affinity = points[:, :, None] - points[:, None, :], np.zeros((7, 7))
    closeness = 1 / (1 + (gaps**2).sum(0))
    np.put_along_axis(affinity, near, pulls, 1)
    np.testing.assert_allclose(crowding, closeness.sum(1), atol=1e-5)
    np.testing.assert_allclose(push, (closeness**2 * gaps).sum(2), atol=1e-5)
    np.testing.assert_allclose(pull, -((affinity + affinity.T) * closeness * gaps).sum(2), atol=1e-5)
