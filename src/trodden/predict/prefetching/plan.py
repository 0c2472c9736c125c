"""`prefetch`: choose rules on earlier sessions, replay later ones, then choose again on all."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from trodden.display import notebook_html
from trodden.errors import TooLittleDataError, TroddenError
from trodden.output import write_folder
from trodden.predict.periods import Window, first_later, latest
from trodden.predict.prefetching.amounts import Amount
from trodden.predict.prefetching.choosing import (
    LEAST_PROBABILITY,
    affordable,
    bytes_allowed,
    choose_warm,
    fit_budget,
    rank_links,
    steps_of,
)
from trodden.predict.prefetching.files import rules_json, script
from trodden.predict.prefetching.replaying import Replay, replay, replay_cache
from trodden.predict.prefetching.urls import LEAST_PEOPLE, judge_urls, main_site, requests_of
from trodden.progress import announce
from trodden.sessions import Sessions

MOST_PER_PAGE = 10


@dataclass(frozen=True)
class Prefetch:
    """What to prefetch, and what that did for the last fifth of the sessions when chosen from the rest.

    `rules` has `page` and `page_url`, the `url` that it prefetches, and that one's `probability`, `clicks`, `people`
    and `bytes`. `left_out` has each `url` that must not be prefetched, with its `views` and `reason`. `warm` lists URLs
    for an empty cache, busiest first, and `cache` compares that with plain LRU.
    """

    rules: pl.DataFrame
    replay: Replay
    cache: pl.DataFrame
    warm: list[str]
    left_out: pl.DataFrame
    notes: list[str]
    parameters: list[str]
    """The query parameters that tell the site's pages apart."""

    def _repr_html_(self) -> str | None:
        return notebook_html(self)

    def summary(self) -> dict[str, Any]:
        return {
            "rules": self.rules.height,
            "pages": self.rules["page_url"].n_unique(),
            "replay": self.replay._asdict(),
            "cache": self.cache.to_dicts(),
            "warm": len(self.warm),
            "left_out": dict(self.left_out["reason"].value_counts().sort("reason").iter_rows()),
            "notes": self.notes,
        }

    def write(self, folder: str | Path) -> None:
        """Write `prefetch.js`, `rules.json`, `warm.txt`, and the two tables for checking them."""
        targets = dict(self.rules.group_by("page_url", maintain_order=True).agg("url").iter_rows())
        files: dict[str, str | pl.DataFrame] = {
            "prefetch.js": script(targets, self.parameters),
            "rules.json": rules_json(targets),
            "warm.txt": "".join(f"{url}\n" for url in self.warm),
            "rules.csv": self.rules,
            "left-out.csv": self.left_out,
        }
        write_folder(Path(folder), files)


def prefetch(
    sessions: Sessions,
    *,
    budget: str = "50%",
    top: int = 3,
    never: Sequence[str] = (),
    allow: Sequence[str] = (),
    max_size: str = "1MB",
    max_rules: int = 1_000,
    cache_size: str | None = "25%",
    window: Window = None,
) -> Prefetch:
    """Choose up to `top` URLs to prefetch on each page.

    `budget` bounds the bytes fetched in vain: a share of the bytes of the pages viewed, or a size for each view.
    `never` takes page patterns to leave out, and `allow` those that only look as if they act.
    `cache_size` is a size, or a share of the size of all pages; None leaves out `cache` and `warm`.
    """
    announce("Choosing what to prefetch")
    sessions = latest(sessions, window)
    _check(sessions, top, max_rules)
    largest = Amount.parse("--max-size", max_size)
    if largest.is_share:
        raise TroddenError(f"--max-size takes a size such as 500kB, not {max_size!r}.")
    never, allow = ([each] if isinstance(each, str) else each for each in (never, allow))
    urls = judge_urls(sessions, never, allow, largest.value)
    has_sizes = urls["bytes"].count() > 0
    # A download counts as an ordinary page, or one large file would pay for any amount of waste.
    size = pl.when(~pl.col("is_download")).then("bytes")
    urls = urls.with_columns(size=size.fill_null(size.median()).fill_null(1))
    own = urls.filter(pl.col("refused").ne_missing("other_site"))
    allowance = Amount.parse("--budget", budget, has_sizes)

    steps = steps_of(requests_of(sessions), urls).join(
        own.select("served"), on="served", how="semi", maintain_order="left"
    )
    is_later = pl.col("session") >= first_later(sessions)
    earlier, later = steps.filter(~is_later), steps.filter(is_later)
    if not (earlier["next"].count() and later["next"].count()):
        raise TooLittleDataError(
            "Prefetch rules take clicks from one page to another, both in the first four fifths of the visits and in"
            " the last. Give it a longer log."
        )
    trial, spent = fit_budget(rank_links(earlier, urls, top, max_rules), earlier, later, allowance)
    final = affordable(rank_links(steps, urls, top, max_rules), spent * bytes_allowed(allowance, steps))
    source, target = urls[final["source"]], urls[final["next"]]
    rules = final.select("probability", "clicks", "people", bytes=target["bytes"].round().cast(pl.Int64))
    rules = source.select("page", page_url="url", url=target["url"]).hstack(rules)
    cache, warm = pl.DataFrame(), []
    if cache_size is not None:
        capacity = Amount.parse("--cache-size", cache_size, has_sizes).of(float(own["size"].sum()))
        cache = replay_cache(later, trial, choose_warm(earlier, urls, capacity), urls["size"].to_list(), capacity)
        warm = urls["url"].gather(choose_warm(steps, urls, capacity)).to_list()
    return Prefetch(
        rules=rules,
        replay=replay(later, trial, has_sizes),
        cache=cache,
        warm=warm,
        left_out=urls.drop_nulls("refused").select(
            pl.col("served").cast(pl.String).alias("url"), "views", reason="refused"
        ),
        notes=_notes(sessions, rules, has_sizes),
        parameters=_parameters(own),
    )


def _check(sessions: Sessions, top: int, max_rules: int) -> None:
    if sessions.account.forward_proxy:
        raise TroddenError("A forward proxy's log holds other people's sites. Prefetch rules need the site's own log.")
    if not 1 <= top <= MOST_PER_PAGE:
        raise TroddenError(f"--top takes 1 to {MOST_PER_PAGE} URLs for each page, not {top}.")
    if max_rules < 1:
        raise TroddenError(f"--max-rules must be at least 1, not {max_rules}.")


def _parameters(urls: pl.DataFrame) -> list[str]:
    names = urls["url"].str.extract(r"(\?.*)").drop_nulls().str.extract_all(r"[?&][\w.-]+=").explode().drop_nulls()
    return names.str.strip_chars("?&=").str.to_lowercase().unique().sort().to_list()


def _notes(sessions: Sessions, rules: pl.DataFrame, has_sizes: bool) -> list[str]:
    notes = []
    if site := main_site(sessions):
        notes.append(f"The log holds several sites, and these rules are for {site}. Choose another with --site.")
    if sessions.account.dropped.get("speculative", 0) > sessions.views.height / 20:
        notes.append(
            "Browsers prefetch some of this site's pages already. A click on such a page reaches no log, so its link"
            " looks less used than it is. If they do so through prefetch.js, its tag needs data-log-views."
        )
    if not has_sizes:
        notes.append("The input has no sizes, so all pages count as equally large.")
    if rules.is_empty():
        notes.append(
            f"Nothing is worth prefetching: a link needs {LEAST_PEOPLE} people and {LEAST_PROBABILITY:.0%} of its"
            " page's views, a URL that is safe to fetch, and room in the budget."
        )
    return notes
