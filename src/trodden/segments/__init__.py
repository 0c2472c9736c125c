"""Clustering methods, their validity, and a segment's description."""

from trodden.segments.comparison import compare, measures_experiment
from trodden.segments.estimator import Segments
from trodden.segments.finding import find_segments, in_segment, segmented
from trodden.segments.methods import METHODS
from trodden.segments.titles import read_titles
from trodden.segments.validity import validity

__all__ = [
    "METHODS",
    "Segments",
    "compare",
    "find_segments",
    "in_segment",
    "measures_experiment",
    "read_titles",
    "segmented",
    "validity",
]
