"""A table's times: in one column or two, day first or month first, as text or as a spreadsheet's numbers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import polars as pl

from trodden.errors import TroddenError
from trodden.logs.batch import shortened
from trodden.logs.times import Clock, Times, date_orders
from trodden.options import DateOrder

SPREADSHEET_DAYS = (30_000, 80_000)


@dataclass(frozen=True)
class Dates:
    """Reads rows that have the columns `time` and perhaps `date`."""

    clock: Clock
    counts_days: bool

    @classmethod
    def shown_by(cls, parts: Iterable[pl.DataFrame], clock: Clock) -> "Dates":
        """Take parts only until their dates show whether the day or the month comes first."""
        order, doubtful, counts_days = clock.date_order, None, False
        for number, rows in enumerate(parts):
            text = _time_text(rows)
            counts_days = counts_days if number else _counts_days(text)
            if text is None or not text.head(1000).str.contains(r"^[^0-9]*[0-9]{1,2}[-/. ]+[0-9]{1,2}[-/. ]").any():
                break
            proofs, doubt = date_orders(text)
            order, doubtful = _proven(proofs, order), doubtful or doubt
            if order:
                break
        if doubtful and not order:
            raise TroddenError(
                f"dates such as {doubtful} are ambiguous: they read both day first and month first."
                " Add --date-order day-first or --date-order month-first."
            )
        return cls(replace(clock, date_order=order), counts_days)

    def read(self, rows: pl.DataFrame) -> Times:
        text = _time_text(rows)
        if text is not None:
            return self.clock.serial(text) if self.counts_days else self.clock.any(text)
        time = rows["time"].dt.cast_time_unit("us")
        zone = time.dtype.time_zone  # type: ignore[attr-defined]
        if zone is None:
            return self.clock.local(time)
        offset = (time.dt.base_utc_offset() + time.dt.dst_offset()).dt.total_minutes()
        return pl.DataFrame({"time": time.dt.convert_time_zone("UTC"), "utc_offset": offset})

    def refuse_if_unread(self, rows: pl.DataFrame) -> None:
        if (text := _time_text(rows)) is None:
            return
        unread = text.filter(text.is_not_null() & self.read(rows)["time"].is_null())
        if len(unread) * 2 > text.count():
            raise TroddenError(
                f"most of its times cannot be read, such as '{shortened(unread[0])}'. Write them as"
                " 2025-12-31 23:59:59, or check --columns and --date-order."
            )


def _proven(proofs: dict[DateOrder, str], given: DateOrder | None) -> DateOrder | None:
    if len(proofs) > 1:
        raise TroddenError(
            f"its dates are ambiguous: {proofs['day-first']} is day first and {proofs['month-first']} is month first."
            " Write them all one way."
        )
    proven = next(iter(proofs), given)
    if given and proven and proven != given:
        raise TroddenError(f"{proofs[proven]} is {proven.replace('-', ' ')}, against --date-order. Leave that out.")
    return proven


def are_times_of_day(times: pl.Series) -> bool:
    """A workbook puts those on the day before its first."""
    return times.dtype == pl.String and times.head(1000).str.contains("^(?:1899-12-3[01] )?[0-9]{1,2}:[0-9]{2}").any()


def _time_text(rows: pl.DataFrame) -> pl.Series | None:
    """The times as text, joined to their dates where those have a column of their own."""
    if "time" not in rows or rows["time"].dtype != pl.String:
        return None
    if "date" in rows and are_times_of_day(rows["time"]):
        return rows["date"].str.replace("[T ]00:00:00[.0]*$", "") + " " + rows["time"].str.replace("^1899-12-3. ", "")
    return rows["time"]


def _counts_days(text: pl.Series | None) -> bool:
    """Whether times are a spreadsheet's day numbers. Those that it has rounded are refused."""
    if text is None:
        return False
    text = text.drop_nulls().head(1000)
    if len(rounded := text.filter(text.str.contains(r"^[0-9][.,][0-9]{1,6}[eE]\+?(?:09|1[0-9])$"))) > len(text) / 2:
        raise TroddenError(f"a spreadsheet has rounded its times, as in {rounded[0]}. Export that column as text.")
    number = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    return bool(number.is_between(*SPREADSHEET_DAYS).all() and (number % 1 > 0).any())
