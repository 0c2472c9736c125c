"""Rows with a parent, nested."""

import math
from typing import NamedTuple

from trodden.report import words
from trodden.report.blocks import Tree

FIRST_BRANCHES, _MOST_OPENED = 12, 30


class Branch(NamedTuple):
    path: str
    label: str
    link: str | None
    share: float
    amount: str
    lift: float
    children: list["Branch"]


def branches(tree: Tree) -> list[Branch]:
    """In the rows' order. A folder without a title that only holds one other gives way to it."""
    rows = tree.nodes.to_dicts()
    most = max(row[tree.weight] or 0 for row in rows) or 1
    made = {
        row["path"]: Branch(
            row["path"],
            row.get("title") or row["path"],
            row.get("link"),
            (row[tree.weight] or 0) / most,
            words.written(row[tree.weight], tree.unit),
            row.get("lift") or 1,
            [],
        )
        for row in rows
    }
    roots: list[Branch] = []
    for row in rows:
        (made[row["parent"]].children if row["parent"] in made else roots).append(made[row["path"]])
    return [_shortened(root) for root in roots]


def most_telling(roots: list[Branch]) -> Branch | None:
    """The branch to show open: the one that most sets this tree's visits apart, or else the busiest."""
    openable = (each for each in roots if 0 < len(each.children) <= _MOST_OPENED)
    return max(openable, key=lambda each: each.share * math.log(each.lift), default=None)


def _shortened(branch: Branch) -> Branch:
    only = branch.children[0] if len(branch.children) == 1 else None
    if only and only.share == branch.share and branch.label == branch.path:
        return _shortened(only)
    return branch._replace(children=[_shortened(child) for child in branch.children])
