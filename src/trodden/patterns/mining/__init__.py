"""Frequent itemsets, sequences and association rules."""

from trodden.patterns.mining.api import itemsets, rules, sequences
from trodden.patterns.mining.contrast import contrast
from trodden.patterns.mining.thresholds import NoPatternsWarning

__all__ = ["NoPatternsWarning", "contrast", "itemsets", "rules", "sequences"]
