"""How browsers use each URL: the counts that the site model is learnt from. They add up across buckets."""

import polars as pl

from trodden.ingest.ordering import changes
from trodden.ingest.trails import (
    IS_GET,
    IS_SERVED,
    NAMES_ITSELF,
    PROMPT_SECONDS,
    VISIT_SECONDS,
    ends_visit,
    flags,
    for_visitor,
    has_later_sibling,
    named_by,
)

FORM = ("page", "parameter", "kind", "is_post")
"""What tells URLs apart: `/post?comments=1` is used in another way than `/post`."""
COUNTS = {
    "fetches": "served to browsers",
    "linked": "from a page that the same visitor had fetched",
    "unasked": "at once after that page, or together with its other requests",
    "entered": "from outside the site, or from nowhere",
    "opened": "then named as a referrer, as a page on show is",
    "passed_over": "after which the visitor went on from the page before",
    "heralds": "just before a page that was never fetched",
    "repeats": "within two minutes of the same post",
    "moves": "from the same page with another query",
}
_CRAWLING_STEPS = 4
_REPEAT_SECONDS = 120

IS_STEP = pl.col("kind").is_in(["page", "speculative"]) & IS_GET
IS_CLICK = IS_STEP & ~pl.col("unasked") & ~NAMES_ITSELF
IS_PART = ((pl.col("kind") == "asset") | pl.col("unasked")) & (pl.col("kind") != "icon") & ~NAMES_ITSELF


def usage_of(trail: pl.DataFrame) -> pl.DataFrame:
    """`COUNTS` for each `FORM`, with two of its visitors, its `bytes`, and how often its views load parts."""
    kind, is_post, linked = pl.col("kind"), pl.col("method") == "POST", pl.col("parent").is_not_null()
    trail = trail.with_columns(
        is_post=is_post,
        went_on=named_by(trail, IS_CLICK),
        has_parts=named_by(trail, IS_PART),
        has_prompt_parts=named_by(trail, IS_PART & (pl.col("delay") <= 2 * PROMPT_SECONDS)),
        passed_over=has_later_sibling(trail, IS_CLICK),
        loads=for_visitor(trail, (kind == "asset") & linked) > 0,
        is_last=ends_visit(trail, IS_STEP),
        crawls=_crawls(trail),
        heralds=(~changes("who") & ~linked & (pl.col("referrer_host") == pl.col("referrer_host").shift())).shift(-1)
        & (pl.col("referrer_page").shift(-1) != pl.col("referrer_page")),
    )
    rows = trail.filter(kind != "asset", kind != "icon", IS_GET | is_post, pl.col("page").is_not_null())
    counts = (IS_SERVED | (is_post & (pl.col("status") < 400))) & ~pl.col("crawls")
    on_server = counts & (pl.col("origin") == "server")
    # Many crawlers give each URL as its own referrer.
    linked, is_sent = linked & (~NAMES_ITSELF | pl.col("parameter").is_not_null() | is_post), ~linked
    asked, has_parts = ~pl.col("unasked"), pl.col("has_parts")
    is_sample = on_server & linked & pl.col("loads") & pl.col("previous").is_null()
    signs = rows.select(
        *FORM,
        fetches=counts,
        linked=on_server & linked,
        unasked=on_server & linked & ~asked & IS_SERVED,
        entered=counts & is_sent,
        opened=on_server & (pl.col("went_on") | (has_parts & (asked | ~pl.col("has_prompt_parts")))),
        passed_over=on_server & pl.col("passed_over"),
        heralds=on_server & linked & pl.col("heralds"),
        repeats=on_server & IS_SERVED & _repeated_posts(rows),
        moves=counts & IS_GET & asked & _is_move(),
        queried=counts & asked & pl.col("query_key").is_not_null(),
        confirmed=on_server & linked & (pl.col("went_on") | has_parts),
        abandoned=on_server & linked & pl.col("loads") & ~pl.col("went_on") & ~has_parts & ~pl.col("is_last"),
        stems=is_sample & pl.col("went_on"),
        stems_with_parts=is_sample & pl.col("went_on") & has_parts,
        leaves=is_sample & ~pl.col("went_on"),
        leaves_with_parts=is_sample & ~pl.col("went_on") & has_parts,
        bytes=pl.when(counts).then("bytes"),
        squares=pl.when(counts).then(pl.col("bytes").cast(pl.Float64) ** 2),
        least=pl.when(counts).then("visitor"),
    )
    return summed(signs.lazy().with_columns(greatest="least"), *FORM).collect()


def summed(usage: pl.LazyFrame, *keys: str) -> pl.LazyFrame:
    """`least` and `greatest` differ where two or more visitors had a share in the counts."""
    counts = pl.exclude(*FORM, *keys, "least", "greatest")
    return usage.group_by(keys).agg(counts.sum(), pl.min("least"), pl.max("greatest"))


def _crawls(trail: pl.DataFrame) -> pl.Series:
    """Whether each row's visitor hurries from page to page to page, which would make pages look like parts."""
    hurried = (pl.col("kind") == "page") & pl.col("unasked") & IS_SERVED & ~NAMES_ITSELF
    steps = for_visitor(trail, hurried & pl.lit(named_by(trail, hurried & (pl.col("delay") <= PROMPT_SECONDS))))
    return (steps >= _CRAWLING_STEPS) & (for_visitor(trail, IS_CLICK & pl.col("parent").is_not_null()) < steps)


def _repeated_posts(rows: pl.DataFrame) -> pl.Series:
    posts = rows.select("who", "page", "parameter", "second").with_row_index().filter(rows["is_post"])
    again = posts.filter(pl.col("second").diff().over("who", "page", "parameter") <= _REPEAT_SECONDS)
    return flags(rows, again["index"])


def _is_move() -> pl.Expr:
    """The size must change too, or a query that only defeats caches would pass."""
    size, key = pl.col("bytes"), pl.col("query_key")
    resized = (size.diff().abs() > size / 100).fill_null(True)
    stays = ~changes("who") & ~changes("page") & (pl.col("second").diff() <= VISIT_SECONDS)
    return stays & key.is_not_null() & key.ne_missing(key.shift()) & resized
