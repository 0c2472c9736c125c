"""Times as logs and spreadsheets spell them, to UTC and the offset that was written."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

import polars as pl

from trodden.errors import TroddenError
from trodden.logs.months import MONTHS, in_english
from trodden.options import DateOrder

# Abbreviations with several meanings, such as CST and IST, are left out.
ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
ZONE_HOURS |= {"EDT": -4, "EST": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
NUMERIC_ZONE = re.compile(r"(?:UTC|GMT)?([+-])([01]?[0-9])(?::?([0-5][0-9]))?(?: [A-Z]+| \(.*\)|\[.*\])?")
SPELLED = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    r"(?P<a>[0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(?P<b>[0-9]{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+"
    r"(?P<c>[0-9]{1,4})\.?(?:(?:[t:_]|,? +(?:(?:at|@|-) +)?)(?P<hour>[0-9]{1,2})[:.](?P<minute>[0-9]{2})"
    r"(?:[:.](?P<second>[0-9]{2}(?:[.,][0-9]+)?))?[ \x{a0}\x{202f}]*(?:(?P<half>[ap])\.?m\.?)?(?P<zone>.*))?$"
)
COMPACT = r"^((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])[tT]?([0-2][0-9])([0-5][0-9])([0-5][0-9])([zZ]?)$"
STRFTIME = {
    ("d", "m", "y", "H", "I", "M", "S"): "[0-9]{2}",
    ("e", "k", "l"): " ?[0-9]{1,2}",
    ("Y",): "[0-9]{4}",
    ("j", "3f"): "[0-9]{3}",
    ("6f",): "[0-9]{6}",
    ("s",): "[0-9]+",
    ("a", "A", "b", "B", "h", "p", "P", "Z"): "[A-Za-z]+",
    ("z",): "[+-][0-9]{4}",
    ("F", "D", "T", "R"): "[0-9]+(?:[-/:][0-9]{2}){1,2}",
}
SPREADSHEET_EPOCH_DAYS = 25_569
BELIEVABLE_MICROS = (-(10**11), 7 * 10**15)  # from 1970 to 2191
MICROS_A_MINUTE = 60_000_000

Times = pl.DataFrame
"""The columns `time` and `utc_offset`; a null `time` could not be read."""


class AmbiguousDatesError(TroddenError):
    """Dates that do not show whether the day or the month comes first."""


def zone_minutes(zone: str) -> int | None:
    zone = zone.strip().upper()
    if found := NUMERIC_ZONE.fullmatch(zone):
        return int(f"{found[1]}1") * (int(found[2]) * 60 + int(found[3] or 0))
    return ZONE_HOURS[zone] * 60 if zone in ZONE_HOURS else None


def strftime_pattern(strftime: str) -> str:
    """A regular expression for what a strftime pattern writes."""
    pieces = []
    for code, literal in re.findall("%([36]f|.?)|(.)", strftime, re.S):
        pattern = pl.escape_regex(literal) or next((each for codes, each in STRFTIME.items() if code in codes), None)
        if not pattern:
            raise TroddenError(f"--format has '%{code}' in a time, which Trodden cannot read. Use %t or %{{%F %T}}t.")
        pieces.append(pattern)
    return "".join(pieces)


@dataclass(frozen=True)
class Clock:
    """Reads times. `zone` is for those that name none, and `date_order` for dates such as 03/04/2025."""

    zone: str | None = None
    date_order: DateOrder | None = None

    def __post_init__(self) -> None:
        try:
            if self.zone and zone_minutes(self.zone) is None:
                ZoneInfo(self.zone)
        except (KeyError, ValueError, OSError) as error:
            raise TroddenError(f"'{self.zone}' is not a time zone. Give one such as Europe/Paris.") from error

    def settled_by(self, text: pl.Series) -> "Clock":
        """This clock, with the order of day and month that these dates show."""
        could_swap = text.head(100).str.contains("^[0-9]{1,2}[-/][0-9]{1,2}[-/]")
        if self.date_order or 2 * could_swap.sum() <= could_swap.count():
            return self
        proofs, doubtful = date_orders(text)
        if len(proofs) > 1 or (doubtful and not proofs):
            raise AmbiguousDatesError(
                f"dates such as {doubtful or proofs['day-first']} are ambiguous: they may be day first or month first."
                " Add --date-order day-first or --date-order month-first."
            )
        return replace(self, date_order=next(iter(proofs), None))

    def common(self, text: pl.Series) -> Times:
        """`10/Oct/2000:13:55:36 -0700`, with the month in any language."""
        return self._patched(self._common(text), text, self._translated)

    def _common(self, text: pl.Series) -> Times:
        return self._to_the_second(text, "%d/%b/%Y:%H:%M:%S", 20)

    def _slashed(self, text: pl.Series) -> Times:
        return self._to_the_second(text, "%Y/%m/%d %H:%M:%S", 19)

    def _translated(self, text: pl.Series) -> Times:
        english = in_english(text, self.zone)
        return self._patched(self._common(english), english, self.spelled)

    def _patched(self, times: Times, text: pl.Series, read: Callable[[pl.Series], Times]) -> Times:
        """Try another reader on the values that gave no time."""
        if times["time"].null_count() == text.null_count():
            return times
        unread = (times["time"].is_null() & text.is_not_null()).arg_true()
        again = read(text.gather(unread).str.strip_chars())
        return pl.DataFrame([column.scatter(unread, again[column.name]) for column in times])

    def iso(self, text: pl.Series) -> Times:
        """`2000-10-10T13:55:36.123-07:00`"""
        return self._to_the_second(text, "%Y-%m-%dT%H:%M:%S", 19)

    def spaced_iso(self, text: pl.Series) -> Times:
        """`2000-10-10 13:55:36`"""
        return self._to_the_second(text, "%Y-%m-%d %H:%M:%S", 19)

    def epoch(self, text: pl.Series) -> Times:
        """Seconds, milliseconds, microseconds or nanoseconds since 1970, told apart by their size."""
        number = pl.first().cast(pl.Float64, strict=False)
        scale = pl.when(number < 1e11).then(1e6).when(number < 1e14).then(1e3).when(number < 1e17).then(1.0)
        time = _in_range((number * scale.otherwise(1e-3)).round())
        return text.to_frame().select(time=time, utc_offset=pl.lit(0, pl.Int16))

    def serial(self, text: pl.Series) -> Times:
        """A spreadsheet's count of days."""
        days = text.str.replace(",", ".").cast(pl.Float64, strict=False) - SPREADSHEET_EPOCH_DAYS
        seconds = days.set(~days.is_between(0, 100_000), None) * 86_400
        return self.local((seconds.round().cast(pl.Int64, strict=False) * 1_000_000).cast(pl.Datetime("us")))

    def spelled(self, text: pl.Series) -> Times:
        """Dates as people write them: `Oct 10, 2000 1:55 PM`, `10.10.00 13:55`, `2000/10/10`."""
        parts = _spelled_parts(text)
        a, b, c, hour = pl.col("a"), pl.col("b"), pl.col("c"), pl.col("hour").cast(pl.Int32).fill_null(0)
        year_first = a.str.contains("^[0-9]{4}$")
        month_first = a.str.contains("^[a-z]") | (b.str.contains("^[0-9]") & (self.date_order == "month-first"))
        year = pl.when(year_first).then(a).otherwise(c).cast(pl.Int32, strict=False)
        year += pl.when(year < 70).then(2000).when(year < 100).then(1900).otherwise(0)
        month = pl.when(month_first & ~year_first).then(a).otherwise(b)
        month = month.str.head(3).replace(MONTHS, [str(number + 1) for number in range(12)])
        day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
        hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "p"))
        minute = pl.format("{}-{}-{} {}:{}", year, month, day, hour, pl.col("minute").fill_null("0"))
        second = pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0)
        naive = minute.str.to_datetime("%Y-%m-%d %H:%M", time_unit="us", strict=False)
        naive += pl.duration(microseconds=pl.when(second < 61).then(second * 1e6).round().cast(pl.Int64))
        return self._zoned(parts.select(naive).to_series(), parts["zone"].fill_null(""))

    def patterned(self, text: pl.Series, strftime: str) -> Times:
        """Times that a strftime pattern wrote."""
        if re.fullmatch(r"(%F|%Y-%m-%d)[T ](%T|%H:%M:%S)(\.%[36]f)? ?(%[zZ]|Z)?|%s\.?%[36]f", strftime):
            return self.any(text)
        before, zone, after = (*re.split("(%[zZ])", strftime, maxsplit=1), "", "")[:3]
        groups = "".join(f"({strftime_pattern(part)})" for part in (before, zone, after))
        parts = text.str.extract_groups(f"^{groups}$").struct.unnest().get_columns()
        try:
            naive = (parts[0] + parts[2]).str.to_datetime(before + after, time_unit="us", strict=False)
        except pl.exceptions.PolarsError as error:
            raise TroddenError(f"--format has the time '{strftime}', which is not a whole date and time.") from error
        return self._zoned(naive, parts[1])

    def any(self, text: pl.Series) -> Times:
        """Each value in whichever spelling it has, starting with the quickest that reads the first."""
        readers: list[Callable[[pl.Series], Times]] = [
            self.iso,
            self.spaced_iso,
            self._common,
            self._slashed,
            self._number,
        ]
        first = text.drop_nulls().head(1)
        quickest = next((read for read in readers if read(first)["time"].count()), self.spelled)
        times = quickest(text)
        for read in (self._number, self.spelled, self._translated):
            times = times if read == quickest else self._patched(times, text, read)
        return times

    def _number(self, text: pl.Series) -> Times:
        if text.str.contains_any([",", " ", "'", "\xa0", "\u202f"]).any() or text.str.contains(r"\..*\.").any():
            grouped = text.str.contains(r"^[0-9]{1,3}([,. '\x{a0}\x{202f}][0-9]{3}){3,}$")
            text = text.str.replace_all("[^0-9]", "").zip_with(grouped, text.str.replace(",", "."))
        return self.epoch(text.set(text.str.contains(COMPACT), None))

    def local(self, naive: pl.Series) -> Times:
        """Times that name no zone."""
        minutes = zone_minutes(self.zone or "UTC")
        if minutes is not None:
            return _shifted(naive, pl.lit(minutes, pl.Int16))

        def offset(time: pl.Expr, ambiguous: str) -> pl.Expr:
            placed = time.dt.replace_time_zone(self.zone, ambiguous=pl.lit(ambiguous), non_existent="null")
            return (placed.dt.base_utc_offset() + placed.dt.dst_offset()).dt.total_minutes()

        time = pl.first()
        offsets = naive.to_frame().with_columns(early=offset(time, "earliest"), late=offset(time, "latest"))
        # In the hour that autumn repeats, the second round starts where the clock jumps back.
        jumped = ((time.diff() < pl.duration(minutes=-20)) & (pl.col("early") != pl.col("late"))).fill_null(False)
        chosen = pl.when(jumped.cum_max().over(time.dt.date())).then("late").otherwise("early")
        before_skipped_hour = offset(time - pl.duration(hours=1), "earliest")
        return _shifted(naive, pl.lit(offsets.select(chosen.fill_null(before_skipped_hour)).to_series()))

    def _to_the_second(self, text: pl.Series, pattern: str, width: int) -> Times:
        """Polars is several times quicker at a fixed width, so the fraction and the zone are read apart."""
        naive = text.str.head(width).str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
        zone = text.str.slice(width)
        if (has_fraction := zone.str.starts_with(".")).any():
            tail, zone = zone, zone.str.strip_chars_start(".0123456789").zip_with(has_fraction, zone)
            fraction = tail.str.strip_suffix(zone).cast(pl.Float64, strict=False).fill_null(0)
            naive = (naive.to_physical() + (fraction * 1e6).round().cast(pl.Int64)).cast(naive.dtype)
        return self._zoned(naive, zone)

    def _zoned(self, naive: pl.Series, zone: pl.Series) -> Times:
        zones = zone.head(1) if (zone == zone.head(1)).all(ignore_nulls=False) else zone.unique().drop_nulls()
        minutes = pl.Series([zone_minutes(each) for each in zones], dtype=pl.Int16)
        offset = pl.lit(minutes[0], pl.Int16) if len(zones) == 1 else zone.replace_strict(zones, minutes, default=None)
        times = _shifted(naive, offset)
        if "" not in zones:
            return times
        local = self.local(naive)
        return local if len(zones) == 1 else pl.DataFrame([local[c.name].zip_with(zone == "", c) for c in times])


