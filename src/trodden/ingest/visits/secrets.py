"""Codes that only one visitor used: reset tokens, share codes, phone numbers and passwords become `:id`.

A line alone cannot tell these from a product's number, so this looks at who else used each, and at its siblings.
"""

from collections.abc import Sequence
from typing import Any

import polars as pl

from trodden.ingest.lines.masking import MASK, usual_share
from trodden.ingest.visits.public_pages import NETWORK, crawled_pages, few_networks, seen_widely
from trodden.sessions.distinct import distinct_values
from trodden.sessions.globs import matches
from trodden.store.per_bucket import PerBucket

_WORDS = (
    "reset|recover[a-z]*|forgot[a-z]*|verif[a-z]+|confirm[a-z]*|activat[a-z]+|invit[a-z]+|token|otp|2fa|mfa|magic"
    "|passw[a-z]*|unsubscribe|unlock|auth|sso|log-?in|sign-?in|redeem|secret"
)
_SECRET_WORD = rf"(?i)(?:^|[^a-z])(?:{_WORDS})(?:[^a-z/][^/]*)?(?:/(?:[^/]*/)?|[?&][^=&]*=)$"
_STEP = r"[/?&][^/?&=]*=[^&]*|/[^/?]*|[?&][^&]*|^[^/?]+"
_WORTH_A_LOOK = (
    r"[/?&=](?:[A-Za-z_-]{0,9}[0-9]{6}|[+(]?(?:[0-9][ ()-]{0,2}){6})|[a-z][A-Z]|[0-9A-Z][A-Z][a-z]|[?&][pP]="
    r"|[/=](?:[A-Za-z0-9]{10,}|[A-Za-z0-9]*[0-9][A-Za-z][A-Za-z0-9]*)(?:\.[a-z0-9]+)?(?:$|[/?&])"
)
_MAY_BE_CODE = r"^[A-Za-z_-]{0,9}[0-9]{6}|^[+(]?[0-9]|^[A-Za-z0-9]+(?:\.|$)|[a-z][A-Z]|[0-9][A-Z][a-z]"
_SHORT_NUMBER = r"^(?<before>.*[/=])(?<value>[1-9][0-9]{3,4})(?:$|[/?&])"
_NAMES_AT_A_TIME = 200_000
_DATE = r"^(?:19|20)\d\d-?[01]\d(?:-?[0-3]\d)?(?:\D|$)|^[0-3]\d-[0-3]\d-(?:19|20)\d\d$"
_CAMEL_CASE = r"^[A-Z]?[a-z]{2,}(?:[A-Z][a-z]+)*[A-Z][a-z]{3,}[0-9]*$"
_STEM = pl.col("value").str.replace(r"\.[a-z][a-z0-9]{1,4}$", "")
_FEWEST_SHARED_SIBLINGS = 3
_NAMING = ("page", "referrer")


def secret_names(events: PerBucket[Any], bots: pl.DataFrame, keep_ids: Sequence[str]) -> pl.DataFrame:
    """Each `name` that holds a secret, and its `masked` form. A bucket has some tables of `events`."""
    names = events.distinct(
        lambda tables: _distinct([each for rows in tables for each in rows.select(_NAMING).collect()])
    )
    names = _distinct([names, bots["page"]]).drop_nulls().cast(pl.String)
    likely = names.filter(names.str.contains(f"(?i)(?:{_WORDS})[^a-z]") | names.str.contains(_WORTH_A_LOOK))
    if likely.is_empty():
        return pl.DataFrame()
    steps = pl.concat(_suspects(likely[at : at + _NAMES_AT_A_TIME]) for at in range(0, len(likely), _NAMES_AT_A_TIME))
    steps = _outside_series(steps, names)
    if steps.is_empty():
        return pl.DataFrame()
    return _masked_names(_with_users(steps, events, crawled_pages(bots)), keep_ids)


def _distinct(columns: list[pl.Series]) -> pl.Series:
    return distinct_values(pl.concat(distinct_values(each).rename("name") for each in columns))


