"""Labelled sessions, from a table or from a label for each session."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from trodden.arrays import Array
from trodden.errors import TroddenError
from trodden.predict.classes.examples import Examples
from trodden.sessions import Sessions
from trodden.sessions.counting import at_entry
from trodden.sessions.splits import sample

Labels = str | Path | pl.DataFrame | pl.Series | Sequence[Any] | Array

_KEYS = {"session": ("session", "sessionid", "visit", "visitid"), "visitor": ("visitor", "visitorid")}
_LABEL_NAMES = ("label", "class", "category", "segment", "kind", "type", "target")
_WHICH_NUMBERS = (
    "Label the numbers that `trodden sessions INPUT -o views.csv` writes, and give views.csv as the input. "
    "Or give a table with a row for each view and the columns session, page and label."
)


def labelled_examples(
    sessions: Sessions, labels: Labels, column: str | None, sample_size: int, rng: np.random.Generator
) -> Examples:
    sessions, names = _labelled(sessions, labels, column)
    numbers = names.is_not_null().arg_true().to_numpy()
    notes = [f"{len(numbers):,} of {len(sessions):,} visits have a label."]
    if len(numbers) > sample_size:
        numbers = numbers[sample(len(numbers), sample_size, rng)]
        notes.append(f"A random sample of {sample_size:,} of them is used.")
    return Examples(sessions[numbers], np.array(names[numbers].to_list()), notes)


def _labelled(sessions: Sessions, labels: Labels, column: str | None) -> tuple[Sessions, pl.Series]:
    """The sessions that the labels are about, and each one's label or null."""
    if isinstance(labels, str | Path):
        from trodden.logs import read_table

        return _from_table(sessions, read_table(labels), column, str(labels))
    if hasattr(labels, "columns"):
        return _from_table(sessions, pl.DataFrame(labels), column, "The table of labels")
    names = pl.Series(labels, strict=False)
    if len(names) != len(sessions):
        raise TroddenError(f"Give a label or None for each of the {len(sessions):,} sessions, not {len(names):,}.")
    return sessions, names.fill_nan(None) if names.dtype.is_float() else names


def _from_table(sessions: Sessions, table: pl.DataFrame, column: str | None, name: str) -> tuple[Sessions, pl.Series]:
    columns = {_plain(each): each for each in table.columns}
    key, key_column = next(
        ((key, columns[each]) for key, names in _KEYS.items() for each in names if each in columns), (None, "")
    )
    rest = [each for each in table.columns if each != key_column]
    wanted = [_plain(column)] if column else [*_LABEL_NAMES, *map(_plain, rest if len(rest) == 1 else ())]
    label_column = next((columns[each] for each in wanted if each in columns), None)
    if key is None or label_column is None:
        raise TroddenError(
            f"{name} needs a column 'session' or 'visitor', and a column '{column or 'label'}'. Its columns are: "
            f"{', '.join(table.columns)}. Rename them, or name the labels' column with --label-column."
        )
    text = pl.all().cast(pl.String).str.strip_chars().replace("", None)
    named = {each: columns.get(each, pl.lit(None)) for each in ("page", "visitor")}
    rows = table.select(key=key_column, label=label_column, **named).select(text)
    rows = rows.drop_nulls("key").with_columns(_commonest_spelling(pl.col("label")))
    if key == "session" and rows.drop_nulls("page")["key"].is_duplicated().any():
        return _own_sessions(rows.drop_nulls("page"), name)
    return sessions, _by_number(sessions, rows.drop_nulls("label"), key, name)


def _by_number(sessions: Sessions, rows: pl.DataFrame, key: str, name: str) -> pl.Series:
    keys = at_entry(sessions, key)
    number = rows["key"].str.replace_all(r"[,\s]", "").cast(pl.Float64, strict=False)
    if len(strangers := rows["key"].filter(~number.is_in(keys.cast(pl.Float64).implode()).fill_null(False))):
        raise TroddenError(f"{name} names {key} '{strangers[0]}', which this input does not have. {_WHICH_NUMBERS}")
    if "events" in sessions.account.origins:
        raise TroddenError(f"{name} may use the event table's own {key} ids, which are not kept. {_WHICH_NUMBERS}")
    known = _one_label_each(rows.with_columns(key=number.cast(pl.Int32)), key, name)
    return keys.to_frame("key").join(known, on="key", how="left", maintain_order="left")["label"]


def _own_sessions(rows: pl.DataFrame, name: str) -> tuple[Sessions, pl.Series]:
    """A table with a row for each view holds its own sessions, whatever they are called."""
    visits = rows.group_by("key", maintain_order=True).agg("page", pl.col("visitor").first())
    known = _one_label_each(rows.drop_nulls("label"), "session", name)
    visits = visits.join(known, on="key", how="left", maintain_order="left").with_row_index("session")
    views = visits.select("session", "page", pl.col("visitor").fill_null(pl.col("key")).rank("dense")).explode("page")
    return Sessions(views), visits["label"]


def _one_label_each(rows: pl.DataFrame, key: str, name: str) -> pl.DataFrame:
    known = rows.select("key", "label").unique(maintain_order=True)
    if (clashes := known.filter(pl.col("key").is_duplicated())).height:
        first = clashes.filter(pl.col("key") == clashes["key"][0])
        raise TroddenError(f"{name} labels {key} {first['key'][0]} as {' and '.join(first['label'])}. Keep one.")
    return known


def _commonest_spelling(label: pl.Expr) -> pl.Expr:
    """Labels that differ only in letter case, spacing, Unicode form or a closing full stop are one."""
    plain = label.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_suffix(".")
    return label.mode().sort().first().over(plain)


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))
