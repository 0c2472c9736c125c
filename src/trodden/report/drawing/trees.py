"""Rows with a parent, nested."""

from typing import NamedTuple

from trodden.report import words
from trodden.report.blocks import Tree


class Branch(NamedTuple):
    path: str
    label: str
    link: str | None
    share: float
    amount: str
    children: list["Branch"]


def branches(tree: Tree) -> list[Branch]:
    """In the rows' order. A folder without a label or link that only holds one other gives way to it."""
    rows = tree.nodes.to_dicts()
    most = max(row[tree.weight] or 0 for row in rows) or 1
    made = {
        row["path"]: Branch(
            row["path"],
            row.get("title") or row["path"],
            row.get("link"),
            (row[tree.weight] or 0) / most,
            words.written(row[tree.weight], tree.unit),
            [],
        )
        for row in rows
    }
    roots: list[Branch] = []
    for row in rows:
        (made[row["parent"]].children if row["parent"] in made else roots).append(made[row["path"]])
    return [_shortened(root) for root in roots]


def _shortened(branch: Branch) -> Branch:
    only = branch.children[0] if len(branch.children) == 1 else None
    if only and only.share == branch.share and branch.label == branch.path:
        return _shortened(only)
    return branch._replace(children=[_shortened(child) for child in branch.children])
