"""The page to browse directories in: one file, with no script, that loads nothing."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from trodden.ingest.masking import MASK

if TYPE_CHECKING:
    from trodden.directories.estimator import Directories

MAX_ENTRIES = 30_000
SITES_SHOWN = 5
PLOT_WIDTH, PLOT_HEIGHT = 400, 200


@dataclass
class Entry:
    """The page opens the branch that is most `telling` of its community."""

    label: str
    share: float
    telling: float
    link: str | None
    sites: list[dict[str, Any]]
    children: list["Entry"] = field(default_factory=list)


def render(model: "Directories", own_host: str) -> str:
    sites = model.sites_.group_by("category", maintain_order=True).head(SITES_SHOWN).rows_by_key("category", named=True)
    for site in (site for listed in sites.values() for site in listed):
        site["link"] = _link(site["site"], own_host)
    is_site = model.directory is None
    everyone = model.single_ if model.recommended_ == "single" else model.popular_
    most = MAX_ENTRIES // (model.communities_.height + 1)

    def nested(tree: pl.DataFrame) -> list[Entry]:
        entries: dict[str | None, Entry] = {None: Entry("", 1, 0, None, [])}
        for row in tree.head(most).iter_rows(named=True):
            listed, telling = sites.get(row["path"], []), row["share"] * math.log(row["lift"] or 1)
            if is_site:
                entry = Entry(row["label"], row["share"], telling, listed[0]["link"] if listed else None, [])
            else:
                entry = Entry(row["label"].replace("_", " "), row["share"], telling, None, listed)
            entries[row["path"]] = entry
            entries[row["parent"]].children.append(entry)
        return entries[None].children

    communities = [
        {**community, "entries": nested(model.trees_.filter(community=community["community"]))}
        for community in model.communities_.to_dicts()
    ]
    templates = Environment(
        loader=PackageLoader("trodden.directories"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"percent": "{:.1%}".format, "whole_percent": "{:.0%}".format, "count": "{:,.0f}".format}
    return templates.get_template("page.html").render(
        model=model,
        is_site=is_site,
        communities=communities,
        everyone=nested(everyone),
        everyone_size=everyone.height,
        most=most,
        plot=_plot(model.curve_),
    )


def _link(site: str, own_host: str) -> str | None:
    """A web address, if the host is known and no id was masked."""
    address = own_host + site if site.startswith("/") else site
    is_whole = "." in address.partition("/")[0] and MASK not in address
    return "https://" + quote(address, safe="/?=&%:") if is_whole else None


def _plot(curve: pl.DataFrame) -> dict[str, Any]:
    """Net gain against coverage, in the picture's own units."""
    gains = [0.0, *curve["net_gain"]]
    low, high = int(max(min(gains), -0.2) * 5 // 1), int(max(gains) * 5 // 1) + 1

    def height(gain: Any) -> Any:
        return PLOT_HEIGHT * (high - 5 * gain) / (high - low)

    points = curve.select("method", x=(PLOT_WIDTH * pl.col("coverage")).round(1), y=height(pl.col("net_gain")).round(1))
    return {
        "width": PLOT_WIDTH,
        "height": PLOT_HEIGHT,
        "levels": [(step / 5, height(step / 5)) for step in range(low, high + 1)],
        "lines": points.rows_by_key("method"),
    }
