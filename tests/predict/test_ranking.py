"""The default method's kernels beside their plain twins, and its gradient beside finite differences."""

from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trodden import Sessions
from trodden.predict.histories import EDGE, Site, latest_first
from trodden.predict.methods import network, relations
from trodden.predict.methods import votes as voting
from trodden.predict.methods.evidence import LEAVE, Precedents

PAGES = ["/", "/a", "/a/1", "/a/2", "/b/1", "/b/2", "/b/c/1", "/b/c/2", "/c", "/d"]
visits = st.lists(st.sampled_from(PAGES), min_size=1, max_size=12)


def split(trail):
    return [each[1:].tolist() for each in np.split(trail[:-1], np.flatnonzero(trail[:-1] == EDGE)[1:])]


def context(kind, pages, site):
    padded = [EDGE, EDGE, *pages]
    return [padded[-1:], padded[-2:], padded[-3:], site.folders[pages[-1]], (pages[0], pages[-1])][kind]


def plain_counts(known, history, site):
    columns = []
    for kind, lag, step, _, _ in voting.COUNTS:
        columns.append(Counter())
        for pages in known if lag < len(history) else []:
            for at in range(len(pages)):
                if context(kind, pages[: at + 1], site) == context(kind, history[: len(history) - lag], site):
                    columns[-1][pages[at + step] if 0 <= at + step < len(pages) else EDGE] += 1
    return [(column, column.total()) for column in columns]


def plain_alike_visits(known, history, rarity):
    votes, totals, backwards = defaultdict(Counter), Counter(), history[::-1]
    anchors = [page for ago, page in enumerate(backwards[: voting.ANCHORS - 1]) if backwards.index(page) == ago]
    for number, own in enumerate(anchors + history[:1] * (len(history) >= voting.ANCHORS)):
        pull = Counter({page: rarity[page] / (1 + 0.1 * backwards.index(page)) for page in history if page != own})
        perfect = 1 + sum(pull[page] / (1 + 0.2 * ago) for ago, page in enumerate(backwards[: voting.LOOK_BACK + 1]))
        places = [(pages, at) for pages in known for at, page in enumerate(pages) if page == own]
        for pages, at in places:
            plain = 1 / (len(places) + 5) / (len(places) + 1) ** 0.5
            before, after = pages[:at][::-1][: voting.LOOK_BACK], [*pages[at + 1 :], EDGE][: voting.LOOK_AHEAD]
            shared = sum(pull[page] / (1 + 0.2 * back) for back, page in enumerate(before, 1))
            shared += 1.5 * rarity[history[0]] * (at < voting.LOOK_BACK and pages[0] == history[0])
            weight, later = 30 * plain * (0.15 + shared / perfect) ** 3, [page for page in after if page != EDGE]
            unseen = [page for page in after if page not in history][:1]
            ballots = [(voting.BEFORE, before, plain), (voting.AFTER, later, plain)]
            if number:
                ballots += [(voting.AFTER_OTHERS, later, weight), (voting.UNSEEN_AFTER_OTHERS, unseen, weight)]
            else:
                ballots += [(voting.AFTER_LAST, later, weight), (voting.UNSEEN_AFTER_LAST, unseen, weight)]
                ballots += [(voting.NEXT_IF_ALIKE, after[:1], weight)]
            for column, chosen, amount in ballots:
                totals[column] += amount
                for page in chosen:
                    votes[column][page] += amount
    return [(votes[column], totals[column]) for column in range(len(voting.COUNTS), voting.COLUMNS)]


def evidence_for(lists, histories, known_sessions):
    site = Site(sorted(PAGES))
    trail = site.trail_of(Sessions.from_lists(lists))
    precedents = Precedents(site, trail)
    horizon = precedents.horizon(np.flatnonzero(trail == EDGE)[known_sessions])
    asked, places = site.ask(histories)
    return site, split(trail)[:known_sessions], split(asked), horizon, precedents.evidence(horizon, asked, places)


