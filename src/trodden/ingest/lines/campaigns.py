"""What a link's query says of the campaign behind it: UTM tags and click ids."""

import polars as pl

from trodden.ingest.lines.masking import masked
from trodden.ingest.lines.page_names import decoded
from trodden.ingest.visits.channels import CLICK_IDS

_LONGEST_TAG = 80
_TAG_PREFIXES = ("utm_", "mtm_", "pk_")  # Google's, and Matomo's new and old
_START = r"(?i)(?:^|[&?]|&amp;)"


def campaign_fields(query: pl.Series) -> pl.DataFrame:
    """The `utm_source`, `medium`, `campaign` and `click_id` of each raw query string, or null.

    `campaign` is `utm_campaign`, else `utm_source`. A click id's value names one click, so only its name is kept.
    """
    query = query.cast(pl.String)
    tagged = _places(query, _TAG_PREFIXES)
    source, medium, campaign = (_tag(query[tagged], name) for name in ("source", "medium", "campaign"))
    clicked = _places(query, tuple(f"{name}=" for name in CLICK_IDS))
    fields = {
        "utm_source": (tagged, source),
        "medium": (tagged, medium.str.to_lowercase()),
        "campaign": (tagged, campaign.fill_null(source)),
        "click_id": (clicked, _click_id(query[clicked])),
    }
    return pl.DataFrame({name: query.clear(len(query)).scatter(*found) for name, found in fields.items()})


def _places(query: pl.Series, signs: tuple[str, ...]) -> pl.Series:
    return query.str.contains_any(list(signs), ascii_case_insensitive=True).arg_true()


def _tag(query: pl.Series, name: str) -> pl.Series:
    if query.is_empty():
        return query
    given = query.str.extract(f"{_START}(?:{'|'.join(_TAG_PREFIXES)}){name}=([^&]+)")
    distinct = given.drop_nulls().unique()
    plain = masked(decoded(distinct.str.replace_all("+", " ", literal=True))).str.strip_chars().str.head(_LONGEST_TAG)
    return given.replace_strict(distinct, plain.replace("", None), default=None, return_dtype=pl.String)


def _click_id(query: pl.Series) -> pl.Series:
    """The first of `CLICK_IDS` that each query has. Once a name is settled, its rows are not searched again."""
    found, left = query.clear(len(query)), pl.int_range(len(query), eager=True)
    for name in CLICK_IDS:
        if query.is_empty():
            break
        has_it = query.str.contains(f"{_START}{name}=[^&]")
        if has_it.any():
            found.scatter(left.filter(has_it), name)
            query, left = query.filter(~has_it), left.filter(~has_it)
    return found
