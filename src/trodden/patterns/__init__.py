"""Breakdowns, goals, funnels, paths, retention, comparisons, faults, itemsets, rules and sequences."""

from typing import TYPE_CHECKING

from trodden.lazy import loader
from trodden.patterns.backtracks import missing_links, shows_backtracks
from trodden.patterns.cohorts import retention, retention_caveat
from trodden.patterns.comparison import Comparison, changes, compare_periods
from trodden.patterns.coverage import Period, log_span, missing_days, visits_in
from trodden.patterns.errors import faults, records_failures, slow_pages
from trodden.patterns.figures import Totals, frequencies, stats, totals
from trodden.patterns.folders import url_tree
from trodden.patterns.funnels import Funnel, funnel
from trodden.patterns.goals import named_goals, unreached
from trodden.patterns.navigation import ELSEWHERE, ENTERED, LEFT, Neighbours, flows, neighbours, step_flow, transitions
from trodden.patterns.periods import default_periods
from trodden.patterns.routes import likely_goal
from trodden.patterns.step_matrix import paths
from trodden.patterns.timeline import Traffic, rhythm, traffic, trends
from trodden.patterns.touches import ranking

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
    "default_periods",
    "faults",
    "flows",
    "frequencies",
    "funnel",
    "itemsets",
    "likely_goal",
    "log_span",
    "missing_days",
    "missing_links",
    "named_goals",
    "neighbours",
    "paths",
    "ranking",
    "records_failures",
    "retention",
    "retention_caveat",
    "rhythm",
    "rules",
    "sequences",
    "shows_backtracks",
    "slow_pages",
    "stats",
    "step_flow",
    "totals",
    "traffic",
    "transitions",
    "trends",
    "unreached",
    "url_tree",
    "visits_in",
]
__getattr__ = loader(__name__, {"mining": ["NoPatternsWarning", "itemsets", "rules", "sequences"]})
