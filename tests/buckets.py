"""Sessions dealt into buckets by visitor, as a large input is."""

import pickle

import cloudpickle
import numpy as np
import polars as pl

from trodden.sessions import Bucketed, Sessions
from trodden.sessions.counting import visitors


class Split(Bucketed):
    """`count` buckets, with an empty one at each end. As on a cluster, work and results travel as pickles."""

    def __init__(self, sessions, count=3):
        self.account, self.bots, self.coverage = sessions.account, sessions.bots, sessions.coverage
        self.store, self.size, self.passes, self.parts = sessions.store, len(sessions), 0, []
        outside = sessions.others.filter(pl.col("session").is_null())["visitor"].fill_null(0).to_numpy()
        for number in range(-1, count + 1):
            numbers = np.flatnonzero(visitors(sessions) % count == number).astype(np.int32)
            part = sessions._subset(numbers, outside % count == number)
            self.parts.append((part.views, part.others, numbers))

    def __len__(self):
        return self.size

    def __reduce__(self):
        raise AssertionError("Work must not hold on to the buckets.")

    def each(self, work):
        self.passes += 1
        work = pickle.loads(cloudpickle.dumps(work))
        for views, others, numbers in self.parts:
            bucket = Sessions(views, others, self.account)
            bucket.numbers = numbers
            yield pickle.loads(cloudpickle.dumps(work(bucket)))
