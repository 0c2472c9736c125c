"""The habits of single vendors, undone on their fields."""

import polars as pl

from trodden.logs.escapes import spaced_agent, without_cloudfront_escapes
from trodden.logs.fields import HOP, Texts, only

PRIVATE = r"^(?:10\.|127\.|192\.168\.|172\.(?:1[6-9]|2[0-9]|3[01])\.|::1$|f[cd][0-9a-f]{2}:|fe80:|@?$)"
FEWEST_NANOSECONDS = 5_000
CAPTURES = {
    "agent": r"[A-Za-z][^|:]*(?:/[0-9v]|\(|bot)[^|]*",
    "referrer": r"[a-z-]+://[^|]*",
    "forwarded_for": f"{HOP}(?:, ?{HOP})*",
    "host": r"(?:[0-9A-Za-z-]+\.)+[A-Za-z]{2,}(?::[0-9]+)?",
}


def cloudfront_decoded(texts: Texts) -> Texts:
    urls = {role: without_cloudfront_escapes(texts[role]) for role in {"path", "query", "referrer"} & texts.keys()}
    return w3c_decoded(texts) | urls


def w3c_decoded(texts: Texts) -> Texts:
    """Values that may hold no space have a plus or an escape in its place."""
    texts = dict(texts)
    if "agent" in texts:
        texts["agent"] = spaced_agent(texts["agent"])
    if "forwarded_for" in texts:
        texts["forwarded_for"] = texts["forwarded_for"].str.replace_many(["+", "%20", "\\x20"], [" "] * 3)
    return texts


def caddy_mended(texts: Texts) -> Texts:
    """Caddy's `client_ip` already honours its trusted proxies, so a header that names someone else is forged.

    A private one means that no proxy is set as trusted, and then the headers are all there is.
    """
    texts = dict(texts)
    verdict, named = texts.pop("client_ip"), texts.pop("x_real_ip")
    is_open = verdict.str.contains(PRIVATE).fill_null(True)
    texts["client"] = verdict.fill_null(texts["client"])
    texts["forwarded_for"] = only(texts["forwarded_for"], is_open)
    texts["real_ip"] = texts["real_ip"].fill_null(only(named, is_open))
    # Seconds have a fraction, and a string has its unit. Whole numbers are nanoseconds or milliseconds.
    whole = texts["duration"].cast(pl.Int64, strict=False)
    if whole.count():
        unit = "ns" if (whole.filter(whole > 0).median() or 0) >= FEWEST_NANOSECONDS else "ms"  # type: ignore[operator]
        texts["duration"] = (texts["duration"] + unit).zip_with(whole.is_not_null(), texts["duration"])
    texts["seconds"] = texts["duration"]
    return texts


def haproxy_captures(captures: pl.Series) -> Texts:
    """Captured request headers have no names in the line, so each is known by its shape."""
    headers = captures.str.extract(r"^\{([^}]*)\}")
    if not headers.count():
        return {}
    distinct = headers.unique().drop_nulls()
    shaped = {role: distinct.str.extract(rf"(?:^|\|)({shape})(?:\||$)") for role, shape in CAPTURES.items()}
    found = {
        role: headers.replace_strict(distinct, each, default=None) for role, each in shaped.items() if each.count()
    }
    return found | {role: found[role].fill_null("-") for role in {"agent", "referrer"} & found.keys()}


def vercel_once(texts: Texts) -> Texts:
    """Each line that a function prints repeats its request. A status of -1 is a refresh in the background."""
    request = pl.DataFrame([texts["request_id"].alias("id"), texts["target"].alias("target")])
    is_first = request.to_struct().is_first_distinct() | request["id"].is_null()
    keep = is_first & texts["status"].ne_missing("-1") & texts["client"].is_not_null()
    return texts if keep.all() else {role: text.filter(keep) for role, text in texts.items()}
