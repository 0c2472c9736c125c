"""Statistics, flows, funnels and comparisons, beside pandas and, if it is installed, retentioneering."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import pandas as pd
import polars as pl

from benchmarks.harness import Row, call, made, trodden
from trodden import Sessions, patterns
from trodden.simulate import PLANTED, simulate

FUNNEL = [*PLANTED.funnel[:-1], "/checkout/thanks"]
CALLS = {
    "totals": patterns.totals,
    "stats by page": patterns.stats,
    "stats by source": partial(patterns.stats, by="source"),
    "traffic": patterns.traffic,
    "url_tree": patterns.url_tree,
    "faults": patterns.faults,
    "slow_pages": patterns.slow_pages,
    "transitions": patterns.transitions,
    "neighbours": partial(patterns.neighbours, page="/"),
    "step_flow": patterns.step_flow,
    "funnel": partial(patterns.funnel, steps=FUNNEL),
    "missing_links": patterns.missing_links,
    "compare_periods": patterns.compare_periods,
}
COMMANDS = ("stats", "faults", "flows", "missing-links", "funnel", "changes")
Peers = dict[str, Callable[[], object]]


def run() -> Iterator[Row]:
    for visits in 10_000, 100_000:
        log = made(f"flows-{visits}.log", lambda path, visits=visits: simulate(visits, 1_000).write_log(path))
        for command in COMMANDS:
            yield Row(f"trodden {command}", f"log of {visits:,} visits", trodden(command, log))
    for visits, pages in (100_000, 1_000), (1_000_000, 50_000):
        size = f"{visits:,} visits, {pages:,} pages"
        yield Row("simulate", size, call(partial(simulate, visits, pages), runs=1))
        sessions = simulate(visits, pages).sessions
        peers = {"pandas": _pandas(sessions)}
        if find_spec("retentioneering") and pages <= 1_000:  # its transition table is pages by pages
            peers["retentioneering"] = _retentioneering(sessions)
        for job, work in CALLS.items():
            theirs = [(call(jobs[job], runs=2), name) for name, jobs in peers.items() if job in jobs]
            peer_cost, peer = min(theirs, default=(None, ""))
            yield Row(job, size, call(partial(work, sessions)), peer, peer_cost)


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
        return each_view.join(each_visit, rsuffix="_visits")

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
    return {
        "transitions": partial(stream.transition_graph_data, "count"),
        "step_flow": partial(stream.step_sankey_data, 5),
        "funnel": partial(stream.funnel_data, FUNNEL),
    }
