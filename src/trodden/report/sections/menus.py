"""A short menu for each audience, cut from the URL tree."""

import polars as pl

from trodden.directories import Directories, menus
from trodden.report import words
from trodden.report.blocks import Block, Findings, Text, Tree, beside, folded
from trodden.report.study import Study

_ENTRIES = 20
_OPEN_MENUS, _MOST_MENUS = 4, 48


def find(study: Study) -> Findings:
    model = menus(study.visits, random_state=study.site.random_state)
    method = f"Community directories by {model.method_.upper()}, judged on later visits. {model.verdict_}"
    return Findings(draw(model), {"menus": model.trees_, "menu_scores": model.scores_}, method=method)


def draw(model: Directories) -> list[Block]:
    for_all = model.single_ if model.recommended_ == "single" else model.popular_
    shared = _menu("One menu for everyone", for_all, "Shares are of the visits that go beyond the home page.")
    own = [
        _menu(name, model.trees_.filter(community=community), f"This audience is {words.share(share)} of such visits.")
        for community, name, share in model.communities_["community", "name", "share"].head(_MOST_MENUS).rows()
    ]
    notes = Text(" ".join(model.notes_))
    if model.recommended_ != model.method_:
        lead = Text("One short menu serves people about as well as one for each audience would.", "finding")
        return [lead, shared, folded("The menus for each audience", beside(*own)), notes]
    coverage = words.share(model.scores_.filter(method=model.method_)["coverage"][0])
    lead = Text(
        "People would find things sooner with a short menu for their own audience than with one for all. "
        f"Of what later visits sought beyond the home page, their menus held {coverage}.",
        "finding",
    )
    others = folded("The other menus, and one for everyone", beside(*own[_OPEN_MENUS:], shared))
    return [lead, beside(*own[:_OPEN_MENUS]), others, notes]


def _menu(title: str, entries: pl.DataFrame, note: str) -> Tree:
    return Tree(title, entries.filter(pl.col("share") > 0).head(_ENTRIES), "share", "share", note)
