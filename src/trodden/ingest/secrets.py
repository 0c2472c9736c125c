"""Codes that only one visitor used: reset tokens, share codes, phone numbers and passwords become `:id`.

A line alone cannot tell these from a product's number, so this looks at who else used each, and at its siblings.
"""

from collections.abc import Sequence

import polars as pl

from trodden.ingest.masking import MASK, usual_share
from trodden.ingest.public_pages import FEWEST_NETWORKS, NETWORK, crawled_pages
from trodden.sessions.distinct import map_each
from trodden.sessions.globs import matches

_SECRET_WORD = (
    r"(?i)(?:^|[^a-z])(?:reset|recover\w*|forgot\w*|verif\w+|confirm\w*|activat\w+|invit\w+|token|otp|2fa|mfa|magic"
    r"|passw\w*|unsubscribe|unlock|auth|sso|log-?in|sign-?in|redeem|secret)(?:[^a-z/][^/]*)?(?:/(?:[^/]*/)?|[?&][^=&]*=)$"
)
_STEP = r"[/?&][^/?&=]*=[^&]*|/[^/?]*|[?&][^&]*|^[^/?]+"
_WORTH_A_LOOK = r"(?i)[0-9]|[a-z]{10}|(?-i:[a-z][A-Z])|=|reset|verif|confirm|activat|invit|token|magic|unsubscribe"
_DATE = r"^(?:19|20)\d\d-?[01]\d(?:-?[0-3]\d)?(?:\D|$)|^[0-3]\d-[0-3]\d-(?:19|20)\d\d$"
_CAMEL_CASE = r"^[A-Z]?[a-z]{2,}(?:[A-Z][a-z]+)*[A-Z][a-z]{3,}[0-9]*$"
_FEWEST_SHARED_SIBLINGS = 3


