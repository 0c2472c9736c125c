"""`Segments`, the one interface to every clustering method."""

from collections.abc import Mapping
from copy import copy
from functools import cached_property
from math import isqrt
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.arrays import Array
from trodden.display import document
from trodden.errors import TooLittleDataError, TroddenError
from trodden.estimator import Estimator
from trodden.saved import open_model, save_model, with_params
from trodden.segments import continuity, description, fitting, items
from trodden.segments.description import UNPLACED, Description
from trodden.segments.features import by_label
from trodden.segments.holdout import CURVE_SCHEMA
from trodden.segments.methods import METHODS
from trodden.segments.methods.base import NOISE, Placed, SoftPlacer
from trodden.segments.methods.topics import Topics
from trodden.segments.options import settings_of
from trodden.segments.storage import pack, unpack
from trodden.segments.titles import NO_TITLES, Titles, read_titles, with_titles
from trodden.sessions import Bucketed, Sessions, require_bucketed, require_sessions
from trodden.sessions.counting import visitors
from trodden.sessions.merging import added
from trodden.store.cluster import in_blocks

# Files hold these names. One that is added needs a default in `load`, and one that is renamed its old name there.
_SAVED = (
    *("labels_", "apart_", "n_clusters_", "notes_", "chosen_", "curve_"),
    *("_of", "_seed", "_placer", "_numbers", "_members", "_description", "_names", "_titles", "_sets_apart"),
)


