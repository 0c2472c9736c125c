"""A report, and each count behind it, is the same whether the visits are in one bucket or in several."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import trodden
from tests.buckets import Split
from trodden import Sessions, patterns
from trodden.patterns import bots
from trodden.predict.periods import latest
from trodden.report import write_report
from trodden.report.sections import explorer
from trodden.segments import find_segments, finding, segmented
from trodden.sessions import spread
from trodden.simulate import PLANTED, simulate

GOALS = [PLANTED.goal, "paid=purchase"]


@pytest.fixture(scope="module")
def sessions(tmp_path_factory):
    """A shop's log, with titles, a column of its own, and events of which only one person's have a value."""
    read = trodden.read(simulate(2500, pages=60).write_log(tmp_path_factory.mktemp("log") / "access.log"))
    title = pl.when(pl.col("page").cat.len_chars() % 3 > 0).then(pl.col("page").cast(pl.String).str.head(9))
    views = read.views.with_columns(title=title, plan=pl.col("visitor") % 4)
    events = views.gather_every(23).with_columns(type=pl.lit("event"), name=pl.lit("purchase"))
    events = events.with_columns(value=pl.when(pl.col("visitor") == pl.col("visitor").first()).then(2.5))
    others = pl.concat([read.others, Sessions(views, events).others], how="diagonal")
    return read.replace(views=views, others=others)


def assert_same(ours, theirs):
    if isinstance(ours, pl.DataFrame):
        assert_frame_equal(ours, theirs, rel_tol=1e-9, abs_tol=1e-12)
    elif isinstance(ours, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert np.array_equal(ours, theirs)


def assert_same_reports(sessions, folder, **options):
    one = write_report(sessions, folder / "one", **options)
    several = write_report(split := Split(sessions), folder / "several", **options)
    assert not one.failed
    assert not several.failed
    assert one.tables.keys() == several.tables.keys()
    for name, table in one.tables.items():
        assert_same(table, several.tables[name])
    pages = [(folder / name / "report.html").read_text("utf-8").split("><") for name in ("one", "several")]
    assert pages[0] == pages[1]
    assert one.summary() == several.summary()
    assert split.passes < 30
    return several


@pytest.mark.parametrize("dated", [False, True])
def test_a_report(sessions, tmp_path, dated):
    since = str(sessions.local_starts.max().date() - timedelta(days=9))
    report = assert_same_reports(sessions, tmp_path, **{"since": since, "goal": GOALS} if dated else {})
    assert {"changes", "funnel", "broken", "segments", "menus", "prefetch"} <= report.tables.keys()


def test_a_report_on_visits_without_times_or_on_none(sessions, tmp_path):
    assert_same_reports(Sessions.from_lists(sessions[:300].to_lists()), tmp_path)
    assert_same_reports(sessions[:0], tmp_path)


def test_segments_from_a_sample_are_counted_over_all_visits(sessions, tmp_path, monkeypatch):
    monkeypatch.setattr(finding, "MOST_FITTED", 1500)
    monkeypatch.setattr(finding, "SAMPLE", 1500)
    sessions = sessions.replace(views=sessions.views.drop("title"))
    tables = assert_same_reports(sessions, tmp_path, goal=PLANTED.goal).tables
    labels, described = tables["session_segments"], tables["segments"]
    assert labels["session"].to_list() == list(range(len(sessions)))
    assert dict(described["segment", "visits"].rows()) == dict(
        labels.filter(~pl.col("one_page"))["segment"].value_counts().rows()
    )
    assert described["typical"].to_list() == sessions[described["typical_session"]].to_lists()
    model = find_segments(Split(sessions))
    assert model.one_page_visits()["visits"].sum() == labels["one_page"].sum()
    assert_same(model.members(), model.members(sessions))
    assert_same(segmented(Split(sessions), model).whole().views, segmented(sessions, model).views)


QUESTIONS = {
    "totals": lambda each, where: patterns.totals(each, goal=GOALS, where=where),
    **{
        f"stats by {by}": lambda each, where, by=by: patterns.stats(each, by, goal=GOALS, where=where)
        for by in ("page", "title", "event", "weekday,hour", "plan,folder", "event,day", "views", "tree", "stay")
    },
    "labels": lambda each, where: patterns.stats(each, np.arange(len(each)) % 3, where=where),
    "ranking": lambda each, where: patterns.ranking(each, "folder", goal=GOALS, where=where),
    "traffic": lambda each, where: patterns.traffic(each, "week", goal=GOALS, where=where),
    "neighbours": lambda each, where: patterns.flows(each, "/shop/*", where=where),
    "steps": lambda each, where: patterns.step_flow(each, 30, 3, "title", start="/shop/*", where=where),
    "funnel": lambda each, where: patterns.funnel(each, goal=PLANTED.goal, by="campaign,plan", where=where),
    "people's funnel": lambda each, where: patterns.funnel(
        each, ["/", "[/cart]", "purchase"], within="7d", where=where
    ),
    "retention": lambda each, where: patterns.retention(each, "day", by="campaign", where=where),
    "groups": lambda each, where: patterns.changes(each, first="entry=/", goal=GOALS, where=where),
    "hours": lambda each, where: patterns.changes(each, compare="36h", where=where),
    "faults": lambda each, where: patterns.faults(each, where=where),
    "slow pages": lambda each, where: patterns.faults(each, slow=True, where=where),
}


@pytest.mark.parametrize("name", QUESTIONS)
def test_each_count_under_a_filter_or_a_mask(sessions, name):
    for where in (["device!=phone", "page=/shop/*"], np.arange(len(sessions)) % 5 > 0):
        assert_same(QUESTIONS[name](Split(sessions), where), QUESTIONS[name](sessions, where))


def test_a_page_is_a_folder_though_what_lies_under_it_is_in_another_bucket():
    sessions = Sessions.from_lists([["/docs", "/a"], ["/docs/start", "/a"], ["/a", "/docs"]] * 12)
    for ask in (
        lambda each: patterns.stats(each, "folder"),
        lambda each: patterns.totals(each, where="folder=/docs"),
        lambda each: patterns.step_flow(each, by="folder"),
        lambda each: patterns.changes(each, first="entry=/a"),
        lambda each: len(each.filter("folder=/docs")),
    ):
        assert_same(ask(Split(sessions)), ask(sessions))


def test_a_huge_log_has_steps_only_among_its_busiest_pages(sessions, tmp_path, monkeypatch):
    monkeypatch.setattr(explorer, "_MOST_VIEWS_FOR_ALL_STEPS", 100)
    monkeypatch.setattr(explorer, "_PAGES_OF_HUGE_LOGS", 5)
    report = write_report(Split(sessions := sessions[:200]), tmp_path)
    named = [*report.tables["pages"]["page"].head(5), patterns.ENTERED, patterns.LEFT]
    pooled = pl.col("from", "to").replace_strict(named, named, default=patterns.ELSEWHERE)
    expected = patterns.transitions(sessions).group_by(pooled).agg(pl.sum("count"))
    assert_frame_equal(report.tables["transitions"], expected, check_row_order=False)
    assert "among the 5 busiest pages" in report.html()


def test_hints_and_readers(sessions, tmp_path):
    goals = ["/chekout", "POST /nowhere", "/"]
    assert patterns.unreached(Split(sessions), goals) == patterns.unreached(sessions, goals) != []
    (sitemap := tmp_path / "sitemap.xml").write_text(
        f"<urlset>{''.join(f'<url><loc>https://example.com{page}</loc></url>' for page in sessions.pages)}</urlset>"
    )
    found = bots.unfetched_urls(Split(sessions), sitemap, "bot=nobody")
    assert_same(found, bots.unfetched_urls(sessions, sitemap, "bot=nobody"))
    assert found["people"].min() > 0


def test_the_latest_visits_when_one_visitor_outweighs_the_rest(sessions):
    visitor = pl.when(pl.col("session") % 3 == 0).then(0).otherwise("visitor")
    kiosk = sessions.replace(views=sessions.views.with_columns(visitor=visitor))
    for window, most in ((None, 10**6), (None, 900), ("3d", 900), (40, 900), (None, 1)):
        assert_same(latest(Split(kiosk), window, most).views, latest(kiosk, window, most).views)
    cap = int(10 * kiosk.views["visitor"].unique_counts().quantile(0.9, "lower"))
    kept, everything = (each.views.filter(visitor=0).drop("session") for each in (latest(kiosk), kiosk))
    assert_same(kept, everything.tail(cap))


def test_a_median_that_is_not_exact_says_so(sessions, tmp_path, monkeypatch):
    monkeypatch.setattr(spread, "MOST_VALUES", 500)
    rounded, exact = (patterns.stats(each) for each in (Split(sessions), sessions))
    assert "median_error" not in exact
    assert_frame_equal(rounded.drop("median_error"), exact, rel_tol=rounded["median_error"][0])
    assert "each median is within 6.2% of the exact one" in write_report(Split(sessions), tmp_path).html()
