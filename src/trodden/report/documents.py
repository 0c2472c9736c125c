"""Models as files of their own: the page in which to browse directories, and a self-organising map's picture."""

import numpy as np
import polars as pl

from trodden.directories import Directories
from trodden.report import page, words
from trodden.report.blocks import Block, Chart, Column, Table, Terms, Text, Tree, beside
from trodden.report.drawing.templating import Canvas, templates
from trodden.segments import Segments

MOST_ENTRIES = 30_000
_SITES_SHOWN, _HOSTS_SHOWN = 5, 20
_COVERAGES = np.arange(1, 21) / 20
_METHODS = {
    "ocdm": "Categories that are visited together (OCDM)",
    "opdm": "Hidden interests (OPDM)",
    "ocpdm": "Hidden interests, from clusters (OCPDM)",
    "popular": "The most visited, for everyone",
}
_MEANINGS = {
    "Coverage": "How often the hidden category is in the directory.",
    "Shrinkage": "How much smaller the directory is than the tree of all that was visited.",
    "User gain": "The effort saved when the category is there.",
    "Net gain": "The same, less the effort wasted when it is not.",
}


def to_document(thing: object) -> str:
    if isinstance(thing, Segments):
        return templates.get_template("lattice.svg").render(units=thing.lattice().to_dicts(), names=thing.names_)
    if isinstance(thing, Directories):
        return _directories(thing)
    raise TypeError(f"{type(thing).__name__} has no document")


def _directories(model: Directories) -> str:
    title, noun = (
        ("Menus for each audience", "menu") if model.directory is None else ("Community directories", "directory")
    )
    is_worthwhile = model.recommended_ == model.method_
    lead = (
        f"People would find things sooner with a {noun} for their own interests than with one for all."
        if is_worthwhile
        else f"One {noun} for everyone serves about as well as one for each group of people would."
    )
    facts = f"From {model.mapping_['sessions']:,} visits. Each entry has the share of the group's visits that reach it."
    everyone = _tree(
        model, "Everyone", model.single_ if model.recommended_ == "single" else model.popular_, "All visits"
    )
    own = [
        _tree(model, name, model.trees_.filter(community=community), f"{visits:,} visits ({words.share(share)})")
        for community, name, visits, share in model.communities_["community", "name", "sessions", "share"].rows()
    ]
    parts: dict[str, list[Block]] = {
        "": [*(Text(each, "warning") for each in model.warnings_), Text(lead, "finding"), Text(facts)],
        words.counted(len(own), "community", "communities"): [
            beside(*own, everyone) if is_worthwhile else beside(everyone, *own)
        ],
        "How well they serve": _scores(model),
    }
    if model.directory is not None:
        parts["What was mapped"] = _mapping(model)
    return page.render("layout.html", Canvas("still"), title, parts=parts)


def _tree(model: Directories, name: str, entries: pl.DataFrame, about: str) -> Tree:
    """A site's own entries are links. In a web directory, each category has its busiest sites under it."""
    most = MOST_ENTRIES // (model.communities_.height + 1)
    note = f"{about} · {words.counted(entries.height, 'entry', 'entries')}"
    note += f", of which the {most:,} most visited are here and all are in directories.json" * (entries.height > most)
    nodes = entries.head(most).select("path", "parent", "share", "lift", title="label")
    if model.directory is None:
        links = model.sites_.select("link", path="category").unique("path", keep="first")
        return Tree(name, nodes.join(links, on="path", how="left", maintain_order="left"), "share", "share", note)
    sites = model.sites_.filter(pl.col("category").is_in(nodes["path"].implode()))
    leaves = (
        sites.group_by("category", maintain_order=True)
        .head(_SITES_SHOWN)
        .select(
            "link",
            path=pl.col("category") + " " + pl.col("site"),
            parent="category",
            title=pl.when("inferred").then(pl.col("site") + " (inferred)").otherwise("site"),
        )
    )
    nodes = nodes.with_columns(pl.col("title").str.replace_all("_", " "))
    return Tree(name.replace("_", " "), pl.concat([nodes, leaves], how="diagonal_relaxed"), "share", "share", note)


def _scores(model: Directories) -> list[Block]:
    columns = (
        Column("method", "Grouping people by", "text", names=_METHODS),
        Column("coverage", "Coverage", "share"),
        Column("size", "Size"),
        Column("shrinkage", "Shrinkage", "share"),
        Column("path_length", "Path length", "number"),
        Column("user_gain", "User gain", "share"),
        Column("net_gain", "Net gain", "share"),
        Column("popular_net_gain", "The most visited, at that size", "share"),
    )
    note = (
        f"On the last {model.mapping_['test_sessions']:,} visits, which had no part in fitting. A category is hidden "
        "from each, and then sought in the directories that the rest of the visit is given."
    )
    series = {}
    for (method,), curve in model.curve_.sort("coverage").group_by("method", maintain_order=True):
        gains = np.interp(_COVERAGES, curve["coverage"], curve["net_gain"].clip(-0.2), np.nan, np.nan)
        series[_METHODS[method]] = pl.Series(gains, nan_to_null=True).to_list()
    labels = [words.share(each) for each in _COVERAGES]
    chart = Chart("Net gain as the directories grow", labels, series, "lines", "share", "By their coverage.")
    said = " ".join([model.verdict_, *model.notes_])
    scores = Table("scores", "Scores", model.scores_, columns, note)
    return [scores, beside(chart, Terms("What the scores mean", _MEANINGS)), Text(said), Text(model.attribution_ or "")]


def _mapping(model: Directories) -> list[Block]:
    noise, mapped, inferred = (words.share(model.mapping_[f"{name}_share"]) for name in ("noise", "mapped", "inferred"))
    said = (
        f"{noise} of the views were advertising, tracking or content delivery. Of the rest, the directory lists "
        f"{mapped}, and {inferred} more have a category inferred from the company that they keep."
    )
    columns = Column("host", "Host", "text"), Column("views", "Views"), Column("inferred", "Inferred category", "text")
    return [
        Text(said),
        Table("hosts", "Busiest unlisted hosts", model.unmapped_, columns, bar="views", rows=_HOSTS_SHOWN),
    ]
