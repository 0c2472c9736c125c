"""Breakdowns, funnels and retention, under random filters, against the same questions in SQL."""

import random
from datetime import UTC, datetime, timedelta

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from trodden import Sessions, patterns
from trodden.sessions import Account

ZONE = "America/New_York"
PAGES = ["/", "/shop/a", "/shop/b", "/cart", "/help"]
EVENTS = ["add_to_cart", "purchase"]
OF_VISITS = {"channel": ["search", "paid", "ai"], "variant": ["A", "B"], "device": ["phone", "desktop"]}
SQL_OF = {
    **{name: name for name in (*OF_VISITS, "entry")},
    "week": "date_trunc('week', began)::date",
    "page": "name",
    "event": "name",
}
SEEDS = range(25)


@pytest.fixture(scope="module")
def events():
    """Six weeks, across a change of the clocks, of 400 people's visits."""
    draw, rows = random.Random(0), []
    for session, hour in enumerate(sorted(draw.sample(range(42 * 24), 900))):
        visit = {"session": session, "visitor": draw.randrange(400)} | {n: draw.choice(v) for n, v in OF_VISITS.items()}
        for place in range(draw.choice([1, 1, 2, 4, 9])):
            time = datetime(2026, 2, 16, 5, tzinfo=UTC) + timedelta(hours=hour, minutes=place)
            if place and draw.random() < 0.3:
                rows.append(visit | {"time": time, "type": "event", "name": draw.choice(EVENTS), "value": 2.5 * place})
            else:
                rows.append(visit | {"time": time, "type": "view", "name": draw.choice(PAGES), "value": None})
    return pl.DataFrame(rows, infer_schema_length=None)


@pytest.fixture(scope="module")
def sessions(events):
    views = events.filter(type="view").drop("type", "value").rename({"name": "page"})
    return Sessions(views, events.filter(type="event"), Account(timezone=ZONE))


@pytest.fixture(scope="module")
def database(events):
    database = duckdb.connect(config={"threads": 1})
    database.register("given", events.with_columns(local=pl.col("time").dt.convert_time_zone(ZONE)).with_columns(
        pl.col("time", "local").dt.replace_time_zone(None)
    ))  # fmt: skip
    database.execute("""
        create table events as select *, min(local) over visit as began, arg_min(name, time) over visit as entry,
            count(*) filter (type = 'view') over visit as length
        from given window visit as (partition by session)""")
    return database


def random_filter(draw):
    """A filter as Trodden takes it, and the `chosen` events in SQL."""
    where, conditions = [], ["true"]
    for name in draw.sample([*OF_VISITS, "page", "event", "views", "day"], draw.randrange(4)):
        if name in OF_VISITS:
            values, negated = draw.sample(OF_VISITS[name], draw.randrange(1, len(OF_VISITS[name]))), draw.random() < 0.3
            where += [f"{name}{'!' * negated}={value}" for value in values]
            conditions.append(f"{name} {'not' * negated} in {values}")
        elif name in ("page", "event"):
            value = draw.choice(["/shop/*", "/cart", "/help"] if name == "page" else EVENTS)
            where.append(f"{name}={value}")
            conditions.append(f"session in (select session from events where name glob '{value}')")
        else:
            bound, operator = draw.choice([2, 3]) if name == "views" else "2026-03-08", draw.choice([">=", "<="])
            where.append(f"{name}{operator}{bound}")
            conditions.append(f"{'length' if name == 'views' else 'began::date'} {operator} '{bound}'")
    return where, f"with chosen as (select * from events where {' and '.join(conditions)})"


def assert_same(table, expected):
    assert expected.height
    assert_frame_equal(table.select(expected.columns), expected, check_row_order=False, check_dtypes=False)


@pytest.mark.parametrize("seed", SEEDS)
def test_breakdowns(sessions, database, seed):
    draw = random.Random(seed)
    where, chosen = random_filter(draw)
    by = draw.sample([*OF_VISITS, "entry", "week", draw.choice(["page", "event"])], draw.choice([1, 2]))
    goal, kind = draw.choice(["purchase", "/cart"]), "event" if "event" in by else "view"
    expected = database.sql(f"""{chosen},
        goals as (select session, sum(value) as worth from chosen where name = '{goal}' group by all),
        cells as (
            select {", ".join(f"{SQL_OF[name]} as {name}" for name in by)}, session, visitor, count(*) as hits
            from chosen where type = '{kind}' group by all)
        select {", ".join(by)}, count(distinct visitor) as people, count(*) as visits, sum(hits)::int as {kind}s,
            count(*) / (select count(distinct session) from chosen) as share, count(goals.session) as conversions,
            count(goals.session) / count(*) as conversion_rate, coalesce(sum(worth), 0) as value
        from cells left join goals using (session) group by {", ".join(by)}""").pl()
    assert_same(patterns.stats(sessions, by, goal=goal, where=where), expected)
    assert_same(patterns.stats(sessions.filter(*where), ",".join(by), goal=goal, brief=True), expected)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("days", [None, 3])
def test_funnels(sessions, database, seed, days):
    draw = random.Random(seed)
    where, chosen = random_filter(draw)
    steps = [draw.choice(["/shop/*", "/"]), *draw.choices(["/shop/*", "/cart", *EVENTS], k=draw.choice([1, 2, 3]))]
    by, unit = draw.choice(list(OF_VISITS)), "visitor" if days else "session"
    chain = "".join(
        f""", step{number + 1} as (
            select s.* replace (min(e.time) as time, if(count(e.time) > 0, {number + 1}, depth) as depth)
            from step{number} s left join chosen e on e.{unit} = s.{unit} and e.name glob '{step}' and e.time > s.time
                and e.time <= s.start + interval {days or 1} days
            group by s.session, s.visitor, s.{by}, s.start, s.depth)"""
        for number, step in enumerate(steps[1:], 1)
    )
    expected = database.sql(f"""{chosen},
        step1 as (
            select session, visitor, {by}, time as start, time, 1 as depth from chosen where name glob '{steps[0]}')
        {chain},
        best as (from step{len(steps)} qualify row_number() over (partition by {unit} order by depth desc, start) = 1)
        select {by}, number, count(*) filter (depth >= number) as visits,
            count(distinct visitor) filter (depth >= number) as people,
            if(number < {len(steps)}, count(*) filter (depth = number), null) as lost
        from best, range(1, {len(steps) + 1}) numbers(number) group by {by}, number""").pl()
    found = patterns.funnel(sessions, steps, by=by, within=days and f"{days}d", where=where)
    assert_same(found.steps, expected)
    assert found.leavers["visits"].sum() == found.top_leavers(1)["visits"].sum() == expected["lost"].sum()


@pytest.mark.parametrize("seed", SEEDS)
def test_retention(sessions, database, seed):
    draw = random.Random(seed)
    where, chosen = random_filter(draw)
    every, by = draw.choice(["day", "week", "month"]), draw.choice(list(OF_VISITS))
    expected = database.sql(f"""{chosen},
        seen as (select *, date_trunc('{every}', began)::date as bucket from chosen),
        firsts as (select visitor, min(bucket) as cohort, arg_min({by}, time) as {by} from seen group by all)
        select firsts.{by}, cohort, count(distinct visitor) as people,
            {"(bucket - cohort) // 7" if every == "week" else f"date_diff('{every}', cohort, bucket)"} as period
        from seen join firsts using (visitor) group by all""").pl()
    assert_same(patterns.retention(sessions, every, by=by, where=where).filter(pl.col("people") > 0), expected)
