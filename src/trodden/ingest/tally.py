"""Where lines went, counted directly and by the quarter hour."""

import polars as pl

from trodden.sessions.events import COVERAGE_SCHEMA, conform

_QUARTER = 15 * 60 * 10**6


class Tally:
    """A null reason stands for page views."""

    def __init__(self) -> None:
        self.counts = [pl.DataFrame(schema=COVERAGE_SCHEMA)]

    def add(self, times: pl.Series, reasons: pl.Series | str | None, sign: int = 1) -> None:
        each = reasons if isinstance(reasons, pl.Series) else pl.lit(reasons, pl.String)
        lines = times.to_frame("time").lazy().select(pl.col("time").to_physical() // _QUARTER, reason=each)
        counts = lines.group_by("time", "reason").agg(lines=pl.len().cast(pl.Int64) * sign)
        self.counts.append(conform(counts.with_columns(pl.col("time") * _QUARTER).collect(), COVERAGE_SCHEMA))

    def step(self, before: pl.DataFrame, after: pl.DataFrame, reason: str) -> pl.DataFrame:
        """Count the rows that a step removed, and give back those that it left."""
        if after.height != before.height:
            self.add(before["time"], reason)
            self.add(after["time"], reason, -1)
        return after

    def table(self) -> pl.DataFrame:
        return summed(self.counts)


def summed(tables: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(tables).group_by("time", "reason").sum().filter(pl.col("lines") != 0).sort("time", "reason")


def by_reason(coverage: pl.DataFrame) -> dict[str, int]:
    return dict(coverage.drop_nulls("reason").group_by("reason").agg(pl.sum("lines")).iter_rows())
