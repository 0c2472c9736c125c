"""Page relevance, and the measures between sessions. Numba is imported only to measure."""

from trodden.similarity.measures import between, dissimilarity
from trodden.similarity.relevance import PageNorms, relevance
from trodden.similarity.vectors import MEASURES, Vectors

__all__ = ["MEASURES", "PageNorms", "Vectors", "between", "dissimilarity", "relevance"]
