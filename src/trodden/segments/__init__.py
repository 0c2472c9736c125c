"""Clustering methods, their validity, and a segment's description."""

from trodden.segments.comparison import compare, measures_experiment
from trodden.segments.estimator import Segments
from trodden.segments.methods import METHODS
from trodden.segments.validity import validity

__all__ = ["METHODS", "Segments", "compare", "measures_experiment", "validity"]
