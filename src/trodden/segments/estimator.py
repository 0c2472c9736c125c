"""`Segments`, the one interface to every clustering method."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.arrays import Array
from trodden.errors import TooLittleDataError, TroddenError
from trodden.estimator import Estimator
from trodden.saved import open_model, save_model
from trodden.segments import fitting, items
from trodden.segments.description import NOISE_NAME, Description, describe_pages, describe_visits
from trodden.segments.features import by_label
from trodden.segments.holdout import CURVE_SCHEMA
from trodden.segments.methods.base import NOISE, SoftPlacer
from trodden.segments.options import settings_of
from trodden.segments.storage import pack, unpack
from trodden.sessions import Sessions, require_sessions
from trodden.store.cluster import in_blocks

_RESULTS = "labels_", "apart_", "n_clusters_", "notes_", "chosen_", "curve_"
_SAVED = *_RESULTS, "_of", "_seed", "_placer", "_numbers", "_members", "_description"


class Segments(Estimator):
    """Kinds of visit, or with `of` of visitor or page. `docs/segments.md` describes the methods and their options.

    An option left at `None` is chosen from the data. After `fit`:

    - `labels_`: each item's segment, numbered from the largest, or -1 for noise. Visitors are in the order of their
      ids, and pages in that of `sessions.pages`.
    - `apart_`: whether an item has one page and is shown apart. The mixture labels such items too.
    - `n_clusters_`, `names_`; `curve_`, the held-out bits that chose k; `chosen_`, other values taken from the data.
    - `notes_`: sentences on sampling, too little data or no structure.
    """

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

    def fit(self, sessions: Sessions, y: None = None) -> Self:
        name, of, settings, notes = settings_of(self.get_params())
        if not len(require_sessions(sessions)):
            raise TooLittleDataError("There are no sessions to segment. `trodden sessions` shows where the lines went.")
        if of == "pages":
            pages, clustered = items.transpose(sessions, settings.rng)
            if not len(clustered):
                raise TooLittleDataError("Pages are grouped by the sessions that they share, and no session has two.")
            if len(clustered.pages) == items.SHARED_SESSIONS:
                notes.append(f"Pages were compared on a sample of {items.SHARED_SESSIONS:,} sessions.")
        else:
            clustered = items.pool_visitors(sessions) if of == "visitors" else sessions
        fit, self.apart_, remarks = fitting.run(name, clustered, settings, of)
        self._of, self._seed, self._placer = of, settings.seed, fit.placer
        self.chosen_ = {name: np.asarray(value).item() for name, value in fit.chosen.items()}
        self._sessions: Sessions | None = sessions
        vars(self).pop("_description", None)

        clusters = self._place(clustered)
        self._numbers, self.n_clusters_ = _by_size(clusters[~self.apart_], fit.placer.has_noise)
        self.labels_ = self._numbers[clusters]
        if of == "pages":
            self._members = pl.DataFrame({"page": pages, "segment": self.labels_})
            self.labels_, self.apart_ = self.predict(sessions), np.zeros(len(sessions.pages), bool)
        self._members = items.listed(sessions, of, self.labels_).with_columns(apart=self.apart_)
        self.curve_ = pl.DataFrame(schema=CURVE_SCHEMA) if fit.curve is None else fit.curve
        self.notes_ = notes + remarks + self._verdict(settings.n_clusters, remarks)
        return self

    def fit_predict(self, sessions: Sessions, y: None = None) -> NDArray[np.int32]:
        return self.fit(sessions).labels_

    def predict(self, sessions: Sessions) -> NDArray[np.int32]:
        """The segment of each session, visitor or page. Pages that the model has not seen are no obstacle."""
        self.require_fit()
        if not len(require_sessions(sessions)):
            return np.empty(0, np.int32)
        if self._of == "pages":
            return items.place_pages(sessions, self._members.select("page", "segment")).astype(np.int32)
        return self._numbers[self._place(self._items(sessions))]

    def predict_proba(self, sessions: Sessions) -> NDArray[np.float64]:
        """Each item's membership of each segment, for the methods `mixture`, `fuzzy` and `gaussian`."""
        self.require_fit()
        if self._of == "pages" or not isinstance(self._placer, SoftPlacer):
            if self.n_clusters_ == 1 and self._of != "pages":
                return np.ones((len(self._items(sessions)), 1))
            raise TroddenError("Memberships need the method mixture, fuzzy or gaussian, on sessions or visitors.")
        shares = self._placer.memberships(self._items(require_sessions(sessions)))
        return (by_label(self._numbers[: shares.shape[1]], self.n_clusters_) @ shares.T).T

    @property
    def names_(self) -> list[str]:
        return self.describe().filter(pl.col("segment") != NOISE)["name"].to_list()

    def describe(self) -> pl.DataFrame:
        """A row for each segment: its name, size, telling pages, entries, exits, medians and a real typical visit."""
        return self._description.segments

    def telling_pages(self) -> pl.DataFrame:
        """For each segment's top pages, the `share` of its visits that see them, and that over other visits' share."""
        return self._description.telling_pages

    def one_page_visits(self) -> pl.DataFrame:
        """The visits that are shown apart, by the section that they land in."""
        return self._description.one_page_visits

    def members(self, sessions: Sessions | None = None) -> pl.DataFrame:
        """A row for each session, visitor or page with its segment and name: of the fitted data, or of `sessions`."""
        names = pl.Series([NOISE_NAME, *self.names_])
        members = self._members if sessions is None else items.listed(sessions, self._of, self.predict(sessions))
        return members.with_columns(name=names.gather(members["segment"] - NOISE))

    def summary(self) -> dict[str, Any]:
        """What `trodden segments --json` prints."""
        self.require_fit()
        tables = {"segments": self.describe(), "one_page_visits": self.one_page_visits(), "curve": self.curve_}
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
        table = pl.DataFrame({"session": chosen, "segment": labels[chosen], "x": x, "y": y})
        named = table.join(self.describe(), on="segment", maintain_order="left")
        return named.select("session", "segment", "name", "x", "y")

    def picture(self) -> str:
        """The self-organising map, as SVG."""
        from trodden.segments.methods.som import Lattice
        from trodden.segments.picture import draw_lattice

        self.require_fit()
        if not isinstance(self._placer, Lattice):
            raise TroddenError("Only the method som has a picture, and only when it finds two or more segments.")
        return draw_lattice(self._placer, self._numbers, self.names_)

    def save(self, path: str | Path) -> None:
        self.require_fit()
        arrays: dict[str, Array] = {}
        params = {name: pack(value, arrays) for name, value in self.get_params().items()}
        state = {name: pack(getattr(self, name), arrays) for name in _SAVED}
        save_model(path, "segments", {"params": params, "state": state}, arrays)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        with open_model(path, "segments") as (facts, arrays):
            model = cls(**{name: unpack(value, arrays) for name, value in facts["params"].items()})
            vars(model).update({name: unpack(facts["state"][name], arrays) for name in _SAVED}, _sessions=None)
        return model

    @cached_property
    def _description(self) -> Description:
        self.require_fit()
        assert self._sessions is not None, "a loaded model comes with its description"
        if self._of == "pages":
            return describe_pages(self._sessions, self.labels_)
        return describe_visits(self._sessions, *self._by_session(self._sessions), self._seed)

    def _place(self, sessions: Sessions) -> Array:
        return np.concatenate(in_blocks(self._placer.place, sessions))

    def _items(self, sessions: Sessions) -> Sessions:
        return items.pool_visitors(sessions) if self._of == "visitors" else sessions

    def _by_session(self, sessions: Sessions) -> tuple[Array, Array]:
        item = items.visitor_numbers(sessions) if self._of == "visitors" else slice(None)
        return self.labels_[item], self.apart_[item]

    def _verdict(self, wanted: int | None, remarks: list[str]) -> list[str]:
        if self.curve_.height and self.n_clusters_ == 1:
            return [f"No distinct kinds were found: no grouping of these {self._of} holds up on held-out data."]
        if self.n_clusters_ == 0:
            return ["No dense groups were found: everything is noise."]
        if self.n_clusters_ == 1 and not wanted and not isinstance(self._placer, fitting.Everyone):
            return [f"No distinct kinds were found: this method puts the {self._of} in one group."]
        if wanted and self.n_clusters_ < wanted and not any("asked for" in each for each in remarks):
            return [f"{wanted} segments were asked for, but this method could tell only {self.n_clusters_} apart."]
        return []


def _by_size(clusters: Array, has_noise: bool) -> tuple[NDArray[np.int32], int]:
    """Each cluster's segment number, and how many there are. A cluster that won no item gives way."""
    sizes = np.bincount(clusters[clusters != NOISE], minlength=fitting.MAX_CLUSTERS)
    numbers = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.append(np.where(sizes > 0, numbers, NOISE if has_noise else 0), NOISE).astype(np.int32), int(
        (sizes > 0).sum()
    )
