"""Clustering methods, their validity, and a segment's description."""

from trodden.segments.estimator import Segments
from trodden.segments.methods import METHODS

__all__ = ["METHODS", "Segments"]
