"""Figures on trees small enough to work out by eye, and the kernels against plain twins."""

import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from scipy.stats import entropy

from trodden import Sessions
from trodden.directories import cliques, factors, read_directory
from trodden.directories.category_value import worth
from trodden.directories.evaluation import Trial
from trodden.directories.placement import Placement
from trodden.directories.search_costs import search
from trodden.directories.tree import Tree

# Three branches; /a has three pages and /b has two. In the whole tree a page of /a costs 1*3 + 2*3 = 9,
# a page of /b costs 1*3 + 2*2 = 7, and /c costs 3.
EARLIER = [["/a/1", "/a/2"], ["/a/1"], ["/a/1", "/a/3"], ["/b/1", "/b/2"], ["/b/1"], ["/c"]]
LATER = [["/a/1"], ["/a/2", "/b/1"], ["/c"], ["/b/2"]]


def themes_of(lists, directory=None):
    return Placement.of(Sessions.from_lists(lists), directory).themes(seed=0)


def marks(tree, *directories):
    return csr_array(np.array([tree.paths.is_in(kept).to_numpy() for kept in directories]))


def paths(tree, row):
    return set(tree.paths.gather(row.indices))


@pytest.fixture
def trial():
    return Trial(themes_of(EARLIER + LATER), 6, 10)


def test_a_small_trees_figures(trial):
    directory = marks(trial.tree, ["/a", "/a/1", "/b", "/b/1"])
    score = trial.score(directory, np.zeros((5, 1), int))
    # /a/1 and /b/1 are found for 1*2 + 2*1 = 4. Misses waste 4 on /a/2 and /b/2, and 2 on /c.
    sessions = [1 - 4 / 9, (-4 / 9 + (1 - 4 / 7)) / 2, -2 / 3, -4 / 7]
    assert score.gains == pytest.approx(sessions)
    assert score.figures() == pytest.approx(
        {
            "coverage": 1.5 / 4,
            "shrinkage": 1 - 4 / 8,
            "size": 4,
            "path_length": 2,
            "user_gain": (5 / 9 + 0.5 * 3 / 7) / 1.5,
            "net_gain": np.mean(sessions),
        }
    )


def test_popular_is_the_most_sought_of_the_earlier_sessions(trial):
    ranked = trial.earlier.most_sought
    assert trial.tree.paths.gather(ranked[:5]).to_list() == ["/a", "/a/1", "/b", "/b/1", "/c"]
    assert trial.of_size(5, ranked).coverage == pytest.approx(2.5 / 4)
    assert trial.reaching(0.6, ranked).size == 5


def test_the_whole_tree_gains_nothing(trial):
    score = trial.of_size(8, trial.earlier.most_sought)
    assert (score.coverage, score.shrinkage, score.net_gain) == pytest.approx((1, 0, 0))


def test_a_hidden_leaf_takes_the_ancestors_that_only_it_implies():
    themes = themes_of([["/a/x/1", "/a/y", "/a", "/b/1"]])
    cases = themes.cases
    rest = {
        themes.tree.paths[int(leaf)]: paths(themes.tree, cases.rest[[row]]) for row, leaf in enumerate(cases.hidden)
    }
    assert rest == {
        "/a/x/1": {"/a", "/a/y", "/b", "/b/1"},
        "/a/y": {"/a", "/a/x", "/a/x/1", "/b", "/b/1"},
        "/b/1": {"/a", "/a/x", "/a/x/1", "/a/y"},
    }


def test_a_site_in_two_categories_does_not_give_itself_away():
    listings = pl.DataFrame({"url": ["one.example", "one.example", "two.example"], "category": ["A", "B", "C"]})
    themes = themes_of([["one.example/", "two.example/"]], read_directory(listings))
    row = themes.cases.hidden.tolist().index(themes.tree.paths.to_list().index("A"))
    assert paths(themes.tree, themes.cases.rest[[row]]) == {"C"}


def plain_search(parents, kept, hidden):
    def above(node):
        return [] if node == 0 else above(parents[node]) + [parents[node]] * (parents[node] in kept | {0})

    choices = [sum(above(other)[-1] == step for other in kept) for step in above(hidden)]
    return [hidden in kept, len(choices), sum(j * b for j, b in enumerate(choices, 1)), len(kept)]


@pytest.mark.parametrize("seed", range(5))
def test_search_agrees_with_its_plain_twin(seed):
    random = np.random.default_rng(seed)
    parents = np.array([0, *(random.integers(node) for node in range(1, 30))], np.int32)
    kept = (random.random((5, 30)) < 0.25) & (np.arange(30) > 0)
    chosen, hidden = random.integers(5, size=(60, 3)), random.integers(1, 30, size=60)
    found = search(Tree(pl.Series(map(str, range(30))), parents), csr_array(kept), chosen, hidden)
    merged = [set(np.flatnonzero(kept[row].any(axis=0))) for row in chosen]
    assert np.transpose(found).tolist() == [plain_search(parents, *case) for case in zip(merged, hidden, strict=True)]


