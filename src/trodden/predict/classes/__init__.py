"""Classes of session, by their nearest neighbours."""

from trodden.predict.classes.classification import Classification, classify
from trodden.predict.classes.neighbours import NearestNeighbours

__all__ = ["Classification", "NearestNeighbours", "classify"]
