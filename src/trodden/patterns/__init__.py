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

if TYPE_CHECKING:
    from trodden.patterns.mining import NoPatternsWarning, itemsets, rules, sequences

__all__ = [
    "missing_links",
    "shows_backtracks",
    "retention",
    "retention_caveat",
    "Comparison",
    "changes",
    "compare_periods",
    "Period",
    "log_span",
    "missing_days",
    "visits_in",
    "faults",
    "records_failures",
    "slow_pages",
    "Totals",
    "frequencies",
    "stats",
    "totals",
    "url_tree",
    "Funnel",
    "funnel",
    "named_goals",
    "unreached",
    "ELSEWHERE",
    "ENTERED",
    "LEFT",
    "Neighbours",
    "flows",
    "neighbours",
    "step_flow",
    "transitions",
    "default_periods",
    "likely_goal",
    "paths",
    "Traffic",
    "rhythm",
    "traffic",
    "trends",
    "NoPatternsWarning",
    "itemsets",
    "rules",
    "sequences",
]
__getattr__ = loader(__name__, {"mining": ["NoPatternsWarning", "itemsets", "rules", "sequences"]})
