"""The reading options, which `trodden.read` and every command share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Cut = Literal["gap", "length", "stay", "referrer", "count"]
Transactions = Literal["reference-length", "forward-reference"]
Preset = Literal["sisodia", "chitraa", "mandal"]
DateOrder = Literal["day-first", "month-first"]


@dataclass(frozen=True)
class ReadOptions:
    """How files become sessions. `docs/reference.md` describes each field under its command-line name."""

    format: str | None = None
    columns: str | None = None
    date_order: DateOrder | None = None
    timezone: str | None = None

    since: str | None = None
    until: str | None = None
    last: str | None = None
    where: Sequence[str] = ()
    site: Sequence[str] = ()
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    exclude_client: Sequence[str] = ()

    as_page: Sequence[str] = ()
    not_page: Sequence[str] = ()
    as_person: Sequence[str] = ()
    geoip: str | None = None
    bot_ranges: Sequence[str] = ()

    group: Sequence[str] = ()
    keep_param: Sequence[str] = ()
    keep_ids: Sequence[str] = ()

    preset: Preset | None = None
    cut: Cut | None = None
    cut_at: float | None = None
    complete_paths: bool | None = None
    transactions: Transactions | None = None
    navigation_share: float | None = None
    min_views: int | None = None
    min_page_sessions: int | None = None
    min_stay: float | None = None

    memory: str | None = None
    cluster: str | None = None


ADD_OPTIONS = (
    "format",
    "columns",
    "date_order",
    "timezone",
    "exclude_client",
    "keep_param",
    "keep_ids",
    "geoip",
    "bot_ranges",
    "memory",
)
"""The options that act before requests are stored."""
