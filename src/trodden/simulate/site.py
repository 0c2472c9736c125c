"""The simulated site's pages, and the truths that are planted in it."""

from itertools import count, islice
from typing import NamedTuple

import numpy as np
import polars as pl

HOST = "example.com"
ORIGIN = f"https://www.{HOST}"
SHARED = -1


class Planted(NamedTuple):
    """What a correct analysis should find. Each pair reads from the first page to the second."""

    rule: tuple[str, str] = ("/offers", "/newsletter")
    funnel: tuple[str, ...] = ("/cart", "/checkout/delivery", "/checkout/payment", "POST /checkout")
    leak: str = "/checkout/delivery"
    goal: str = "POST /checkout"
    leads_to_goal: str = "/shop/size-guide"
    missing_link: tuple[str, str] = ("/help/orders/cancel-an-order", "/help/returns/start-a-return")
    broken_link: tuple[str, str] = ("/guides/kit-list", "/guides/winter-kit-list")
    broken_asset: tuple[str, str] = ("/blog", "/images/blog-banner.jpg")
    server_error: tuple[str, str] = ("/shop", "/shop/compare")
    slow_page: str = "/shop/gift-finder"
    sign_out: str = "/account/sign-out"
    blocked_engine: str = "bingbot"


PLANTED = Planted()


class Section(NamedTuple):
    """The part of the site that one kind of visitor keeps to."""

    kind: str
    home: str
    share: float
    stay: float
    fixed: tuple[str, ...]
    folders: dict[str, str]
    titles: str


SECTIONS = (
    Section(
        "shoppers",
        "/shop",
        share=0.36,
        stay=25,
        fixed=(PLANTED.leads_to_goal, PLANTED.slow_page),
        folders={"tents": "{}-tent", "boots": "{}-boots", "jackets": "{}-jacket", "packs": "{}-pack"},
        titles="alpine summit ridge forest coastal nomad fjord canyon tundra meadow glacier harbour",
    ),
    Section(
        "trip planners",
        "/guides",
        share=0.26,
        stay=70,
        fixed=(PLANTED.broken_link[0],),
        folders={"hiking": "{}-trails", "camping": "{}-campsites", "climbing": "{}-crags"},
        titles="dolomites highlands pyrenees lofoten tatras snowdonia patagonia yosemite corsica tasmania",
    ),
    Section(
        "blog readers",
        "/blog",
        share=0.21,
        stay=95,
        fixed=(),
        folders={"stories": "a-week-of-{}", "photos": "{}-in-pictures", "opinion": "in-praise-of-{}"},
        titles="rain mud snow sunrises bothies night-walks river-crossings wild-swims fog slow-travel",
    ),
    Section(
        "help seekers",
        "/help",
        share=0.17,
        stay=35,
        fixed=PLANTED.missing_link,
        folders={"orders": "{}-orders", "returns": "{}-returns", "repairs": "{}-repairs"},
        titles="late international gift express in-store damaged weekend trade student seasonal",
    ),
)
KINDS = tuple(section.kind for section in SECTIONS)
THANKS = "/checkout/thanks"
SHARED_PAGES = ("/", "/about", "/contact", "/account", PLANTED.sign_out, *PLANTED.rule, *PLANTED.funnel[:-1], THANKS)


def lay_out(size: int, rng: np.random.Generator) -> pl.DataFrame:
    """One row for each page: its section, its rank there by popularity, and its usual size, stay and serve time."""
    per_section = np.diff(np.linspace(0, size - len(SHARED_PAGES), len(SECTIONS) + 1).astype(int))
    names = [*SHARED_PAGES]
    for section, pages in zip(SECTIONS, per_section, strict=True):
        names += _page_names(section, pages)
    section_of = np.repeat([SHARED, *range(len(SECTIONS))], [len(SHARED_PAGES), *per_section])
    stay = np.array([*(section.stay for section in SECTIONS), 15])[section_of] * rng.lognormal(0, 0.3, size)
    seconds = rng.lognormal(np.log(0.08), 0.3, size)
    for home in (section.home for section in SECTIONS):
        stay[names.index(home)] = 10
    stay[[names.index(page) for page in PLANTED.missing_link]] = 8, 90
    seconds[names.index(PLANTED.slow_page)] = 2.6
    weights = rng.lognormal(np.log(28_000), 0.5, size).astype(np.int64)
    table = pl.DataFrame({"page": names, "section": section_of, "bytes": weights, "stay": stay, "seconds": seconds})
    return table.with_columns(rank=pl.int_range(pl.len()).over("section"))


def _page_names(section: Section, size: int) -> list[str]:
    made = (
        f"{section.home}/{folder}/{pattern.format(title)}{f'-{edition}' if edition > 1 else ''}"
        for edition in count(1)
        for title in section.titles.split()
        for folder, pattern in section.folders.items()
    )
    return [section.home, *section.fixed, *islice(made, size - 1 - len(section.fixed))]
