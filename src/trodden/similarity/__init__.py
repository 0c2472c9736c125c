"""Page relevance, the URL tree, and the measures between sessions. Numba is imported only to measure."""

from trodden.similarity.measures import between, dissimilarity
from trodden.similarity.relevance import PageNorms, relevance
from trodden.similarity.tree import UrlTree
from trodden.similarity.vectors import MEASURES, Vectors

__all__ = ["MEASURES", "PageNorms", "UrlTree", "Vectors", "between", "dissimilarity", "relevance"]
