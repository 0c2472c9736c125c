"""Statistics, flows, funnels, comparisons, itemsets, rules and sequences."""

from typing import TYPE_CHECKING

from trodden.lazy import loader
from trodden.patterns.backtracks import missing_links
from trodden.patterns.comparison import changes
from trodden.patterns.errors import faults, records_failures, slow_pages
from trodden.patterns.figures import Totals, frequencies, stats, totals
from trodden.patterns.flows import ELSEWHERE, ENTERED, LEFT, Neighbours, neighbours, step_flow, transitions
from trodden.patterns.folders import url_tree
from trodden.patterns.funnels import Funnel, funnel
from trodden.patterns.periods import Comparison, Period, compare_periods
from trodden.patterns.timeline import Traffic, rhythm, traffic

if TYPE_CHECKING:
    from trodden.patterns.mining import NoPatternsWarning, itemsets, rules, sequences

__all__ = [
    "ELSEWHERE",
    "ENTERED",
    "LEFT",
    "Comparison",
    "Funnel",
    "Neighbours",
    "NoPatternsWarning",
    "Period",
    "Totals",
    "Traffic",
    "changes",
    "compare_periods",
    "faults",
    "frequencies",
    "funnel",
    "itemsets",
    "missing_links",
    "neighbours",
    "records_failures",
    "rhythm",
    "rules",
    "sequences",
    "slow_pages",
    "stats",
    "step_flow",
    "totals",
    "traffic",
    "transitions",
    "url_tree",
]
__getattr__ = loader(__name__, {"mining": ["NoPatternsWarning", "itemsets", "rules", "sequences"]})
