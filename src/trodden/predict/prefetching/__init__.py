"""From sessions to prefetch rules that a browser obeys, with what they will save and waste."""

from trodden.predict.prefetching.plan import Prefetch, prefetch

__all__ = ["Prefetch", "prefetch"]