def _suspects(names: pl.Series) -> pl.DataFrame:
    """Each path step or kept value that looks like a secret: its `name` and `place`, a `key`, and its `family`."""
    name, step, value = pl.col("name"), pl.col("step"), pl.col("value")
    steps = (
        names.to_frame("name")
        .with_columns(step=name.str.extract_all(_STEP))
        .with_columns(place=pl.int_ranges(step.list.len(), dtype=pl.UInt32))
        .explode("step", "place")
        .with_columns(end=step.str.len_chars().cum_sum(), value=step.str.replace(r"^(?:[?&][^=]*=|[/?&])", ""))
    )
    start = pl.col("end") - pl.when(place=0).then(pl.col("end") - step.str.len_chars()).forward_fill()
    steps = steps.with_columns(before=name.str.head(start - value.str.len_chars())).filter(
        value.str.len_bytes() >= 4, ~pl.col("before").is_in(["", "https://"]), ~value.str.contains(MASK, literal=True)
    )
    ends_query = pl.col("before").str.ends_with("=")
    is_password = pl.col("before").str.contains("[?&][pP]=$") & ~value.str.contains(r"^(?:[0-9]+|[\p{L}/_ -]+)$")
    follows_word = pl.col("before").str.contains(_SECRET_WORD)
    steps = steps.filter(follows_word | ends_query | value.str.contains(_MAY_BE_CODE))
    values = steps.select(value.unique()).with_columns(usual=usual_share(_STEM))
    steps = steps.join(values.select("value", is_code=_is_code(), is_no_word=_is_no_word()), on="value")
    steps = steps.with_columns(after_word=follows_word & (ends_query | pl.col("is_no_word")))
    return steps.filter(pl.col("after_word") | is_password | pl.col("is_code")).select(
        pl.col("name").cast(pl.Categorical),
        "place",
        "after_word",
        key=pl.struct("before", "value").hash(),
        family=_family(pl.col("before")),
        is_number=value.str.contains("^[0-9]{6,7}$"),
    )


def _family(before: pl.Expr) -> pl.Expr:
    return before.str.replace_all("[0-9]+", "0").hash()


def _outside_series(steps: pl.DataFrame, names: pl.Series) -> pl.DataFrame:
    """Shorter numbers among its siblings show that a long one is only the next in a series."""
    may_continue = pl.col("is_number") & ~pl.col("after_word")
    if not steps.select(may_continue.any()).item():
        return steps
    short = names.filter(names.str.contains(_SHORT_NUMBER)).str.extract_groups(_SHORT_NUMBER).struct.unnest()
    sizes = short.group_by(family=_family(pl.col("before"))).agg(pl.n_unique("value"))
    series = sizes.filter(pl.col("value") >= _FEWEST_SHARED_SIBLINGS)["family"]
    return steps.filter(~(may_continue & pl.col("family").is_in(series.implode())))


def _is_no_word() -> pl.Expr:
    value = pl.col("value")
    is_plain = value.str.contains(r"^[\p{L} ._-]+$") & ~value.str.contains("[a-z][A-Z].*[a-z][A-Z]")
    return ~is_plain | (value.str.contains("^[A-Za-z]{6,}$") & (pl.col("usual") < 0.62))


def _is_code() -> pl.Expr:
    """Six or more digits with few letters, or letters that do not read as words."""
    stem, usual = _STEM, pl.col("usual")
    length = stem.str.len_bytes()
    digits = stem.str.contains(r"^(?:[A-Za-z_-]{0,9}[0-9]{6,}[A-Za-z_-]{0,2}|[+(]?(?:[0-9][ ()-]{0,2}){7,})$")
    is_mixed = stem.str.contains("[0-9][A-Za-z]|[a-z][A-Z].*[a-z][A-Z]") | (
        stem.str.contains("[A-Za-z][0-9]") & stem.str.contains("[a-z][A-Z]|[A-Z]{2}[a-z]")
    )
    is_run = stem.str.contains("^[A-Za-z0-9]+$")
    is_token = is_run | (stem.str.contains("^[A-Za-z0-9_=+-]+$") & stem.str.contains("[a-z][A-Z]|[0-9][A-Z][a-z]"))
    switches = stem.str.count_matches("[0-9][A-Za-z]|[A-Za-z][0-9]")
    if_mixed = pl.when(is_mixed).then(
        is_token & (length >= 6) & ((usual < 0.6) | (switches >= 3)) & ~stem.str.contains(_CAMEL_CASE)
    )
    random = if_mixed.otherwise(
        is_run & stem.str.contains("[A-Za-z]") & (length >= 10) & (usual < 0.3 + length / 80).and_(usual < 0.6)
    )
    return (digits & ~stem.str.contains(_DATE)) | random


