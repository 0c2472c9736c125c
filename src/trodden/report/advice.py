"""Ranking the things to do by what is at stake now."""

from collections.abc import Iterable

from trodden.report.blocks import Action

MOST_ACTIONS = 5
FEWEST_PEOPLE = 3
"""Nothing that concerns people is put forward for fewer."""
_URGENCIES = ("urgent", "fault", "idea")


def ranked(offered: Iterable[Action]) -> list[Action]:
    """Urgent things, then other faults, then ideas. What another item explains is left out: one cause is one item."""
    worth = [each for each in offered if each.people >= FEWEST_PEOPLE or each.section == "bots"]
    kept = [each for each in worth if not any(each.subject in other.explains for other in worth if other is not each)]
    return sorted(kept, key=lambda each: (_URGENCIES.index(each.urgency), -each.stake, each.title))[:MOST_ACTIONS]
