"""The command line's spelling of `ReadOptions`."""

from typing import Annotated, Any

import typer

from trodden.options import Cut, DateOrder, Preset, Transactions


def _option(kind: Any, metavar: str | None, text: str) -> Any:
    return Annotated[kind | None, typer.Option(metavar=metavar, help=text, show_default=False)]


READING_OPTIONS = {
    "format": _option(str, "FORMAT", "An Apache LogFormat or nginx log_format string. Usual formats need none."),
    "columns": _option(str, "MAP", "A table's columns, as in user=uid,time=when,page=url. Also ROLE=none, own=NAME."),
    "date_order": _option(DateOrder, None, "How to read a date such as 03/04/2025."),
    "timezone": _option(str, "ZONE", "For times without a zone, --since, --until and results, such as Europe/Paris."),
    "since": _option(str, "DATE", "Start at this date or time, or 7d or yesterday."),
    "until": _option(str, "DATE", "End with this date, or before this time."),
    "last": _option(str, "PERIOD", "The last whole day, week, month or year, or days such as 30d."),
    "where": _option(
        list[str], "DIM=VALUE", "Keep the visits that match, as in channel=search. Also !=, >=, <= and *. Repeatable."
    ),
    "site": _option(list[str], "HOST", "Keep only this site's requests. Repeatable."),
    "include": _option(list[str], "PATTERN", "Keep only pages like this, such as '/docs/*'. Repeatable."),
    "exclude": _option(list[str], "PATTERN", "Leave out pages like this. Repeatable."),
    "exclude_client": _option(list[str], "NETWORK", "Leave out an address or a network. Repeatable."),
    "as_page": _option(list[str], "PATTERN", "Count URLs like this as pages, whatever the log shows. Repeatable."),
    "not_page": _option(list[str], "PATTERN", "Never count URLs like this as pages. Repeatable."),
    "as_person": _option(list[str], "NETWORK", "Count this address or network as people. Repeatable."),
    "geoip": _option(str, "FILE", "An .mmdb database, for better countries and for networks."),
    "bot_ranges": _option(list[str], "FILE", "An operator's published addresses, to verify its bots. Repeatable."),
    "group": _option(list[str], "PATTERN=NAME", "Give pages like this one name. Repeatable."),
    "keep_param": _option(list[str], "NAME", "Keep this query parameter in page names. Repeatable."),
    "keep_ids": _option(list[str], "PATTERN", "Do not mask ids in pages like this. Repeatable."),
    "preset": _option(Preset, None, "Prepare visits as a paper does."),
    "cut": _option(Cut, None, "What ends a session.  [default: gap]"),
    "cut_at": _option(float, "N", "The cut's minutes, or its pages for --cut count."),
    "complete_paths": _option(bool, None, "Insert the pages that Back took from the cache."),
    "transactions": _option(Transactions, None, "Split sessions into transactions."),
    "navigation_share": _option(float, "SHARE", "For reference-length: the share of navigation pages.  [default: 0.7]"),
    "min_views": _option(int, "N", "Drop sessions with fewer views."),
    "min_page_sessions": _option(int, "N", "Drop pages that are in fewer sessions."),
    "min_stay": _option(float, "SECONDS", "Drop views that were briefer."),
    "memory": _option(str, "SIZE", "Spill requests to disk past this budget.  [default: 2GB]"),
    "cluster": _option(str, "ADDRESS", "Run on this Dask scheduler, or on 'local' workers."),
}
