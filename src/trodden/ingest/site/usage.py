"""How browsers use each URL: the counts that the site model is learnt from. They add up across buckets."""

import polars as pl

from trodden.ingest.ordering import changes
from trodden.ingest.site.trails import (
    IS_GET,
    NAMES_ITSELF,
    PROMPT_SECONDS,
    VISIT_SECONDS,
    ends_visit,
    flags,
    for_visitor,
    has_later_sibling,
    named_by,
)
from trodden.sessions.events import IS_SERVED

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

_HAS_PARENT = pl.col("parent").is_not_null()
IS_STEP = pl.col("kind").is_in(["page", "speculative"]) & IS_GET
IS_CLICK = IS_STEP & ~pl.col("unasked") & ~NAMES_ITSELF
IS_PART = ((pl.col("kind") == "asset") | pl.col("unasked")) & (pl.col("kind") != "icon") & ~NAMES_ITSELF


def usage_of(trail: pl.DataFrame) -> pl.DataFrame:
    """`COUNTS` for each `FORM`, with two of its visitors, its `bytes`, and how often its views load parts."""
    rows = _described(trail)
    is_post, asked, has_parts, went_on = pl.col("is_post"), ~pl.col("unasked"), pl.col("has_parts"), pl.col("went_on")
    counts, on_server, loads = pl.col("counts"), pl.col("counts") & (pl.col("origin") == "server"), pl.col("loads")
    # Many crawlers give each URL as its own referrer.
    linked = on_server & _HAS_PARENT & (~NAMES_ITSELF | pl.col("parameter").is_not_null() | is_post)
    inside = linked | (on_server & pl.col("is_orphan"))
    entered = counts & ~_HAS_PARENT & ~pl.col("is_orphan")
    queried = counts & asked & pl.col("query_key").is_not_null()
    is_sample = linked & loads & pl.col("previous").is_null()
    signs = rows.lazy().select(
        *FORM,
        fetches=counts,
        entered=entered,
        inside=inside,
        linked=linked,
        unasked=linked & ~asked & IS_SERVED,
        linked_by_loaders=linked & loads,
        unasked_by_loaders=linked & loads & ~asked & IS_SERVED,
        opened=on_server & (went_on | (has_parts & (asked | ~pl.col("has_prompt_parts")))),
        passed_over=linked & pl.col("passed_over"),
        heralds=inside & pl.col("heralds"),
        repeats=on_server & IS_SERVED & pl.lit(_repeated_posts(rows)),
        moves=counts & IS_GET & asked & _is_move(),
        queried=queried,
        entered_with_query=queried & entered & (changes("who") | (pl.col("second").diff() > VISIT_SECONDS)),
        confirmed=linked & (went_on | has_parts),
        abandoned=linked & loads & ~went_on & ~has_parts & ~pl.col("is_last"),
        stems=is_sample & went_on,
        stems_with_parts=is_sample & went_on & has_parts,
        leaves=is_sample & ~went_on,
        leaves_with_parts=is_sample & ~went_on & has_parts,
        chromium_leaves=is_sample & ~went_on & pl.col("is_chromium"),
        chromium_leaves_with_parts=is_sample & ~went_on & has_parts & pl.col("is_chromium"),
        bytes=pl.when(counts).then("bytes"),
        squares=pl.when(counts).then(pl.col("bytes").cast(pl.Float64) ** 2),
        least=pl.when(counts).then("visitor"),
    )
    return summed(signs.with_columns(greatest="least"), *FORM).collect()


def _described(trail: pl.DataFrame) -> pl.DataFrame:
    """The requests that are not plainly assets, with what their neighbours say of them."""
    kind, is_post, host = pl.col("kind"), pl.col("method") == "POST", pl.col("referrer_host").to_physical()
    # An orphan names a page that was never fetched, on the host that its visitor's last linked request named.
    last_link = (pl.col("place") * _HAS_PARENT).cum_max()
    is_orphan = ~_HAS_PARENT & _HAS_PARENT.gather(last_link) & (pl.col("who").gather(last_link) == pl.col("who"))
    trail = trail.with_columns(
        is_post=is_post,
        is_orphan=(is_orphan & (host.gather(last_link) == host)).fill_null(False),
        went_on=named_by(trail, IS_CLICK),
        has_parts=named_by(trail, IS_PART),
        has_prompt_parts=named_by(trail, IS_PART & (pl.col("delay") <= 2 * PROMPT_SECONDS)),
        passed_over=has_later_sibling(trail, IS_CLICK),
        loads=for_visitor(trail, (kind == "asset") & _HAS_PARENT) > 0,
        is_last=ends_visit(trail, IS_STEP),
        counts=(IS_SERVED | (is_post & (pl.col("status") < 400))) & ~pl.lit(_crawls(trail)),
    )
    trail = trail.with_columns(heralds=(pl.col("is_orphan") & changes("referrer_page")).shift(-1))
    is_wanted = (kind != "asset") & (kind != "icon") & (IS_GET | is_post) & pl.col("page").is_not_null()
    return trail.drop("row", "lines", "delay", "place", "referrer_host", "host").filter(is_wanted)


def summed(usage: pl.LazyFrame, *keys: str) -> pl.LazyFrame:
    """`least` and `greatest` differ where two or more visitors had a share in the counts."""
    counts = pl.exclude(*FORM, *keys, "least", "greatest")
    return usage.group_by(keys).agg(counts.sum(), pl.min("least"), pl.max("greatest"))


def _crawls(trail: pl.DataFrame) -> pl.Series:
    """Whether each row's visitor hurries from page to page to page, which would make pages look like parts."""
    hurried = (pl.col("kind") == "page") & pl.col("unasked") & IS_SERVED & ~NAMES_ITSELF
    steps = for_visitor(trail, hurried & pl.lit(named_by(trail, hurried & (pl.col("delay") <= PROMPT_SECONDS))))
    return (steps >= _CRAWLING_STEPS) & (for_visitor(trail, IS_CLICK & _HAS_PARENT) < steps)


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