def _with_users(steps: pl.DataFrame, events: PerBucket[Any], crawled: pl.Series) -> pl.DataFrame:
    """Add how many `users` each step had, and whether it `is_widespread` and `is_crawled`."""
    keys = steps.select("name", "key")

    def uses_in(tables: Sequence[pl.LazyFrame]) -> pl.DataFrame:
        uses = pl.concat(
            rows.select(NETWORK, "visitor", name=column).filter(pl.col("name").is_in(keys["name"].implode()))
            for rows in tables
            for column in _NAMING
        )
        return uses.join(keys.lazy(), on="name").drop("name").unique().collect()

    uses = events.lazy().map(uses_in)
    users = uses.summed(lambda own: own.group_by("key").agg(users=pl.n_unique("visitor")), "key")
    return steps.join(users, on="key", how="left").with_columns(
        pl.col("users").fill_null(0),
        is_widespread=pl.col("key").is_in(seen_widely(uses.lazy().each(few_networks)).implode()),
        is_crawled=pl.col("name").is_in(crawled.implode()).any().over("key"),
    )


def _masked_names(steps: pl.DataFrame, keep_ids: Sequence[str]) -> pl.DataFrame:
    # A mailed link is often opened on two devices, and by the mail server's scanner.
    is_private = pl.when("after_word").then(~pl.col("is_widespread")).otherwise(pl.col("users") <= 1)
    family, key = pl.col("family"), pl.col("key")
    is_known = pl.col("is_crawled") | (pl.col("users") >= 3)
    known, shared, size = (
        key.filter(each).n_unique().over(family) for each in (is_known, pl.col("users") >= 2, key.is_not_null())
    )
    in_public_family = ~pl.col("after_word") & (
        (known >= pl.min_horizontal(_FEWEST_SHARED_SIBLINGS, size / 2))
        | ((shared >= _FEWEST_SHARED_SIBLINGS) & (shared >= size / 4))
    )
    secrets = steps.filter(is_private, ~in_public_family, ~pl.col("is_crawled") | pl.col("after_word"))
    secrets = secrets.filter(~matches(pl.col("name"), keep_ids)).group_by("name").agg(places="place")
    step = pl.col("step")
    pieces = secrets.with_columns(step=pl.col("name").cast(pl.String).str.extract_all(_STEP))
    pieces = pieces.with_columns(place=pl.int_ranges(step.list.len(), dtype=pl.UInt32)).explode("step", "place")
    hidden = (
        pl.when(pl.col("place").is_in("places")).then(step.str.extract(r"^([?&][^=]*=|[/?&])") + MASK).otherwise(step)
    )
    return pieces.with_columns(masked=hidden).group_by("name").agg(pl.col("masked").str.join()).cast(pl.String)


def renamed(rows: pl.DataFrame, masked: pl.DataFrame) -> pl.DataFrame:
    """Only the rows that hold a secret are touched."""
    masked, columns = masked.cast(pl.Categorical), []

    def found(name: str) -> pl.DataFrame:
        places = rows[name].is_in(masked["name"].implode()).arg_true()
        return rows[places].with_columns(place=places).join(masked.rename({"name": name}), on=name).sort("place")

    def put(name: str, hits: pl.DataFrame, value: pl.Expr) -> None:
        if name in rows and hits.height:
            new = hits.with_columns(new=value.cast(pl.Categorical))["new"]
            columns.append(rows[name].clone().scatter(hits["place"], new))

    hits, text = found("page"), pl.col("masked").cast(pl.String)
    put("page", hits, text)
    put("url", hits, pl.when(text.str.starts_with("/")).then(text).otherwise("//" + text))
    put("title", hits, pl.lit(None, pl.String))
    named = pl.when(pl.col("name").cat.starts_with("POST ")).then("POST " + text).otherwise(text)
    put("name", hits, pl.when(type="event").then(pl.col("name").cast(pl.String)).otherwise(named))
    for name in {"referrer", "redirected_again_at"} & set(rows.columns):
        put(name, found(name), text)
    return rows.with_columns(columns)
