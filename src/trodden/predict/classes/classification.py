"""`classify`: learn classes of session, test them, and say what goes with each."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from trodden.display import notebook_html
from trodden.errors import TooLittleDataError, TroddenError
from trodden.output import as_records
from trodden.patterns.goals import Goals, named_goals
from trodden.patterns.mining import contrast
from trodden.predict.classes.examples import REACHED, goal_examples, goal_name
from trodden.predict.classes.labels import Labels, labelled_examples
from trodden.predict.classes.neighbours import NearestNeighbours
from trodden.predict.classes.quality import deal_folds, held_out_shares, quality_by_class
from trodden.progress import announce
from trodden.sessions import Bucketed, Sessions, require_bucketed

SAMPLE_SIZE = 20_000
_FEWEST_EXAMPLES = 10
_SMALLEST_SAMPLE = 100


@dataclass(frozen=True)
class Classification:
    """What `classify` found. `docs/classes.md` describes the tables' columns."""

    goal: str | None
    """The goal's name, or several joined by "or"."""
    goal_rate: float | None
    """The share of all sessions that reach the goal."""
    accuracy: float
    base_rate: float
    """The accuracy of always naming the commonest label."""
    quality: pl.DataFrame
    pages: pl.DataFrame
    sequences: pl.DataFrame
    notes: list[str]
    model: NearestNeighbours = field(repr=False)

    @property
    def verdict(self) -> str:
        """The held-out quality beside the base rate, in a sentence."""
        if self.goal is None:
            return (
                f"{self.accuracy:.1%} of held-out visits get the right label from their {self.model.n_neighbors_} "
                f"nearest neighbours by {self.model.measure}. "
                f"Always naming the commonest label, the base rate, gets {self.base_rate:.1%}."
            )
        row = self.quality.row(0, named=True)
        auc = f"AUC {row['auc']:.2f}, from {row['auc_low']:.2f} to {row['auc_high']:.2f}; chance is 0.50"
        finding = "tell" if row["auc_low"] > 0.5 else "do not tell"
        return (
            f"The earlier pages {finding} held-out visits apart ({auc}). Of the tenth that looked likeliest, "
            f"{row['top_tenth']:.1%} reached the goal, "
            f"against a base rate of {row['base_rate']:.1%} among those compared."
        )

    @property
    def associations(self) -> pl.DataFrame:
        """`pages` and `sequences` in one table, in which a page is a sequence of one."""
        pages = self.pages.with_columns(pl.concat_list("page")).rename({"page": "pages"})
        return pl.concat([pages, self.sequences])

    def predict(self, sessions: Sessions) -> pl.DataFrame:
        """Each session's likeliest `label`, and the `share` of its neighbours that have it."""
        announce("Labelling every visit")
        shares = self.model.predict_proba(sessions)
        label = pl.Series(self.model.classes_.tolist())[shares.argmax(axis=1)]
        return pl.DataFrame({"session": np.arange(len(sessions)), "label": label, "share": shares.max(axis=1)})

    def _repr_html_(self) -> str | None:
        return notebook_html(self)

    def summary(self) -> dict[str, Any]:
        """As `trodden classify --json` prints it."""
        facts = {name: value for name, value in vars(self).items() if name != "model"}
        facts = as_records(facts)
        return {"verdict": self.verdict, **facts, "measure": self.model.measure, "n_neighbors": self.model.n_neighbors_}


def classify(
    sessions: Bucketed,
    labels: Labels | None = None,
    *,
    goal: Goals = None,
    label_column: str | None = None,
    measure: str = "auto",
    n_neighbors: int | None = None,
    p: float = 3,
    top: int = 10,
    sample_size: int = SAMPLE_SIZE,
    random_state: int | None = 0,
) -> Classification:
    """Learn from `labels`, or from whether sessions reach a `goal` such as `/thanks`, `POST /checkout` or `purchase`.

    Of several goals, the first that a session reaches counts.
    `labels` is a label or None for each session, or a table or its file, with a column `session` or `visitor` and a
    column `label`. At most `sample_size` sessions are used. `measure`, `n_neighbors` and `p` go to `NearestNeighbours`.
    The `auto` measure is `cosine` for a goal, and for labels the better of `cosine` and `iass`.

    >>> sessions = Sessions.from_lists([["/offer", "/thanks"]] * 50 + [["/blog", "/about"]] * 100)
    >>> classify(sessions, goal="sale=/thanks").pages["page"].to_list()
    ['/offer']
    """
    require_bucketed(sessions)
    if sample_size < _SMALLEST_SAMPLE:
        raise TroddenError(f"sample_size must be {_SMALLEST_SAMPLE} or more, not {sample_size}.")
    rng, goals = np.random.default_rng(random_state), named_goals(goal)
    if goals and labels is None:
        examples = goal_examples(sessions, goals, sample_size, rng)
    elif labels is not None and not goals:
        examples = labelled_examples(sessions.whole(), labels, label_column, sample_size, rng)
    else:
        raise TroddenError("Give either a goal (--goal /thanks) or a table of labels (--labels labels.csv).")
    known, names = examples.sessions, examples.labels
    if len(known) < _FEWEST_EXAMPLES or len(np.unique(names)) < 2:
        raise TooLittleDataError(
            f"It takes {_FEWEST_EXAMPLES} labelled visits and two different labels, and there are {len(known):,} and "
            f"{len(np.unique(names))}. Label more visits."
        )

    measures = [measure] if measure != "auto" else ["cosine"] if goals else ["cosine", "iass"]
    folds, trials = deal_folds(known, rng), []
    for each in measures:
        model = NearestNeighbours(n_neighbors, each, p).fit(known, names)
        shares = held_out_shares(model, known, names, folds)
        trials.append((float(np.mean(model.classes_[shares.argmax(axis=1)] == names)), model, shares))
    accuracy, model, shares = max(trials, key=lambda trial: trial[0])
    quality = quality_by_class(model.classes_, names, shares)
    base_rate = quality["base_rate"][0]
    if goals:
        quality = quality.filter(label=REACHED)
    announce("Looking for what goes with each class")
    found = pl.concat(
        contrast(known, names == name, top).select(pl.lit(name, quality["label"].dtype).alias("label"), pl.all())
        for name in quality["label"]
    )
    single = pl.col("pages").list.len() == 1
    return Classification(
        goal_name(goals) or None,
        examples.goal_rate,
        accuracy,
        base_rate,
        quality,
        found.filter(single).with_columns(pl.col("pages").list.first()).rename({"pages": "page"}),
        found.filter(~single),
        examples.notes,
        model,
    )