def _shifted(naive: pl.Series, minutes: pl.Expr | pl.Series) -> Times:
    times = naive.to_frame("time").with_columns(utc_offset=minutes.cast(pl.Int16))
    micros = pl.col("time").to_physical() - pl.col("utc_offset").cast(pl.Int64) * MICROS_A_MINUTE
    return times.with_columns(_in_range(micros))


def _in_range(micros: pl.Expr) -> pl.Expr:
    """A time far from ours is damage."""
    return pl.when(micros.is_between(*BELIEVABLE_MICROS)).then(micros).cast(pl.Int64).cast(pl.Datetime("us", "UTC"))


def _spelled_parts(text: pl.Series) -> pl.DataFrame:
    text = text.str.strip_chars().str.to_lowercase().str.replace(COMPACT, "$1-$2-$3 $4:$5:$6$7")
    text = text.str.replace(r"^[a-z]{3} ([a-z]{3} +[0-9]+) ([0-9:.]{8,}(?: [a-z]+)?) ([0-9]{4})$", "$1 $3 $2")  # ctime
    return text.str.extract_groups(SPELLED).struct.unnest()


def date_orders(text: pl.Series) -> tuple[dict[DateOrder, str], str | None]:
    """For each order of day and month, a date that only it can read; and a date that the two read differently."""
    dates = text.str.extract(r"^(?:\s*[A-Za-z]+,? )?\s*([0-9]{1,2}[-/. ]+[0-9]{1,2}[-/. ]+[0-9]{2,4})")
    proofs: dict[DateOrder, str] = {}
    doubtful = None
    for date in dates.drop_nulls().unique(maintain_order=True):
        first, second, _ = map(int, re.findall("[0-9]+", date))
        if min(first, second) <= 12 < max(first, second) <= 31:
            proofs.setdefault("day-first" if first > 12 else "month-first", date)
        elif first != second and max(first, second) <= 12 and "." not in date:  # dots are only used day first
            doubtful = doubtful or date
    return proofs, doubtful
