import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from trodden.errors import TooLittleDataError, TroddenError
from trodden.predict.classes import classify
from trodden.predict.classes.examples import goal_examples
from trodden.predict.classes.quality import quality_by_class
from trodden.sessions import Sessions
from trodden.simulate import KINDS, PLANTED, simulate

TOY = Sessions.from_lists([["/shop/a", "/shop/b"], ["/shop/c"]] * 20)
TOY_LABELS = ["buyer", "reader"] * 20


@pytest.fixture(scope="module")
def shop():
    return simulate()


def goal_by_length_alone(seed=0, count=6000):
    """Random pages. Only long visits reach the goal, and they go on after it."""
    rng = np.random.default_rng(seed)
    lists = [[f"/{page}" for page in rng.integers(40, size=size)] for size in rng.geometric(0.25, count)]
    return Sessions.from_lists(
        [*pages, "/goal", "/after"] if len(pages) > 5 and rng.random() < 0.3 else pages for pages in lists
    )


def test_the_planted_page_is_the_first_that_is_not_simply_on_the_way(shop):
    found = classify(shop.sessions, goal=PLANTED.goal)
    assert set(found.pages.filter("nearly_always")["page"]) == set(PLANTED.funnel[:-1])
    assert found.pages.filter(~pl.col("nearly_always"))["page"][0] == PLANTED.leads_to_goal
    assert found.sequences["pages"][0].to_list() == list(PLANTED.funnel[:-1])
    assert found.quality["auc"][0] > 0.95
    assert found.goal_rate == shop.sessions.others.filter(type="post")["session"].n_unique() / 5000


