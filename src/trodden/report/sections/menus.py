"""A short menu for each audience, cut from the URL tree."""

import polars as pl
from markupsafe import Markup

from trodden.directories import Directories, menus
from trodden.report import words
from trodden.report.drawing.blocks import aside, beside, branches, folded, sentence, tree
from trodden.report.section import Findings, Study

_ENTRIES = 20
_MOST_MENUS = 12


def find(study: Study) -> Findings:
    model = menus(study.sessions, random_state=study.random_state)
    method = f"Community directories by {model.method_.upper()}, judged on later visits. {model.verdict_}"
    tables = {"menus": model.trees_, "menu_scores": model.scores_}
    return Findings(draw(model), tables, method=method)


def draw(model: Directories) -> list[Markup]:
    shared = _menu("One menu for everyone", model.popular_, "The share of all visits that reach each entry.")
    own = beside(
        *(
            _menu(words.text(name), model.trees_.filter(community=community), f"For {words.share(share)} of visits.")
            for community, name, share in model.communities_["community", "name", "share"].head(_MOST_MENUS).rows()
        )
    )
    best = model.scores_.filter(method=model.recommended_).row(0, named=True)
    found = f"On later visits, {words.share(best['coverage'])} of what people sought was in it."
    if model.recommended_ == "popular":
        lead = sentence(f"One menu of the busiest places serves people as well as one for each audience would. {found}")
        blocks = [lead, shared, folded("The menus for each audience", own)]
    else:
        lead = sentence(f"People find things sooner with a menu for their own audience than with one for all. {found}")
        blocks = [lead, own, folded("One menu for everyone", shared)]
    return [*blocks, *map(aside, model.notes_)]


def _menu(title: str, entries: pl.DataFrame, note: str) -> Markup:
    return tree(title, branches(entries.head(_ENTRIES), "share", words.share), note)
