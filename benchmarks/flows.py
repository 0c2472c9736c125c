"""Breakdowns, paths, funnels, retention and changes, beside pandas and, if it is installed, retentioneering."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.harness import Row, call, made, trodden
from trodden import Sessions, patterns
from trodden.simulate import PLANTED, simulate

FUNNEL = [*PLANTED.funnel[:-1], "/checkout/thanks"]
BUSY = ["/", "/shop", "/cart"]
GOAL = PLANTED.funnel[-1]
CALLS = {
    "totals": patterns.totals,
    "stats by page": patterns.stats,
    "stats by source": partial(patterns.stats, by="source"),
    "stats by source and week, filtered, with a goal": partial(
        patterns.stats, by="source,week", goal=GOAL, where="device=phone"
    ),
    "traffic": patterns.traffic,
    "url_tree": patterns.url_tree,
    "faults": patterns.faults,
    "slow_pages": patterns.slow_pages,
    "transitions": patterns.transitions,
    "neighbours": partial(patterns.neighbours, page="/"),
    "step_flow": patterns.step_flow,
    "step matrix": patterns.paths,
    "step matrix around a page": partial(patterns.paths, around=FUNNEL[0], before=5),
    "step matrix of two groups": partial(patterns.paths, first="device=phone"),
    "funnel": partial(patterns.funnel, steps=FUNNEL),
    "funnel of busy pages": partial(patterns.funnel, steps=BUSY),
    "funnel across visits, by device": partial(patterns.funnel, steps=FUNNEL, within="7d", by="device"),
    "funnel, unaided": patterns.funnel,
    "retention": patterns.retention,
    "missing_links": patterns.missing_links,
    "changes between periods": patterns.changes,
    "changes between groups": partial(patterns.changes, first="device=phone", goal=GOAL),
}
COMMANDS = ("stats", "faults", "flows", "paths", "missing-links", "funnel", "retention", "changes")
Peers = dict[str, Callable[[], object]]


def run() -> Iterator[Row]:
    log = made("flows-100000.log", lambda path: simulate(100_000, 1_000).write_log(path))
    for command in COMMANDS:
        yield Row(f"trodden {command}", "log of 100,000 visits", trodden(command, log))
    yield from in_memory(1_000_000, 1_000)
    yield from in_memory(1_000_000, 50_000)


def in_memory(visits: int, pages: int) -> Iterator[Row]:
    """Each answer as the first that is asked of some sessions, and again. Neither side's loading is timed."""
    size, sessions = f"{visits:,} visits, {pages:,} pages", _with_dimensions(simulate(visits, pages).sessions)
    peers = {"pandas": _pandas(sessions)}
    if find_spec("retentioneering") and pages <= 1_000:  # its transition table is pages by pages
        peers["retentioneering"] = _retentioneering(sessions)
    for job, work in CALLS.items():
        theirs = [(call(jobs[job], runs=2), name) for name, jobs in peers.items() if job in jobs]
        peer_cost, peer = min(theirs, default=(None, ""))
        first = min(call(partial(work, sessions.replace()), runs=1) for _ in range(3))
        yield Row(f"{job}, first call", size, first, peer, peer_cost)
        yield Row(job, size, call(partial(work, sessions)), peer, peer_cost)


def _with_dimensions(sessions: Sessions) -> Sessions:
    """Fill the dimensions that a log gives and the simulator does not, so that `changes` has its usual work."""
    random, visitor = np.random.default_rng(0), sessions.table["visitor"].to_numpy()
    for name, values in {"channel": 7, "medium": 5, "country": 150, "browser": 12, "os": 6}.items():
        if sessions.views[name].is_null().all():
            sessions = sessions.with_dimension(name, (random.zipf(1.5, visitor.max() + 1) % values)[visitor])
    return sessions


def _pandas(sessions: Sessions) -> Peers:
    """What an analyst would write. Stays and lengths are worked out beforehand, as `Sessions` keeps them too."""
    views = sessions.views.select(
        "session",
        "visitor",
        "time",
        "page",
        source=pl.col("source").first().over("session"),
        stay=sessions.stays,
        length=pl.len().over("session"),
    ).to_pandas()

    def statistics(by: str) -> pd.DataFrame:
        each_view = views.groupby(by, observed=True)["stay"].agg(["size", "mean", "median", "std"])
        visits = views.drop_duplicates([by, "session"]).groupby(by, observed=True)
        each_visit = visits["length"].agg(["size", "mean", "median", "std"]).assign(people=visits["visitor"].nunique())
        return each_view.join(each_visit.add_suffix("_visits"))

    def transitions() -> pd.Series:
        steps = views.assign(to=views.groupby("session")["page"].shift(-1))
        return steps.groupby(["page", "to"], observed=True, dropna=False).size().sort_values(ascending=False)

    def traffic() -> pd.DataFrame:
        days = views.drop_duplicates("session").resample("D", on="time")
        return days.agg({"visitor": "nunique", "session": "count", "length": "sum"})

    return {
        "stats by page": partial(statistics, "page"),
        "stats by source": partial(statistics, "source"),
        "transitions": transitions,
        "traffic": traffic,
    }


def _retentioneering(sessions: Sessions) -> Peers:
    os.environ["RETENTIONEERING_NO_TRACK"] = "1"  # or it reports its use to its makers
    from retentioneering import Eventstream

    time = pl.col("time").dt.replace_time_zone(None)
    events = sessions.views.select(user_id="session", event=pl.col("page").cast(pl.String), timestamp=time)
    stream = Eventstream(events.to_pandas())
    reached = [step["unique_paths"] for step in stream.funnel_data(FUNNEL)["steps"]]
    assert reached == patterns.funnel(sessions, FUNNEL).steps["visits"].to_list(), "the funnels disagree"
    return {
        "transitions": partial(stream.transition_graph_data, "count"),
        "step_flow": partial(stream.step_sankey_data, 5),
        "step matrix": partial(stream.step_matrix_data, 5),
        "step matrix around a page": partial(stream.step_matrix_data, 5, anchor=FUNNEL[0]),
        "funnel": partial(stream.funnel_data, FUNNEL),
        "funnel of busy pages": partial(stream.funnel_data, BUSY),
    }
