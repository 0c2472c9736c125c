"""The URLs whose use belies their name: parts and calls that look like pages, and pages that look like neither."""

import polars as pl

from trodden.ingest.lines.resource_types import IS_DOCUMENT, KNOWN_ADMIN
from trodden.ingest.site.usage import FORM, summed
from trodden.sessions.distinct import map_each
from trodden.store.schema import KIND

FEWEST_FETCHES = 4
UNASKED_SHARE = 0.7
SMALL_BYTES = 2000
_ENOUGH_WITNESSES = 20
GROUNDS = {
    "unasked": "Browsers fetch it by themselves, and nobody goes on from it.",
    "never_shown": "Scripts fetch it while its referrer stays on show, and nothing names it as a referrer.",
    "script_post": "Scripts post to it as a page loads, or again and again.",
    "opened": "People open it, and their later requests name it as a referrer.",
}
_IS_AUTOMATIC = (pl.col("witnessed") >= FEWEST_FETCHES) & (pl.col("automatic") >= UNASKED_SHARE * pl.col("witnessed"))
RULING_SCHEMA: dict[str, pl.DataType] = {
    "page": pl.Categorical(),
    "parameter": pl.Categorical(),
    "kind": KIND,
    "is_post": pl.Boolean(),
    "template": pl.String(),
    "ground": pl.String(),
    "learnt": KIND,
}
SEVERAL_VISITORS = pl.col("least") != pl.col("greatest")


def rule_on(usage: pl.DataFrame, referrers_name_pages: bool) -> pl.DataFrame:
    """Each `FORM` whose first guess was wrong, with the kind that was `learnt`, the `ground`, and the `template`."""
    usage = _with_witnesses(usage)
    return pl.concat([_parts(usage), _script_posts(usage), _pages(usage)]) if referrers_name_pages else _pages(usage)


def _with_witnesses(usage: pl.DataFrame) -> pl.DataFrame:
    """Bots fetch and post at once too. Where enough visitors load assets, only they show what browsers do unasked."""
    suffix = "_by_loaders" if usage["linked_by_loaders"].sum() >= _ENOUGH_WITNESSES else ""
    return usage.with_columns(witnessed="linked" + suffix, automatic="unasked" + suffix)


def _templates() -> dict[str, pl.Expr]:
    """The families that a URL belongs to. Evidence about one member speaks for the others."""
    name, parameter = pl.col("page").cast(pl.String), "?" + pl.col("parameter").cast(pl.String)
    path, query = name.str.splitn("?", 2).struct[0], parameter.fill_null("")
    return {
        "numbered": name.str.replace_all(r"\d+|:id", "N").str.replace_all("=[^&]*", "") + query,
        "folder": path.str.extract(r"^/[^/]+/", 0) + "*" + query,
        "ending": "*" + path.str.extract(r"/[^/.]+$|\.[A-Za-z]+$", 0) + query,
        "query": "*" + parameter,
        "own": name + query,
    }


def _by_template(forms: pl.DataFrame, grounds: dict[str, pl.Expr], *templates: str) -> pl.DataFrame:
    """The forms for which one of `grounds` holds in one of their families, with the first such."""
    names = forms.select(**{name: each for name, each in _templates().items() if name in templates})
    ground = pl.coalesce(pl.when(holds).then(pl.lit(name)) for name, holds in grounds.items())
    found = []
    for name in names:
        members = forms.lazy().with_columns(template=name).drop_nulls("template")
        families = summed(members, "template").select("template", ground=ground).drop_nulls()
        found.append(members.join(families, on="template"))
    return pl.concat(pl.collect_all(found)).unique(FORM, keep="first")


def _ruling(forms: pl.DataFrame, learnt: pl.Expr) -> pl.DataFrame:
    return forms.select(*FORM, "template", "ground", learnt=learnt.cast(KIND))


def _parts(usage: pl.DataFrame) -> pl.DataFrame:
    linked, opened, size = pl.col("linked"), pl.col("opened"), (pl.col("bytes") / pl.col("fetches")).fill_nan(None)
    is_page = ~pl.col("is_post") & (pl.col("kind") == "page")
    shown = usage.lazy().filter(is_page, opened > 0)
    page_size = shown.select(pl.sum("bytes") / pl.sum("fetches")).fill_nan(0).collect().item()

    def forms(among: pl.Expr | bool) -> pl.DataFrame:
        rows = usage.filter(is_page & among)
        return rows.filter(~map_each(rows["page"], pl.col("page").str.contains(IS_DOCUMENT)))

    inside, entered = pl.col("inside"), pl.col("entered")
    is_known = (inside >= FEWEST_FETCHES) & SEVERAL_VISITORS & (opened <= inside / 100)
    is_small = (size < min(SMALL_BYTES, page_size / 5)) & (pl.col("passed_over") >= pl.max_horizontal(2, linked / 3))
    grounds = {
        "unasked": is_known & _IS_AUTOMATIC & (entered <= 2 * inside),
        "never_shown": is_known
        & (entered <= inside / 5)
        & (is_small | (pl.col("heralds") >= pl.max_horizontal(3, inside / 4))),
    }
    # A site may have millions of pages. Name their families only in the ways that the likely parts bear out.
    is_likely = (pl.col("automatic") + pl.col("heralds") > 0) | ((size < SMALL_BYTES) & (pl.col("passed_over") > 0))
    likely = forms(is_likely)
    ways = [way for way in _templates() if _by_template(likely, grounds, way).height]
    parts = _by_template(forms(True) if ways else likely.clear(), grounds, *ways or ["own"])
    waits_for_people = (pl.col("ground") == "unasked") & (linked >= FEWEST_FETCHES) & (pl.col("unasked") == 0)
    is_call = (size.mean().over("template") < SMALL_BYTES) | (pl.col("ground") == "never_shown")
    learnt = pl.when(is_call).then(pl.lit("background")).otherwise(pl.lit("asset"))
    return _ruling(parts.filter(opened <= inside / 100, ~waits_for_people), learnt)


def _script_posts(usage: pl.DataFrame) -> pl.DataFrame:
    is_repeated = (pl.col("witnessed") >= _ENOUGH_WITNESSES) & (pl.col("repeats") >= 0.75 * pl.col("fetches"))
    grounds = {"script_post": SEVERAL_VISITORS & (_IS_AUTOMATIC | is_repeated)}
    return _ruling(_by_template(usage.filter("is_post"), grounds, "own", "numbered"), pl.lit("script_post"))


def _pages(usage: pl.DataFrame) -> pl.DataFrame:
    """Pages under names that are usually something else. One person's admin screens stay what they seem."""
    forms = usage.filter(pl.col("kind").is_in(["background", "feed", "admin"]), ~pl.col("is_post"))
    forms = forms.filter(~map_each(forms["page"], pl.col("page").str.contains(KNOWN_ADMIN)))
    opened, fetches = pl.col("opened"), pl.col("fetches")
    grounds = {"opened": (opened >= 2) & (opened >= fetches / 5) & SEVERAL_VISITORS}
    pages = _by_template(forms, grounds, "own", "folder")
    is_data = pl.col("page").cast(pl.String).str.contains(r"\.(?:json|xml)$") | (pl.col("unasked") > fetches / 2)
    fits_its_family = (opened >= fetches / 5) | ((fetches < 2 * FEWEST_FETCHES) & ~is_data)
    return _ruling(pages.filter(fits_its_family), pl.lit("page"))
