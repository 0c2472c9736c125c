"""What was learnt of the site and of each trail, laid over the requests."""

import polars as pl

from trodden.ingest.lines.masking import masked
from trodden.ingest.lines.queries import with_pairs
from trodden.ingest.picking import overlaid, picked
from trodden.ingest.site.prefetches import Corrections
from trodden.ingest.site.site_model import SiteModel
from trodden.sessions.events import TIME
from trodden.store.schema import KIND, METHOD

_TIME = (pl.col("second") * 1_000_000).cast(TIME)
_ONLY_OF_A_FETCH = ("url", "bytes", "seconds", "query", "query_key", "utm_source", "medium", "campaign", "click_id")


def _places(requests: pl.DataFrame, table: pl.DataFrame) -> pl.DataFrame:
    """The rows of `table` that are about one of `requests`, each with its `place` there."""
    if table.is_empty() or requests.is_empty():
        return table.clear().with_columns(place=pl.lit(None, pl.UInt32))
    orders = requests["order"]
    if orders.is_sorted():
        places = orders.search_sorted(table["order"].sort()).clip(0, len(orders) - 1).unique()
    else:
        places = orders.is_in(table["order"].implode()).arg_true()
    return pl.DataFrame({"place": places, "order": requests["order"][places]}).join(table, on="order").sort("place")


def corrected(requests: pl.DataFrame, site: SiteModel, corrections: Corrections) -> pl.DataFrame:
    """The requests with their true `kind`, and a page that was fetched ahead at the time when it was shown."""
    kinds, changed = site.kinds(requests), _places(requests, corrections.changed)
    late = changed.drop_nulls("second")
    columns = [kinds.clone().scatter(changed["place"], changed["kind"]) if changed.height else kinds]
    if late.height:
        columns.append(requests["time"].clone().scatter(late["place"], late.select(_TIME).to_series()))
    return overlaid(requests, *columns)


def unfetched_requests(
    requests: pl.DataFrame, reasons: pl.Series, corrections: Corrections
) -> tuple[pl.DataFrame, pl.Series]:
    """Rows for the views that made no request, and the `reasons` of the lines that remain.

    Such a view takes over the line of the part that showed it. Where a click or a post did, it is `inferred`.
    """
    found = _places(requests, corrections.unfetched)
    found = found.filter(requests["why"][found["place"]].is_null())
    takes_line = reasons[found["place"]].is_in(["asset", "background", "speculative"]).fill_null(False)
    takes_line &= requests["method"][found["place"]] == "GET"
    rows = picked(requests, requests.columns, found["place"]).with_columns(
        *(pl.lit(None, requests.schema[name]).alias(name) for name in _ONLY_OF_A_FETCH),
        page=found["page"],
        time=pl.when(takes_line).then("time").otherwise(found.select(_TIME).to_series()),
        referrer_page=found["before"],
        referrer_host=pl.when(found["before"].is_not_null()).then("referrer_host"),
        kind=pl.lit("page", KIND),
        method=pl.lit("GET", METHOD),
        query_dropped=False,
        inferred=~takes_line,
    )
    taken = found["place"].filter(takes_line)
    return rows, reasons.clone().scatter(taken, None) if len(taken) else reasons


def with_routes(views: pl.DataFrame, site: SiteModel) -> pl.DataFrame:
    """Put the query in the names of the pages whose content it selects. A store has only its digest."""
    rest = views.drop("query", "query_key")
    if site.routed.is_empty():
        return rest
    places = views.select((pl.col("page").is_in(site.routed.implode()) & pl.col("query_key").is_not_null()).arg_true())
    chosen = picked(views, ("page", "url", "query", "query_key"), places.to_series())
    query = masked(chosen["query"].cast(pl.String)).fill_null("~" + chosen["query_key"].cast(pl.String))

    def routed(name: str) -> pl.Series:
        names = chosen.select(with_pairs(pl.col(name), pl.lit(query)).cast(pl.Categorical)).to_series()
        return views[name].clone().scatter(places.to_series(), names)

    return rest.with_columns(routed("page"), routed("url"))
