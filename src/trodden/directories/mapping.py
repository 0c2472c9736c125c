"""Pages to categories."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

import polars as pl

from trodden.directories.listings import WebDirectory
from trodden.directories.noise import is_known_noise, looks_like_noise
from trodden.ingest.lines.masking import MASK
from trodden.ingest.lines.page_names import Naming

if TYPE_CHECKING:
    from tldextract import TLDExtract

MAX_PREFIX_STEPS = 16
HOST = pl.col("page").str.extract(r"^[^/]*", 0)
HOST_OF_LISTING = pl.col("listing").str.extract(r"^[^/]*", 0)


def map_pages(pages: pl.Series, directory: WebDirectory, own_host: str = "") -> pl.DataFrame:
    """For each page, in order: its `host`, the `listing` that it falls under, that one's `categories`, and `noise`.

    The longest listed prefix of the page wins, then its host, then its nearest parent domain. A page without a host
    takes the directory's bare paths, and the listings of `own_host`.
    """
    table = pages.to_frame("page").with_columns(host=HOST).with_row_index("row")
    hosts = table["host"].unique().to_list()
    domains = [(host, domain) for host in hosts for domain in (_domains(host) if host else ("", *_domains(own_host)))]
    above = pl.DataFrame(domains, {"host": pl.String, "domain": pl.String}, orient="row").with_row_index("distance")
    listings = _named(directory.listings.filter(pl.col("host").is_in(above["domain"].implode())))

    by_host = above.join(listings, left_on=pl.col("domain") + "/", right_on="listing").sort("distance")
    by_host = by_host.unique("host", keep="first").select("host", "listing", "categories")
    with_paths = listings.filter(~pl.col("listing").str.ends_with("/")).select(HOST_OF_LISTING).to_series()
    same_site = (pl.col("domain") == pl.col("host")) | ((pl.col("host") == "") & (pl.col("domain") == own_host))
    deep = above.filter(same_site, pl.col("domain").is_in(with_paths.implode()))
    by_prefix = _by_prefix(table.join(deep, on="host"), listings)

    found = table.join(by_prefix, on="row", how="left", maintain_order="left")
    found = found.join(by_host, on="host", how="left", suffix="_host", maintain_order="left").select(
        "page",
        "host",
        listing=pl.coalesce("listing", "listing_host"),
        categories=pl.coalesce("categories", "categories_host"),
    )
    listed_itself = HOST_OF_LISTING.eq_missing(pl.col("host"))
    noise = is_known_noise(pl.col("host")) | (looks_like_noise(pl.col("host")) & ~listed_itself)
    return found.with_columns(pl.when(~noise).then(pl.col("listing", "categories")), noise=noise)


def _named(listings: pl.DataFrame) -> pl.DataFrame:
    """Name listings as pages are named. One that loses its query or an id that way would claim its neighbours too."""
    page = Naming().name(listings)["page"]
    kept_query = (pl.col("query").fill_null("") == "") | page.str.contains("?", literal=True)
    whole = listings.with_columns(listing=pl.col("host") + page).filter(
        kept_query, ~page.str.contains(MASK, literal=True)
    )
    return whole.group_by("listing").agg(categories=pl.col("category").unique().sort())


def _by_prefix(pages: pl.DataFrame, listings: pl.DataFrame) -> pl.DataFrame:
    path = pl.col("page").str.replace(r"^[^/]*", "")
    head = path.str.extract(rf"^(?:[/?][^/?]*){{0,{MAX_PREFIX_STEPS}}}", 0)
    left = pages.select("row", "domain", path=head).sort("domain", descending=True)
    found = []
    while True:
        hits = left.join(listings, left_on=pl.col("domain") + pl.col("path"), right_on="listing", maintain_order="left")
        found.append(hits.select("row", "listing", "categories"))
        shorter = left.join(hits, on="row", how="anti").with_columns(pl.col("path").str.replace(r"[/?][^/?]*$", ""))
        left = shorter.filter(pl.col("path").str.len_bytes() > 1)
        if left.is_empty():
            return pl.concat(found).unique("row", keep="first")


def _domains(host: str) -> Iterator[str]:
    """A host and its parent domains, down to the one that somebody owns: never `co.uk` or `github.io`."""
    yield host
    if host.count(".") < 2:
        return
    parts = _suffix_list()(host)
    if parts.ipv4 or parts.ipv6:
        return
    labels = host.split(".")
    owned = parts.suffix.count(".") + 2
    for count in range(min(len(labels) - 1, MAX_PREFIX_STEPS), owned - 1, -1):
        yield ".".join(labels[-count:])


@cache
def _suffix_list() -> "TLDExtract":
    from tldextract import TLDExtract

    # With no URLs and no cache folder, it reads its bundled list and touches neither the network nor the disk.
    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)
