"""Where a directory's entries lead."""

from urllib.parse import quote

import polars as pl

from trodden.ingest.lines.masking import MASK
from trodden.sessions import Sessions


def links(sites: pl.Series, sessions: Sessions) -> pl.Series:
    """The address of each page, listing or host, with the scheme, `www.` and port that the log shows for its site.

    It is relative to the root where the log names no host, and null where an id was masked.
    """
    served = sessions.views.group_by("page", "url").len().drop_nulls().cast({"page": pl.String, "url": pl.String})
    commonest = dict(served.sort("len", "url").select("page", "url").iter_rows())
    account = sessions.account

    def link(site: str) -> str | None:
        url = commonest.get(site, site)
        host, _, path = (url if site.startswith("/") else url.removeprefix("//")).partition("/")
        if MASK in path or (host and "." not in host and host not in account.base_urls):
            return None
        host = host or next(iter(account.sites), "")
        base = account.base_urls.get(host, f"https://{quote(host)}" if host else "")
        return f"{base}/{quote(path.lstrip('/'), safe='/?=&%:')}"

    return pl.Series("link", [link(site) for site in sites], pl.String)