def with_secrets_masked(
    views: pl.DataFrame, others: pl.DataFrame, bots: pl.DataFrame, keep_ids: Sequence[str]
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    columns = [rows[name] for rows in (views, others) for name in ("page", "referrer")]
    names = pl.concat(column.unique() for column in (*columns, bots["page"])).unique().drop_nulls().cast(pl.String)
    steps = _suspects(names)
    if steps.is_empty():
        return views, others, bots
    masked = _masked_names(_with_users(steps, views, others, crawled_pages(bots)), keep_ids)
    if masked.is_empty():
        return views, others, bots
    return _renamed(views, masked), _renamed(others, masked), _renamed(bots, masked)


def _suspects(names: pl.Series) -> pl.DataFrame:
    """Each path step or kept value that looks like a secret: its `name`, `place`, `value`, and what comes `before`."""
    name, step, value = pl.col("name"), pl.col("step"), pl.col("value")
    steps = (
        names.to_frame("name")
        .filter(name.str.contains(_WORTH_A_LOOK))
        .with_columns(step=name.str.extract_all(_STEP))
        .with_columns(place=pl.int_ranges(step.list.len()))
        .explode("step", "place")
        .with_columns(end=step.str.len_chars().cum_sum(), value=step.str.replace(r"^(?:[?&][^=]*=|[/?&])", ""))
    )
    start = pl.col("end") - pl.when(place=0).then(pl.col("end") - step.str.len_chars()).forward_fill()
    steps = steps.with_columns(before=name.str.head(start - value.str.len_chars())).filter(
        value.str.len_bytes() >= 4, ~pl.col("before").is_in(["", "https://"]), ~value.str.contains(MASK, literal=True)
    )
    after_word = pl.col("before").str.contains(_SECRET_WORD) & (
        pl.col("before").str.ends_with("=") | _is_no_word(value)
    )
    is_password = pl.col("before").str.contains("(?i)[?&]p=$") & ~value.str.contains(r"^(?:[0-9]+|[\p{L}/_ -]+)$")
    steps = steps.with_columns(after_word=after_word, is_suspect=after_word | is_password | _is_code(value))
    # Shorter numbers among its siblings show that a long one is the next in a series.
    in_series = value.str.contains("^[1-9][0-9]{3,4}$") & ~pl.col("is_suspect")
    series = steps.filter(in_series).group_by("before").agg(pl.n_unique("value"))
    series = series.filter(value >= _FEWEST_SHARED_SIBLINGS)["before"]
    continues = pl.col("before").is_in(series.implode()) & value.str.contains("^[0-9]{6,7}$") & ~pl.col("after_word")
    return steps.filter("is_suspect", ~continues).select("name", "place", "value", "before", "after_word")


def _is_no_word(value: pl.Expr) -> pl.Expr:
    is_plain = value.str.contains(r"^[\p{L} ._-]+$") & ~value.str.contains("[a-z][A-Z].*[a-z][A-Z]")
    return ~is_plain | (value.str.contains("^[A-Za-z]{6,}$") & (usual_share(value) < 0.62))


def _is_code(value: pl.Expr) -> pl.Expr:
    """Six or more digits with few letters, or letters that do not read as words."""
    stem = value.str.replace(r"\.[a-z][a-z0-9]{1,4}$", "")
    length, usual = stem.str.len_bytes(), usual_share(stem)
    digits = stem.str.contains(r"^(?:[\p{L}_-]{0,9}[0-9]{6,}[\p{L}_-]{0,2}|[+(]?(?:[0-9][ ()-]{0,2}){7,})$")
    is_mixed = stem.str.contains("[0-9][A-Za-z]|[a-z][A-Z].*[a-z][A-Z]") | (
        stem.str.contains("[A-Za-z][0-9]") & stem.str.contains("[a-z][A-Z]|[A-Z]{2}[a-z]")
    )
    is_run = stem.str.contains("^[A-Za-z0-9]+$")
    is_token = is_run | (stem.str.contains("^[A-Za-z0-9_=+-]+$") & stem.str.contains("[a-z][A-Z]|[0-9][A-Z][a-z]"))
    switches = stem.str.count_matches("[0-9][A-Za-z]|[A-Za-z][0-9]")
    random = pl.when(is_mixed).then(
        is_token & (length >= 6) & ((usual < 0.6) | (switches >= 3)) & ~stem.str.contains(_CAMEL_CASE)
    )
    random = random.otherwise(
        is_run & stem.str.contains("[A-Za-z]") & (length >= 10) & (usual < 0.3 + length / 80).and_(usual < 0.6)
    )
    return (digits & ~stem.str.contains(_DATE)) | random


def _with_users(steps: pl.DataFrame, views: pl.DataFrame, others: pl.DataFrame, crawled: pl.Series) -> pl.DataFrame:
    """Add how many `users` and `networks` each step had, and whether it `is_crawled`."""
    steps = steps.with_columns(pl.col("name").cast(pl.Categorical), key=pl.struct("before", "value").hash())
    uses = pl.concat(
        rows.lazy().select(NETWORK, "visitor", name=column).filter(pl.col("name").is_in(steps["name"].implode()))
        for rows in (views, others)
        for column in ("page", "referrer")
    )
    counts = (
        uses.join(steps.lazy().select("name", "key"), on="name")
        .group_by("key")
        .agg(networks=pl.n_unique("network"), users=pl.n_unique("visitor"))
    )
    return steps.join(counts.collect(), on="key", how="left").with_columns(
        pl.col("users", "networks").fill_null(0), is_crawled=pl.col("name").is_in(crawled.implode()).any().over("key")
    )


def _masked_names(steps: pl.DataFrame, keep_ids: Sequence[str]) -> pl.DataFrame:
    """Each `name` that holds a secret, and its `masked` form."""
    # A mailed link is often opened on two devices, and by the mail server's scanner.
    is_private = pl.when("after_word").then(pl.col("networks") < FEWEST_NETWORKS).otherwise(pl.col("users") <= 1)
    family, key = pl.col("before").str.replace_all("[0-9]+", "0"), pl.col("key")
    is_known = pl.col("is_crawled") | (pl.col("users") >= 3)
    known, shared, size = (
        key.filter(each).n_unique().over(family) for each in (is_known, pl.col("users") >= 2, key.is_not_null())
    )
    in_public_family = ~pl.col("after_word") & (
        (known >= pl.min_horizontal(_FEWEST_SHARED_SIBLINGS, size / 2))
        | ((shared >= _FEWEST_SHARED_SIBLINGS) & (shared >= size / 4))
    )
    is_spared = (pl.col("is_crawled") & ~pl.col("after_word")) | matches(pl.col("name"), keep_ids)
    secrets = steps.filter(is_private, ~in_public_family, ~is_spared).group_by("name").agg(places="place")
    step = pl.col("step")
    pieces = secrets.with_columns(step=pl.col("name").cast(pl.String).str.extract_all(_STEP))
    pieces = pieces.with_columns(place=pl.int_ranges(step.list.len())).explode("step", "place")
    hidden = (
        pl.when(pl.col("place").is_in("places")).then(step.str.extract(r"^([?&][^=]*=|[/?&])") + MASK).otherwise(step)
    )
    return pieces.with_columns(masked=hidden).group_by("name").agg(pl.col("masked").str.join()).cast(pl.String)


def _renamed(rows: pl.DataFrame, masked: pl.DataFrame) -> pl.DataFrame:
    def renamed(column: str) -> pl.Series:
        return map_each(rows[column], pl.col(column).replace(masked["name"], masked["masked"]).cast(pl.Categorical))

    page = renamed("page")
    if "url" not in rows:
        return rows.with_columns(page, renamed("redirected_again_at"))
    is_same, text = pl.col("page").eq_missing(page), pl.lit(page).cast(pl.String)
    hidden = {
        "url": pl.when(text.str.starts_with("/")).then(text).otherwise("//" + text),
        "title": pl.lit(None, pl.String),
        "name": pl.when(pl.col("name").cat.starts_with("POST ")).then("POST " + text).otherwise(text),
    }
    is_kept = {"name": is_same | (pl.col("name") != pl.col("page")) & ~pl.col("name").cat.starts_with("POST ")}
    changed = (
        pl.when(is_kept.get(name, is_same)).then(name).otherwise(new.cast(pl.Categorical)).alias(name)
        for name, new in hidden.items()
        if name in rows
    )
    return rows.with_columns(*changed, page, renamed("referrer"))