@given(st.lists(visits, min_size=2, max_size=12), st.lists(visits, min_size=1, max_size=3))
def test_votes_equal_their_plain_twin_and_ignore_later_sessions(lists, histories):
    site, known, asked, horizon, evidence = evidence_for(lists, histories, len(lists) // 2)
    for history, pages, inputs in zip(asked, evidence.pages, evidence.inputs, strict=True):
        assert set(pages) - {EDGE} == {page for each in known for page in each} - {history[-1]}
        columns = plain_counts(known, history, site) + plain_alike_visits(known, history, horizon.memory.rarity)
        outcomes = {**{page: place for place, page in enumerate(pages)}, EDGE: LEAVE}
        for column, (votes, total) in enumerate(columns):
            shares = np.array([votes[page] for page in outcomes]) / (total + voting.PRIOR[column])
            found = np.exp(inputs[column, list(outcomes.values())]) - voting.FLOOR[column]
            assert np.allclose(found, shares, rtol=1e-3, atol=1e-5), column


def test_the_shortlist_keeps_the_most_followed_pages():
    sessions = Sessions.from_lists([["/", f"/{n:02}"] for n in range(60) for _ in range(n)])
    site = Site(sessions.pages.to_list())
    trail = site.trail_of(sessions)
    precedents = Precedents(site, trail)
    pages = precedents.evidence(precedents.horizon(len(trail) - 1), *site.ask([["/"]])).pages[0]
    assert {site.pages[token - 1] for token in pages} == {f"/{n}" for n in range(20, 60)}


@given(visits)
def test_relations_equal_their_plain_twin(visit):
    site, _, (history,), _, evidence = evidence_for([PAGES], [visit], 1)
    last, earlier = history[-1], history[-2::-1]
    for page, found in zip(evidence.pages[0][:9], evidence.inputs[0, -relations.RELATIONS :].T, strict=False):
        here, there = (site.pages[token - 1].split("/")[1:] if token > 1 else [] for token in (last, page))
        shared = sum(here[:depth] == there[:depth] for depth in range(1, min(len(here), len(there)) + 1))
        seen = page in earlier
        afterwards = [then for first, then in pairwise(history) if first == last]
        before_last = [EDGE, *history][-2]
        expected = {
            relations.SEEN: seen,
            relations.LATELY: seen and (earlier.index(page) + 1) ** -0.5,
            relations.TIMES: seen and np.log(earlier.count(page)),
            relations.PREVIOUS: earlier[:1] == [page],
            relations.WAY_BACK: [EDGE, *history][history.index(last)] == page,
            relations.SHARED: shared,
            relations.UP: len(here) - shared,
            relations.DOWN: len(there) - shared,
            relations.SUCCESSOR: page == last + 1,
            relations.NEARBY: (1 + abs(page - last)) ** -0.5,
            relations.LENGTH: np.log(1 + len(history)),
            relations.RETURNED: last in earlier,
            relations.FOLLOWED: afterwards.count(page) / history.count(last),
            relations.FOLLOWED_LAST: afterwards[-1:] == [page],
            relations.FOLLOWED_PAIR: (before_last, last, page)
            in zip([EDGE, *history], history, history[1:], strict=False),
            relations.HABIT: sum(0.9**ago for ago, each in enumerate(earlier, 1) if each == page),
        }
        assert np.allclose(found, [expected[row] for row in range(relations.RELATIONS)])


def test_sessions_are_reversed_and_their_pages_are_not():
    assert latest_first(np.array([0, 1, 2, 0, 3, 0, 4, 5, 0])).tolist() == [0, 4, 5, 0, 3, 0, 1, 2, 0]


@pytest.mark.parametrize("name", ["inner", "bias", "outer"])
def test_gradients_equal_finite_differences(name):
    rng = np.random.default_rng(0)
    weights = {"inner": rng.normal(size=(3, 4)), "bias": rng.normal(size=3), "outer": rng.normal(size=3)}
    inputs, guess, truth = rng.normal(size=(6, 4, 5)), rng.normal(size=(6, 5)), rng.integers(5, size=6)
    direction = rng.normal(size=weights[name].shape)

    def loss(step):
        _, chances = network.forward({**weights, name: weights[name] + step * direction}, inputs, guess)
        return -np.log(chances[np.arange(6), truth]).mean()

    slope = (network.gradients(weights, inputs, guess, truth)[name] * direction).sum()
    assert slope == pytest.approx((loss(1e-6) - loss(-1e-6)) / 2e-6, rel=1e-4)