class Segments(Estimator):
    """Segments of visits, or with `of` of visitors or pages. `docs/segments.md` describes the methods and options.

    An option left at `None` is chosen from the data. After `fit`:

    - `labels_`: each item's segment, or -1 for noise. Segments are numbered from the largest, unless they keep a
      previous model's numbers. Visitors are in the order of their ids, and pages in that of `sessions.pages`.
    - `apart_`: whether an item says too little to count in its segment. The mixture labels such items too.
    - `n_clusters_`; `names_`, by number; `curve_`, the held-out bits at each k; `chosen_`, values taken from the data.
    - `notes_`: sentences on sampling, too little data or no structure.

    >>> sessions = Sessions.from_lists([["/shop/a", "/shop/b"]] * 60 + [["/help/a", "/help/b"]] * 40)
    >>> Segments(2).fit(sessions).names_
    ['Shop', 'Help']
    """

    _of: str
    _given: Bucketed
    _sampled: Array | None = None
    """The numbers of the visits that were fitted, once `place_all` has labelled more."""

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = "auto",
        method: str = "mixture",
        random_state: int | None = 0,
        *,
        of: str = "sessions",
        measure: str | None = None,
        algorithm: str | None = None,
        threshold: float | None = None,
        radius: float | None = None,
        min_samples: int | None = None,
        fuzziness: float | None = None,
        bins: int | None = None,
        sample_size: int | None = None,
    ) -> None:
        self.n_clusters, self.method, self.random_state, self.of = n_clusters, method, random_state, of
        self.measure, self.algorithm, self.threshold, self.radius = measure, algorithm, threshold, radius
        self.min_samples, self.fuzziness, self.bins, self.sample_size = min_samples, fuzziness, bins, sample_size

    def check_options(self) -> None:
        """Raise what `fit` would for a wrong option, before any data is read."""
        settings_of(self.get_params())

    def fit(
        self, sessions: Sessions, y: None = None, *, previous: "Segments | None" = None, titles: Titles | None = None
    ) -> Self:
        """Segments that a `previous` model also has keep its numbers and names. For `titles`, see `read_titles`."""
        name, of, settings, notes = settings_of(self.get_params())
        if not len(require_sessions(sessions)):
            raise TooLittleDataError("There are no sessions to segment. `trodden sessions` shows where the lines went.")
        previous = copy(previous)  # it may be this very model
        if previous is not None:
            previous.require_fit()
            if previous._of != of:
                raise TroddenError(f"The previous model groups {previous._of}, so it cannot name segments of {of}.")
        self._titles = read_titles(titles, sessions) if titles is not None else getattr(previous, "_titles", NO_TITLES)
        self._given, sessions = sessions, with_titles(sessions, self._titles)
        self._of, self._seed, self._sampled = of, settings.seed, None
        if of == "pages":
            pages, clustered = items.transpose(sessions, settings.rng)
            if len(clustered.pages) == items.SHARED_SESSIONS:
                notes.append(f"Pages were compared on a sample of {items.SHARED_SESSIONS:,} sessions.")
        else:
            clustered = self._items(sessions)
        fit = fitting.run(name, clustered, settings, of)
        self._placer, self._sets_apart = fit.placer, fit.sets_apart
        self.chosen_ = {name: np.asarray(value).item() for name, value in fit.chosen.items()}
        self._sessions: Sessions | None = sessions
        for cached in ("_description", "_names"):
            vars(self).pop(cached, None)

        clusters, self.apart_ = self._place(clustered)
        self._numbers, self.n_clusters_ = _by_size(clusters[~self.apart_], fit.placer.has_noise)
        self.labels_ = self._numbers[clusters]
        if of == "pages":
            self._members = pl.DataFrame({"page": pages, "segment": self.labels_})
            self.labels_, self.apart_ = self._label(sessions)
        if previous is not None and min(previous.n_clusters_, self.n_clusters_) > 1:
            self._continue_from(previous, sessions)
        self._members = items.listed(sessions, of, self.labels_).with_columns(apart=self.apart_)
        self.curve_ = pl.DataFrame(schema=CURVE_SCHEMA) if fit.curve is None else fit.curve
        self.notes_ = notes + fit.notes + fitting.verdict(fit, self.n_clusters_, of)
        return self

    def place_all(self, sessions: Bucketed, sampled: Array, titles: Titles | None = None) -> Self:
        """After a fit on the visits numbered `sampled`, label all of `sessions` and count each segment over them."""
        assert self._sessions is not None
        self._titles = self._titles if titles is None else read_titles(titles, sessions)
        bare, depth = self._for_placing(), description.section_depth(self._sessions, self.apart_)

        def place(bucket: Sessions) -> tuple[Array, Array, Array, description.Sizes]:
            labels, apart = bare._label(bare._titled(bucket))
            return bucket.numbers, labels, apart, description.Sizes.of(bucket, labels, apart, depth)

        labels, apart, sizes = np.empty(len(sessions), np.int32), np.empty(len(sessions), bool), None
        for numbers, own_labels, own_apart, more in sessions.each(place):
            labels[numbers], apart[numbers], sizes = own_labels, own_apart, added(sizes, more)
        assert sizes
        self._description = self._description.of_whole(sizes, sampled)
        self.labels_, self.apart_, self._given, self._sampled = labels, apart, sessions, sampled
        self.notes_ = [
            note.replace(f"all {len(sampled):,} were", f"all {len(sessions):,} were") for note in self.notes_
        ]
        self.notes_.append(
            f"Segments' sizes are of all {len(sessions):,} visits, and the rest of what describes them is from a "
            f"random {len(sampled):,}."
        )
        return self

    def fit_predict(self, sessions: Sessions, y: None = None) -> NDArray[np.int32]:
        return self.fit(sessions).labels_

    def predict(self, sessions: Sessions) -> NDArray[np.int32]:
        """The segment of each session, visitor or page. Pages that the model has not seen are no obstacle."""
        return self._label(self._titled(sessions))[0]

    def predict_proba(self, sessions: Sessions) -> NDArray[np.float64]:
        """Each item's membership of each segment, for the methods `mixture`, `fuzzy` and `gaussian`."""
        placed = self._items(self._titled(sessions))
        if self._of == "pages" or not isinstance(self._placer, SoftPlacer):
            if self.n_clusters_ == 1 and self._of != "pages":
                return np.ones((len(placed), 1))
            raise TroddenError("Memberships need the method mixture, fuzzy or gaussian, on sessions or visitors.")
        shares = self._placer.memberships(placed)
        return (by_label(self._numbers[: shares.shape[1]], self._names.height) @ shares.T).T

    def segment_names(self, sessions: Bucketed, titles: Titles | None = None) -> pl.Series:
        """The name of each visit's segment, or `Unplaced` for noise and for a visit that says too little."""
        return self.segment_column(sessions, titles).cast(pl.String)

    def segment_column(self, sessions: Bucketed, titles: Titles | None = None) -> pl.Series:
        """The `segment_names` as an enum, in a byte for each visit."""
        self.require_fit()
        if self._of == "pages":
            raise TroddenError("This model groups pages. To place visits, fit one of sessions or of visitors.")
        if self._sessions is not None and sessions is self._given and self._of == "sessions":
            labels = np.where(self.apart_, NOISE, self.labels_).astype(np.int32, copy=False)
        else:
            bare = self._for_placing()
            if titles is not None:
                bare._titles = pl.concat([read_titles(titles, require_bucketed(sessions)), self._titles])
            labels = require_bucketed(sessions).per_visit(bare._visit_labels)
        names = [UNPLACED, *self.names_]
        labels -= NOISE
        return pl.Series("segment", names, pl.Enum(list(dict.fromkeys(names)))).gather(labels.view(np.uint32))

    def _visit_labels(self, sessions: Sessions) -> NDArray[np.int32]:
        labels, apart = self._label(self._titled(sessions))
        return np.where(apart, NOISE, labels)[self._item_of(sessions)].astype(np.int32)

    @property
    def names_(self) -> list[str]:
        return self._names["name"].to_list()

    def number_of(self, segment: int | str) -> int:
        """The number of the segment with this number or name, in any letter case."""
        return continuity.number_of(self.names_, segment)

    def rename(self, names: Mapping[int | str, str]) -> Self:
        """Give segments, by number or name, new names. A saved model keeps them, and hands them on as `previous`."""
        if names:
            self._names = continuity.renamed(self._names, names)
        return self

    def describe(self) -> pl.DataFrame:
        """A row for each segment: its name, size, telling pages, differences, medians and a real typical visit."""
        table = self._description.segments
        return table.select("segment", self._named(table["segment"].to_numpy()), pl.exclude("segment", "name"))

    def telling_pages(self) -> pl.DataFrame:
        """For each segment's top pages, the `share` of its visits that see them, and that over other visits' share."""
        return self._description.telling_pages

    def differences(self) -> pl.DataFrame:
        """Where a segment's `share` of a channel, device, country, return or event really differs from `others`."""
        return self._description.differences

    def one_page_visits(self) -> pl.DataFrame:
        """The visits that are shown apart, by the section that they land in."""
        return self._description.one_page_visits

    def members(self, sessions: Sessions | None = None, titles: Titles | None = None) -> pl.DataFrame:
        """A row for each session, visitor or page with its segment and name: of the fitted data, or of `sessions`."""
        self.require_fit()
        if sessions is None:
            members = self._all_members()
        else:
            labels, apart = self._label(self._titled(sessions, titles))
            members = items.listed(sessions, self._of, labels).with_columns(apart=apart)
        return members.with_columns(self._named(members["segment"].to_numpy()))

    def summary(self) -> dict[str, Any]:
        """What `trodden segments --json` prints."""
        self.require_fit()
        tables = {"segments": self.describe(), "one_page_visits": self.one_page_visits(), "curve": self.curve_}
        tables["differences"] = self.differences()
        facts = {"method": self.method, "of": self._of, "n_clusters": self.n_clusters_, "chosen": self.chosen_}
        return facts | {name: table.to_dicts() for name, table in tables.items()} | {"notes": self.notes_}

    def map(self, size: int = 1500) -> pl.DataFrame:
        """An `x` and a `y` for a sample of the sessions that are not shown apart: similar ones lie together."""
        from trodden.segments.map import flat_map

        self.require_fit()
        if self._sessions is None or self._of == "pages":
            raise TroddenError(
                "A map needs the sessions: it is for a model of sessions or visitors, straight from fit."
            )
        labels, apart = self._by_session(self._sessions)
        chosen = np.sort(np.random.default_rng(self._seed).permutation(np.flatnonzero(~apart))[: min(size, 10_000)])
        x, y = flat_map(self._sessions[chosen], self._seed).T
        table = pl.DataFrame(
            {"session": chosen if self._sampled is None else self._sampled[chosen], "segment": labels[chosen]}
        )
        return table.with_columns(self._named(labels[chosen]), x=x, y=y)

    def lattice(self) -> pl.DataFrame:
        """The self-organising map: each unit's `row`, `column` and `segment`, and the sessions that it won, `hits`."""
        from trodden.segments.methods.som import Lattice

        self.require_fit()
        if not isinstance(self._placer, Lattice):
            raise TroddenError("Only the method som has a picture, and only when it finds two or more segments.")
        row, column = divmod(np.arange(len(self._placer.units)), isqrt(len(self._placer.units)))
        segments = self._numbers[self._placer.clusters]
        return pl.DataFrame({"row": row, "column": column, "segment": segments, "hits": self._placer.hits})

    def picture(self) -> str:
        """The self-organising map, as SVG."""
        return document(self)

    def without_visits(self) -> "Segments":
        """A copy that places and names as this does, and holds nothing of any one visit."""
        bare, nothing = copy(self), slice(0)
        bare._names, bare._description = self._names, self._description.without_visits()
        bare.labels_, bare.apart_, bare._members = self.labels_[nothing], self.apart_[nothing], self._members[nothing]
        bare._sampled = None
        return bare

    def _for_placing(self) -> "Segments":
        """A copy that is small enough to send to each bucket, and can only label."""
        bare = copy(self)
        kept = ("_of", "_placer", "_numbers", "_titles", "_sets_apart", "n_clusters_", *self.get_params())
        bare.__dict__ = {name: getattr(self, name) for name in kept}
        return bare

    def save(self, path: str | Path) -> None:
        """The file names only public pages, unless the method needs others to place by: see `docs/segments.md`."""
        self.require_fit()
        state = {name: getattr(self, name) for name in _SAVED}
        state["_members"] = self._all_members()
        state["_placer"] = self._placer.without_names()
        if self._sessions is not None:
            public = self._sessions.public_pages
            state["_description"] = self._description.only_of(public)
            state["_titles"] = self._titles.filter(pl.col("page").is_in(public.implode()))
        arrays: dict[str, Array] = {}
        parts = {"params": self.get_params(), "state": state}
        facts = {part: {name: pack(value, arrays) for name, value in each.items()} for part, each in parts.items()}
        save_model(path, "segments", facts, arrays)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        with open_model(path, "segments") as (facts, arrays):
            model = with_params(cls, {name: unpack(value, arrays) for name, value in facts["params"].items()})
            METHODS[model.method.lower()].load()
            state = {name: unpack(value, arrays) for name, value in facts["state"].items() if name in _SAVED}
            if "_names" not in state:
                names = state["_description"].segments.filter(pl.col("segment") != NOISE)["name"]
                state |= {"_names": continuity.name_table(names), "_sets_apart": bool(state["apart_"].any())}
            state.setdefault("_titles", NO_TITLES)
            vars(model).update({name: state[name] for name in _SAVED}, _sessions=None)
        return model

    @cached_property
    def _names(self) -> pl.DataFrame:
        self.require_fit()
        assert self._sessions is not None, "a loaded model comes with its names"
        if self._of == "pages":
            return continuity.name_table(description.name_pages(self._sessions, self.labels_))
        keywords: list[str] = self._placer.keywords.to_list() if isinstance(self._placer, Topics) else []
        by_number = {self._numbers[cluster]: word for cluster, word in enumerate(keywords)}
        labels, apart = self._by_session(self._sessions)
        return continuity.name_table(description.name_visits(self._sessions, labels, apart, by_number, self._seed))

    @cached_property
    def _description(self) -> Description:
        self.require_fit()
        assert self._sessions is not None, "a loaded model comes with its description"
        if self._of == "pages":
            return description.describe_pages(self._sessions, self.labels_)
        return description.describe_visits(self._sessions, *self._by_session(self._sessions), self._seed)

    def _all_members(self) -> pl.DataFrame:
        if self._sampled is None:
            return self._members
        whose = {"session": np.arange(len(self._given), dtype=np.int32), "visitor": self._given.per_visit(visitors)}
        return pl.DataFrame(whose | {"segment": self.labels_, "apart": self.apart_})

    def _continue_from(self, previous: "Segments", sessions: Sessions) -> None:
        labels, apart = previous._label(previous._titled(sessions))
        before, now = np.where(apart, NOISE, labels), np.where(self.apart_, NOISE, self.labels_)
        numbers, self._names = continuity.carry_over(previous._names, before, self.names_, now)
        numbers = np.append(numbers, NOISE).astype(np.int32)
        self._numbers, self.labels_ = numbers[self._numbers], numbers[self.labels_]

    def _named(self, labels: Array) -> pl.Series:
        return pl.Series("name", [UNPLACED, *self.names_]).gather(labels - NOISE)

    def _titled(self, sessions: Sessions, titles: Titles | None = None) -> Sessions:
        self.require_fit()
        given = NO_TITLES if titles is None else read_titles(titles, require_sessions(sessions))
        return with_titles(require_sessions(sessions), pl.concat([given, self._titles]))

    def _label(self, sessions: Sessions) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
        """Each item's segment, and whether it is shown apart."""
        if not len(sessions):
            return np.empty(0, np.int32), np.empty(0, bool)
        if self._of == "pages":
            labels = items.place_pages(sessions, self._members.select("page", "segment")).astype(np.int32)
            return labels, np.zeros(len(labels), bool)
        clusters, apart = self._place(self._items(sessions))
        return self._numbers[clusters], apart

    def _place(self, sessions: Sessions) -> Placed:
        clusters, says_little = map(np.concatenate, zip(*in_blocks(self._placer.placed, sessions), strict=True))
        return Placed(clusters, says_little & self._sets_apart)

    def _items(self, sessions: Sessions) -> Sessions:
        return items.pool_visitors(sessions) if self._of == "visitors" else sessions

    def _item_of(self, sessions: Sessions) -> Array | slice:
        return items.visitor_numbers(sessions) if self._of == "visitors" else slice(None)

    def _by_session(self, sessions: Sessions) -> tuple[Array, Array]:
        item = self._item_of(sessions) if self._sampled is None else self._sampled
        return self.labels_[item], self.apart_[item]


def _by_size(clusters: Array, has_noise: bool) -> tuple[NDArray[np.int32], int]:
    """Each cluster's segment number, and how many there are. A cluster that won no item gives way."""
    sizes = np.bincount(clusters[clusters != NOISE], minlength=fitting.MAX_CLUSTERS)
    numbers = np.where(sizes > 0, np.argsort(np.argsort(-sizes, kind="stable")), NOISE if has_noise else 0)
    return np.append(numbers, NOISE).astype(np.int32), int((sizes > 0).sum())