def test_plsa_and_folding_in_agree_with_their_plain_twin():
    dense = (np.random.default_rng(0).random((40, 12)) < 0.3) | np.eye(12, dtype=bool)[np.arange(40) % 12]
    sets = csr_array(dense.astype(np.float32))

    def expected_counts(profiles, mixes):
        joint = mixes[:, None, :] * profiles[None, :, :]
        return dense[:, :, None] * joint / joint.sum(axis=2, keepdims=True)

    mixes = factors.shares(np.eye(3)[factors.kmeans(sets, 3, 0)] + 0.2 / 3)
    profiles = factors.shares(dense.T @ mixes, axis=0)
    for _ in range(factors.FIT_ROUNDS):
        counts = expected_counts(profiles, mixes)
        profiles, mixes = factors.shares(counts.sum(axis=0), axis=0), factors.shares(counts.sum(axis=1))
    fitted = factors.plsa(sets, 3, seed=0)
    np.testing.assert_allclose(fitted[0], profiles, atol=1e-4)
    np.testing.assert_allclose(fitted[1], mixes, atol=1e-4)

    prior = np.array([0.5, 0.3, 0.2], np.float32)
    mixes = np.tile(prior, (40, 1))
    for _ in range(factors.FOLD_IN_ROUNDS):
        mixes = factors.shares(expected_counts(profiles, mixes).sum(axis=1) + prior)
    np.testing.assert_allclose(factors.fold_in(sets, profiles, prior), mixes, atol=1e-4)


@pytest.mark.parametrize(
    ("threshold", "expected"),
    [(0.25, [["/a", "/b", "/c"]]), (0.3, [["/a", "/b"], ["/b", "/c"]]), (0.6, [["/a", "/b"], ["/c"]])],
)
def test_an_edge_is_weighed_against_its_busier_end(threshold, expected):
    # /a is in 12 sessions, /b in 9 and /c in 3: the edges weigh 9/12, 3/9 and 3/12.
    themes = themes_of([["/a"], ["/a", "/b"], ["/a", "/b"], ["/a", "/b", "/c"]] * 3)
    found, stopped = cliques.maximal_cliques(themes.sets, threshold)
    assert sorted(sorted(paths(themes.tree, found[[row]])) for row in range(found.shape[0])) == expected
    assert not stopped


@pytest.mark.parametrize("density", [0, 0.2, 0.5, 0.8, 1])
def test_cliques_are_those_that_networkx_finds(density):
    edges = np.triu(np.random.default_rng(0).random((25, 25)) < density, 1)
    found = cliques.bron_kerbosch(edges | edges.T | np.eye(25, dtype=bool))
    assert sorted(map(sorted, found)) == sorted(map(sorted, nx.find_cliques(nx.from_numpy_array(edges))))


def test_clique_search_stops_at_its_bound():
    # Pages are joined unless they are in the same group of three, which makes 3**20 maximal cliques.
    picks = np.random.default_rng(0).integers(3, size=(300, 20))
    themes = themes_of([[f"/{group}-{pick}" for group, pick in enumerate(row)] for row in picks])
    found, stopped = cliques.maximal_cliques(themes.sets, 0.05)
    assert (found.shape[0], stopped) == (cliques.MAX_CLIQUES, True)


def test_ocia_scores_leaves_against_their_closest_kept_ancestor():
    themes = themes_of([["/a/x/1"], ["/a/x/1"], ["/a/2"], ["/b/1"]])
    weights = themes.sets.sum(axis=0).astype(float) / 4
    scores = cliques.ocia(themes, weights, (themes.tree.paths == "/a").to_numpy())

    def uncertainty(leaf):
        apart = entropy([leaf, 4 - leaf]) + entropy([3, 1])
        return 2 * (apart - entropy([leaf, 3 - leaf, 1])) / apart

    kept = {path: score for path, score in zip(themes.tree.paths, scores, strict=True) if score}
    assert kept == pytest.approx({"/a": cliques.IN_CLIQUE, "/a/x/1": uncertainty(2), "/a/2": uncertainty(1)}, abs=1e-5)


def test_a_rare_category_is_worth_more_under_a_quiet_heading():
    chances = {"busy/main": 0.9, "busy/rare": 0.01, "quiet/main": 0.08, "quiet/rare": 0.01, "quiet/never": 0}
    tree = Tree.of_categories(pl.Series(list(chances)))
    column = np.array([[chances.get(path, 0)] for path in tree.paths], np.float32)
    scores = dict(zip(tree.paths, worth(tree, column)[:, 0], strict=True))
    assert (
        scores["quiet"]
        >= scores["quiet/main"]
        > scores["quiet/rare"]
        > scores["busy/rare"]
        > scores["quiet/never"]
        == 0
    )
