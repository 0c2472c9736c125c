"""How a segment's visits differ from all others, where chance would not explain it."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from trodden.arrays import Array
from trodden.segments.features import actions
from trodden.sessions import Sessions
from trodden.sessions.counting import pack, visitors

_PHRASES = {
    "channel": "by the {} channel",
    "device": "on a {}",
    "country": "from {}",
    "returning": "{} visitors",
    "event": "with {}",
}
_LEAST_G = 16  # passed by chance once in 16,000 comparisons, and a log makes a few hundred
_LEAST_RATIO, _LEAST_GAP = 1.25, 0.02
_MOST_VALUES, _MOST_PHRASES = 30, 4
SCHEMA = pl.Schema(
    {"segment": pl.Int32, "dimension": pl.String, "value": pl.String, "share": pl.Float64, "others": pl.Float64}
)


def differences(sessions: Sessions, labels: Array, count: int) -> pl.DataFrame:
    """For labels below `count`: each value whose `share` of the visits differs from that of `others`, clearest first.

    A form post or a named event is the dimension `event`, and its share is a conversion rate.
    """
    # One person's visits are not independent, so in the test they share one vote.
    _, person, visits_made = np.unique(pack(labels, visitors(sessions)), return_inverse=True, return_counts=True)
    ones, votes = np.ones(len(labels)), 1 / visits_made[person]
    people = np.bincount(labels, votes, count + 1)[:, None]
    found = [pl.DataFrame(schema={**SCHEMA, "g": pl.Float64})]
    for dimension, visits, values, names in _values(sessions):
        commonest = np.argsort(-np.bincount(values, minlength=len(names)), kind="stable")[:_MOST_VALUES]
        shape = count + 1, len(names)
        share, others, voted, others_voted = (
            table[:, commonest]
            for weights in (ones, votes)
            for table in _shares(labels, weights, visits, values, shape)
        )
        g = _g_statistic(voted, people, others_voted, people.sum() - people)
        g *= (voted > others_voted) == (share > others)
        low, high = np.minimum(share, others), np.maximum(share, others)
        real = (g >= _LEAST_G) & (high >= _LEAST_RATIO * low) & (high - low >= _LEAST_GAP)
        segment, value = cell = np.nonzero(real[:count])
        columns = [
            segment,
            [dimension] * len(value),
            names.gather(commonest[value]),
            share[cell],
            others[cell],
            g[cell],
        ]
        found.append(pl.DataFrame(dict(zip(found[0].columns, columns, strict=True)), found[0].schema))
    return pl.concat(found).drop_nulls().sort("segment", -pl.col("g"), maintain_order=True).drop("g")


def in_phrases(table: pl.DataFrame) -> pl.DataFrame:
    """For each segment, its `differences` in words: one a dimension, and rather a rise than a fall."""
    rises_first = table.sort(pl.col("share") < pl.col("others"), maintain_order=True)
    rows = rises_first.unique(["segment", "dimension"], keep="first", maintain_order=True)
    phrases = [
        f"{_percent(share)} {_PHRASES[dimension].format(value)} (others {_percent(others)})"
        for _, dimension, value, share, others in rows.iter_rows()
    ]
    spoken = rows.select("segment", differences=pl.Series(phrases, dtype=pl.String))
    return spoken.group_by("segment").agg(pl.col("differences").head(_MOST_PHRASES))


def _percent(share: float) -> str:
    return f"{share:.{int(0 < share < 0.1)}%}"


def _values(sessions: Sessions) -> Iterator[tuple[str, Array | slice, Array, pl.Series]]:
    """Each dimension, with the visits that have a value, each one's value, and the values' names."""
    for dimension in ("channel", "device", "country", "returning"):
        ids, names = sessions.groups(dimension)
        yield dimension, slice(None), ids, names.cast(pl.String)
    if (done := actions(sessions).unique(["session", "name"])).height:
        names = done["name"].unique().sort()
        yield "event", done["session"].to_numpy(), names.search_sorted(done["name"]).to_numpy().astype(int), names


def _shares(
    labels: Array, weights: Array, visits: Array | slice, values: Array, shape: tuple[int, int]
) -> tuple[Array, Array]:
    """Labels by values: the share of the weight that has the value, within the label and outside it."""
    sizes = np.bincount(labels, weights, shape[0])[:, None]
    counts = np.bincount(labels[visits] * shape[1] + values, weights[visits], shape[0] * shape[1]).reshape(shape)
    return counts / np.maximum(sizes, 1e-9), np.maximum(counts.sum(0) - counts, 0) / np.maximum(
        sizes.sum() - sizes, 1e-9
    )


def _g_statistic(share: Array, size: Array, other_share: Array, other_size: Array) -> Array:
    both = (share * size + other_share * other_size) / np.maximum(size + other_size, 1)

    def divergence(own: Array) -> Array:
        rest, both_rest = np.abs(1 - own), np.abs(1 - both)
        return own * np.log((own + 1e-12) / (both + 1e-12)) + rest * np.log((rest + 1e-12) / (both_rest + 1e-12))

    return 2 * (size * divergence(share) + other_size * divergence(other_share))