def test_both_classes_have_the_same_lengths_and_nothing_from_the_goal_on():
    examples = goal_examples(goal_by_length_alone(), {"goal": "/goal"}, 20_000, np.random.default_rng(0))
    reached = examples.labels == "goal"
    ours, theirs = (np.bincount(examples.sessions.lengths[side]) for side in (reached, ~reached))
    assert list(ours * ((~reached).sum() // reached.sum())) == list(theirs)
    assert not {"/goal", "/after"} & set(examples.sessions.pages)


@pytest.mark.parametrize("measure", ["cosine", "euclidean"])
def test_length_does_not_give_the_goal_away(measure):
    trials = [classify(goal_by_length_alone(seed), goal="/goal", measure=measure) for seed in range(1, 6)]
    assert np.mean([found.quality["auc"][0] for found in trials]) == pytest.approx(0.5, abs=0.025)
    assert all("do not tell" in found.verdict for found in trials)
    assert all(found.pages.is_empty() and found.sequences.is_empty() for found in trials)


def test_labels_are_learnt_and_given_to_the_other_sessions(shop):
    truth = np.array(KINDS)[shop.kinds]
    found = classify(shop.sessions, [*truth[:200].tolist(), *[None] * 4800])
    assert found.accuracy > 0.9 > 0.5 > found.base_rate
    assert (found.predict(shop.sessions)["label"].to_numpy() == truth).mean() > 0.9
    assert found.pages.filter(label="shoppers")["page"][0].startswith("/shop")


def test_pages_of_one_folder_can_tell_labels_apart():
    assert classify(TOY, TOY_LABELS).accuracy == 1


def test_a_visitors_own_sessions_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    views = Sessions.from_lists([[f"/{visitor}"] for visitor in range(100) for _ in range(10)]).views
    labels = pl.DataFrame({"visitor": range(100), "label": rng.choice(["x", "y"], 100)})
    assert (
        classify(Sessions(views.with_columns(visitor=pl.col("session") // 10)), labels, n_neighbors=3).accuracy < 0.65
    )


def test_a_sample_is_stated_and_repeatable(shop):
    one, other = (classify(shop.sessions, shop.kinds, sample_size=300) for _ in range(2))
    assert one.quality["visits"].sum() == 300
    assert "sample of 300" in one.notes[-1]
    assert one.summary() == other.summary()


def test_auc_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=200)
    score = (0.3 * labels + 0.7 * rng.random(200)).round(1)
    quality = quality_by_class(np.array([0, 1]), labels, np.column_stack([1 - score, score]))
    assert quality.filter(label=1)["auc"][0] == pytest.approx(roc_auc_score(labels, score))


@pytest.mark.parametrize(
    "text",
    [
        "session,label\n" + "".join(f"{number},{label}\n" for number, label in enumerate(TOY_LABELS)),
        "Session ID;Class\n0.0; BUYER. \n;\n"
        + "".join(f"{number};{label}\n" for number, label in enumerate(TOY_LABELS)),
        "visitor\tverdict\n" + "".join(f"{number}\t{label}\n" for number, label in enumerate(TOY_LABELS)),
        "session,page,label\n"
        + "".join(f"b{n},/shop/a,buyer\nb{n},/shop/b,\nr{n},/shop/c,reader\n" for n in range(20)),
        "session,page,label\n" + "".join(f"{number},/entry,{label}\n" for number, label in enumerate(TOY_LABELS)),
    ],
    ids=["plain", "as typed", "by visitor", "with its own views", "with a page for reference"],
)
def test_tables_of_labels(text, tmp_path):
    (path := tmp_path / "labels.csv").write_text(text)
    assert classify(TOY, path).predict(TOY)["label"].to_list() == TOY_LABELS


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either a goal"),
        ({"goal": "/x", "labels": TOY_LABELS}, "either a goal"),
        ({"labels": ["x"]}, "each of the 40"),
        ({"labels": ["x"] * 40}, "two different labels"),
        ({"labels": pl.DataFrame({"row": [1], "label": ["x"]})}, "Its columns are: row, label"),
        ({"labels": pl.DataFrame({"session": [40], "label": ["x"]})}, "session '40'"),
        ({"labels": pl.DataFrame({"session": [1, 1], "label": ["x", "y"]})}, "session 1 as x and y"),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(TroddenError, match=message):
        classify(TOY, **options)


@pytest.mark.parametrize("first", [0, 1])
def test_an_event_tables_own_ids_are_not_taken_for_session_numbers(run, first):
    TOY.views.select(pl.col("session") + first, "page").write_csv("events.csv")
    pl.DataFrame({"session": range(first, first + 20), "label": TOY_LABELS[:20]}).write_csv("labels.csv")
    done = run("classify", "events.csv", "--labels", "labels.csv")
    assert done.returncode == 2
    assert "own session ids" in done.stderr


def test_the_first_of_several_goals_counts():
    lists = [["/offer", "/b", "/a"], ["/offer", "/a", "/b"], ["/offer", "/b"]] * 10 + [["/blog", "/about"]] * 60
    found = classify(Sessions.from_lists(lists), goal=["sale=/a", "/b", "/never"])
    assert (found.goal, found.goal_rate) == ("sale or /b or /never", 1 / 3)
    assert found.associations.select("pages", "count").rows() == [(["/offer"], 30)]


def test_a_named_event_in_the_settings_is_a_goal_but_gives_way_to_labels(run):
    visits = [[("page_view", "/offer"), ("purchase", "/offer"), ("page_view", "/after")], [("page_view", "/blog")]] * 30
    rows = [
        f"2026-03-02T10:0{step}:00Z,u{user},{event},{page}\n"
        for user, visit in enumerate(visits)
        for step, (event, page) in enumerate(visit)
    ]
    Path("events.csv").write_text("time,user_id,event,url\n" + "".join(rows))
    Path("trodden.toml").write_text('[goals]\nblog = "/blog"\nsale = "purchase"\n')
    found = json.loads(run("classify", "events.csv", "--goal", "sale", "--json").stdout)
    assert (found["goal"], found["goal_rate"]) == ("sale", 0.5)
    assert [row["page"] for row in found["pages"]] == ["/offer"]
    Path("labels.csv").write_text("session,page,label\n" + "".join(f"{n},/{n % 2},{n % 2}\n" * 2 for n in range(40)))
    assert json.loads(run("classify", "events.csv", "--labels", "labels.csv", "--json").stdout)["goal"] is None


def test_a_goal_that_visits_only_land_on_cannot_be_learnt():
    with pytest.raises(TooLittleDataError, match="20 visits reach /shop/c, 0 of them after another page"):
        classify(TOY, goal="/shop/c")


def test_the_command_with_a_goal(run, shop):
    shop.write_log("access.log")
    done = run("classify", "access.log", "--goal", PLANTED.goal, "-o", "found.csv")
    for words in ("base rate", PLANTED.leads_to_goal, "associations, not causes"):
        assert words in done.stdout
    assert PLANTED.leads_to_goal in pl.read_csv("found.csv")["pages"]


def test_the_command_with_labels_added_to_saved_sessions(run):
    simulate(600).write_log("access.log")
    run("sessions", "access.log", "-o", "views.csv")
    shops = pl.col("page").str.starts_with("/shop").any()
    labels = pl.read_csv("views.csv").group_by("session").agg(label=shops).sort("session")
    labels.head(300).write_csv("labels.csv")
    summary = json.loads(
        run("classify", "access.log", "--labels", "labels.csv", "--predictions", "all.csv", "--json").stdout
    )
    assert summary["accuracy"] > 0.85 > summary["base_rate"]
    assert (pl.read_csv("all.csv")["label"] == labels["label"]).mean() > 0.85
