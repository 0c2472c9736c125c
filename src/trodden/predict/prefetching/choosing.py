"""Which page prefetches which: the rules that cover most clicks for the bytes that they waste."""

import polars as pl

from trodden.predict.prefetching.amounts import Amount
from trodden.predict.prefetching.replaying import wasted_bytes
from trodden.predict.prefetching.urls import LEAST_PEOPLE, NAMEABLE

KEPT_SECONDS = 300
"""Chrome drops a prefetched page after five minutes, so a later click gains nothing."""
LEAST_PROBABILITY = 0.05


def steps_of(requests: pl.DataFrame, urls: pl.DataFrame) -> pl.DataFrame:
    """For each request: its row in `urls`, its `size`, the `next` URL's row if any, and whether a prefetch of that
    `would_serve`: it came in time, and with no other query.
    """
    rows = urls.with_row_index("source").select("served", "source", "size")
    located = requests.select("session", "visitor", "time", "served", "exact")
    located = located.join(rows, on="served", maintain_order="left")
    session, source, time = pl.col("session"), pl.col("source"), pl.col("time")
    moves_on = (session.shift(-1) == session) & (source.shift(-1) != source)
    in_time = ((time.shift(-1) - time).dt.total_seconds() <= KEPT_SECONDS).fill_null(True)
    return located.with_columns(
        next=pl.when(moves_on).then(source.shift(-1)), would_serve=in_time & pl.col("exact").shift(-1, fill_value=True)
    )


def rank_links(steps: pl.DataFrame, urls: pl.DataFrame, top: int, max_rules: int) -> pl.DataFrame:
    """Possible rules, as `source` and `next` rows of `urls`, from the least `waste` for each click to the most."""
    refused, clicks, views, size = pl.col("refused"), pl.col("clicks"), pl.col("views"), pl.col("size")
    rows = urls.with_row_index("row")
    sources = rows.filter(refused.is_null() | refused.is_in(NAMEABLE)).select(source="row")
    targets = rows.filter(refused.is_null()).select("size", next="row")
    # Links are chosen for having done well, so their counts flatter them; one click less corrects for that.
    sure = clicks - 1
    return (
        steps.filter("would_serve")
        .group_by("source", "next")
        .agg(clicks=pl.len().cast(pl.Int64), people=pl.n_unique("visitor"))
        .join(steps.group_by("source").agg(views=pl.len().cast(pl.Int64)), on="source")
        .join(sources, on="source")
        .join(targets, on="next")
        .with_columns(probability=sure / views, waste=(views - sure) * size)
        .filter(pl.col("people") >= LEAST_PEOPLE, pl.col("probability") >= LEAST_PROBABILITY)
        .sort(-clicks, "source", "next")
        .filter(pl.int_range(pl.len()).over("source") < top)
        .head(max_rules)
        .sort(pl.col("waste") / sure, maintain_order=True)
    )


def bytes_allowed(budget: Amount, steps: pl.DataFrame) -> float:
    return budget.of(float(steps["size"].sum()), steps.height)


def affordable(links: pl.DataFrame, allowed: float) -> pl.DataFrame:
    """Spend greedily, and give the rules with the most clicks first."""
    taken = []
    for waste in links["waste"]:
        taken.append(waste <= allowed)
        allowed -= waste * taken[-1]
    return links.filter(pl.Series(taken, dtype=pl.Boolean)).sort(-pl.col("clicks"), "source", "next")


def fit_budget(
    links: pl.DataFrame, earlier: pl.DataFrame, later: pl.DataFrame, budget: Amount
) -> tuple[pl.DataFrame, float]:
    """Rules from the earlier steps that keep to the budget on the later ones too, and the share of it spent."""
    allowed, allowed_later, share = bytes_allowed(budget, earlier), bytes_allowed(budget, later), 1.0
    while (wasted := wasted_bytes(later, rules := affordable(links, share * allowed))) > allowed_later:
        spent = float(rules["waste"].sum()) / allowed
        share = spent * min(0.98, max(0.8, allowed_later / wasted))
    return rules, share


def choose_warm(steps: pl.DataFrame, urls: pl.DataFrame, capacity: float) -> list[int]:
    """The rows of `urls` to load into an empty cache: the most viewed that may be fetched, as far as they fit."""
    safe = urls.with_row_index("source").filter(pl.col("refused").is_null()).select("source", "size")
    counts = steps.filter("exact")["source"].value_counts()
    busiest = counts.join(safe, on="source").sort("count", "source", descending=[True, False])
    return busiest.filter(pl.col("size").cum_sum() <= capacity)["source"].to_list()
