"""A short menu for each audience, cut from the URL tree."""

import polars as pl
from markupsafe import Markup

from trodden.directories import Directories, menus
from trodden.report import words
from trodden.report.drawing.blocks import aside, beside, branches, folded, sentence, tree
from trodden.report.section import Findings, Study

_ENTRIES = 20
_OPEN_MENUS, _MOST_MENUS = 4, 48


def find(study: Study) -> Findings:
    model = menus(study.sessions, random_state=study.random_state)
    method = f"Community directories by {model.method_.upper()}, judged on later visits. {model.verdict_}"
    tables = {"menus": model.trees_, "menu_scores": model.scores_}
    return Findings(draw(model), tables, method=method)


def draw(model: Directories) -> list[Markup]:
    for_all = model.single_ if model.recommended_ == "single" else model.popular_
    shared = _menu("One menu for everyone", for_all, "Shares are of the visits that go beyond the home page.")
    own = [
        _menu(
            words.text(name),
            model.trees_.filter(community=community),
            f"This audience is {words.share(share)} of such visits.",
        )
        for community, name, share in model.communities_["community", "name", "share"].head(_MOST_MENUS).rows()
    ]
    if model.recommended_ == model.method_:
        coverage = words.share(model.scores_.filter(method=model.method_)["coverage"][0])
        lead = sentence(
            "People would find things sooner with a short menu for their own audience than with one for all. "
            f"Of what later visits sought beyond the home page, their menus held {coverage}."
        )
        others = folded("The other audiences", beside(*own[_OPEN_MENUS:]))
        blocks = [lead, beside(*own[:_OPEN_MENUS]), others, folded("One menu for everyone", shared)]
    else:
        lead = sentence("One short menu serves people about as well as one for each audience would.")
        blocks = [lead, shared, folded("The menus for each audience", beside(*own))]
    return [*blocks, *map(aside, model.notes_)]


def _menu(title: str, entries: pl.DataFrame, note: str) -> Markup:
    return tree(title, branches(entries.filter(pl.col("share") > 0).head(_ENTRIES), "share", words.share), note)
