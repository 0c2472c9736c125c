"""The URLs that people viewed, and the reason why each that must not be prefetched is left out."""

from collections.abc import Sequence
from urllib.parse import quote

import polars as pl

from trodden.ingest.lines.masking import MASK
from trodden.predict.prefetching.actions import may_act
from trodden.predict.prefetching.content import content_pages
from trodden.sessions import Sessions, matches
from trodden.sessions.distinct import map_some

LARGEST_BYTES = 1_000_000
LEAST_PEOPLE = 3
REASONS = {
    "other_site": "On another site",
    "not_a_path": "Not a plain path, so a browser might leave the site",
    "has_id": "Holds a masked id",
    "may_act": "Named like an action",
    "never": "Ruled out by --never",
    "few_people": f"Seen by fewer than {LEAST_PEOPLE} people",
    "private": "Not shown to be public",
    "no_entries": "Nobody enters the site there, so it may act",
    "takes_posts": "Takes form posts",
    "download": "A download, or too large",
}
"""The first that applies is given. A URL with one of the last two may still have rules for what follows it."""
NAMEABLE = ("takes_posts", "download")

_PLAIN = r"^/[A-Za-z0-9_!$&'()*+,;=:@/%?\[\].~-]*$"
_LONGEST = 2_000
_MISLEADING = r"(?i)(?:/|%2f){2}|%(?:25)*(?:5c|[01][0-9a-f]|7f)|(?:/|%2f)(?:\.|%2e){1,2}(?:[/?;]|%2f|$)"
_DOWNLOAD = (
    r"(?i)\.(?:pdf|ps|eps|dvi|rtf|epub|mobi|(?:doc|xls|ppt|pps)[xm]?|od[tsp]|[ct]sv|parquet|sql|ics|vcf|torrent"
    r"|zip|[tr]ar|t?gz|bz2|t?xz|zst|7z|z|hqx|sit|exe|msi|msix|dmg|pkg|deb|rpm|apk|ipa|appimage|jar|whl|iso|img|bin)(?:$|[?&])"
)


def main_site(sessions: Sessions) -> str:
    """The busiest host, where page names have hosts, and else an empty text."""
    sites = sessions.account.sites
    return sites[0] if sites and sessions.pages.str.starts_with(f"{sites[0]}/").any() else ""


def requests_of(sessions: Sessions) -> pl.DataFrame:
    """The views that reached the server, each with the URL as it was `served`, or failing that its page's name.

    A request is `exact` unless it had a query that `served` lacks. Fetching `served` early helps only those that are.
    """
    exact = ~pl.col("query_dropped").fill_null(False)
    return sessions.views.filter(~pl.col("inferred")).with_columns(served=pl.coalesce("url", "page"), exact=exact)


def judge_urls(
    sessions: Sessions, never: Sequence[str] = (), allow: Sequence[str] = (), largest: float = LARGEST_BYTES
) -> pl.DataFrame:
    """For each `served` URL: its `url` on the site, `page`, `views`, those that were `exact`, `people`, `bytes` and
    why it is `refused`.
    """
    size, page, url = pl.col("bytes"), pl.col("page"), pl.col("url")
    table = (
        requests_of(sessions)
        .with_columns(pl.when(size > 0).then(size))
        .group_by("served")
        .agg(
            page.first(), size.median(), pl.sum("exact"), most=size.max(), views=pl.len(), people=pl.n_unique("visitor")
        )
        .with_columns(page.cast(pl.String), url=pl.col("served").cast(pl.String))
        .sort("views", "url", descending=[True, False])
    )
    site = main_site(sessions)
    if site:
        table = table.with_columns(url.str.strip_prefix(f"//{site}").str.strip_prefix(site))
    table = table.with_columns(map_some(table["url"], r"[ \x{80}-\x{10ffff}]", _escaped))
    posted = sessions.others.filter(type="post")["page"].unique().cast(pl.String)
    table = table.with_columns(is_download=(url.str.contains(_DOWNLOAD) | (pl.col("most") > largest)).fill_null(False))
    vouched = matches(page, allow) | matches(url, allow)
    tests = {
        "other_site": pl.lit(sessions.account.forward_proxy) | (bool(site) & ~page.str.starts_with(f"{site}/")),
        "not_a_path": ~url.str.contains(_PLAIN) | url.str.contains(_MISLEADING) | (url.str.len_bytes() > _LONGEST),
        "has_id": url.str.contains(MASK, literal=True),
        "may_act": pl.lit(may_act(table["url"])) & ~vouched,
        "never": matches(page, never) | matches(url, never),
        "few_people": pl.col("people") < LEAST_PEOPLE,
        "private": ~page.is_in(sessions.public_pages.implode()) & ~vouched,
        "no_entries": ~page.is_in(content_pages(sessions).implode()) & ~vouched,
        # Scripts post to the home page under queries that its name has lost.
        "takes_posts": page.is_in(posted.implode()) & (url != "/") & ~vouched,
        "download": pl.col("is_download"),
    }
    refused = pl.coalesce(pl.when(tests[reason]).then(pl.lit(reason)) for reason in REASONS)
    return table.with_columns(refused=refused).drop("most")


def _escaped(url: str) -> str:
    return "".join(each if each.isascii() and each != " " else quote(each) for each in url)


def safe_urls(sessions: Sessions) -> dict[str, str]:
    """For each page that may be prefetched, the URL that most of its views asked for."""
    usual = judge_urls(sessions).filter(pl.col("exact") > pl.sum("views").over("page") / 2, pl.col("refused").is_null())
    return dict(usual.select("page", "url").iter_rows())
