"""Matomo's visits log has a row for each visit. This gives one for each action."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

import polars as pl

from trodden.logs.batch import without
from trodden.logs.columns import ACTION
from trodden.logs.exports.nesting import Field, Fields, decoded, values_of
from trodden.logs.exports.sources import Part, PartMaker, Table, frame_part

KEYS = (
    "type",
    "url",
    "pageTitle",
    "timestamp",
    "eventCategory",
    "eventAction",
    "eventName",
    "eventValue",
    "goalName",
    "revenue",
)
_ACTIONS = pl.List(pl.Struct(dict.fromkeys(KEYS, pl.String)))
_QUARTER_HOUR = 900


def by_action(table: Table, fields: Fields) -> Table:
    numbered = {
        (int(found["number"] or found["n"]), (found["key"] or found["k"]).lower()): place
        for place, name in enumerate(table.names)
        if (found := ACTION.fullmatch(name))
    }
    listed = next((parent for parent in fields.parents if parent.name == "actionDetails"), None)
    if not numbered and listed is None:
        return table
    actions = partial(_listed, listed) if listed else partial(_numbered, numbered)
    own = [field for field in fields.leaves if field.name.isidentifier() and not ACTION.fullmatch(field.name)]
    own = list({field.name: field for field in own}.values())

    def later(_: Collection[int]) -> Iterator[PartMaker]:
        for make in table.later(range(len(table.names))):
            yield partial(lambda make: _exploded(make(), own, actions), make)

    names = [*(field.name for field in own), *(f"actionDetails.{key}" for key in KEYS)]
    return Table(table.form, names, _exploded(table.first, own, actions), later)


def _numbered(places: dict[tuple[int, str], int], part: Part) -> pl.DataFrame:
    def action(number: int) -> pl.DataFrame:
        found = {key: part.cells[places[number, key.lower()]] for key in KEYS if (number, key.lower()) in places}
        cells = pl.DataFrame(found).cast(pl.String)
        return cells.with_row_index("visit").filter(pl.any_horizontal(False, pl.exclude("visit").is_not_null()))

    nothing = pl.DataFrame(schema={"visit": pl.UInt32} | dict.fromkeys(KEYS, pl.String))
    actions = map(action, sorted({number for number, _ in places}))
    return pl.concat([nothing, *actions], how="diagonal").sort("visit", maintain_order=True)


def _listed(field: Field, part: Part) -> pl.DataFrame:
    cells = part.cells[field.place]
    if cells.dtype == pl.String:
        visits = cells if field.name in field.path else f'{{"{field.name}":' + cells + "}"
        cells = decoded(visits, [field.name], _ACTIONS).to_series()
    rows = cells.to_frame("action").with_row_index("visit").explode("action", empty_as_null=False, keep_nulls=False)
    rows = rows.unnest("action")
    return rows.select(
        "visit", *(pl.lit(rows.get_column(key, default=None)).cast(pl.String).alias(key) for key in KEYS)
    )


def _exploded(part: Part, own: Sequence[Field], read_actions: Callable[[Part], pl.DataFrame]) -> Part:
    actions, values = read_actions(part), values_of(own, part.cells)
    rows = pl.DataFrame({field.name: values[field] for field in own})[actions["visit"]]
    is_elsewhere = pl.col("type").is_in(["outlink", "download"]).fill_null(False)
    actions = actions.with_columns(_in_utc(actions, rows), url=pl.when(~is_elsewhere).then("url"))
    if "referrerUrl" in rows:
        rows = rows.with_columns(pl.when(actions["visit"].is_first_distinct()).then("referrerUrl"))
    whole = frame_part(rows.hstack(actions.select(pl.col(*KEYS).name.prefix("actionDetails."))), done=part.done)
    others = without(part.lines, part.line.gather(actions["visit"].unique()).to_frame("line"))
    others = others.with_columns(pl.col("comment") | pl.col("line").is_in(part.line.implode()))  # visits of no action
    lines = pl.concat([whole.lines, others.drop("line").with_row_index("line", rows.height)])
    return whole._replace(lines=lines, data=part.data)


def _in_utc(actions: pl.DataFrame, visits: pl.DataFrame) -> pl.Expr:
    """An action's timestamp counts in the site's time zone, but its visit's in UTC. Their difference is the offset."""
    time = pl.col("timestamp").cast(pl.Int64, strict=False)
    for name, action in {"firstActionTimestamp": time.min(), "lastActionTimestamp": time.max()}.items():
        if name in visits:
            ahead = action.over("visit") - visits[name].cast(pl.Int64, strict=False)
            offset = (ahead / _QUARTER_HOUR).round().cast(pl.Int64) * _QUARTER_HOUR
            # Pings lengthen a visit without an action, so only a close fit shows the offset.
            offset = pl.when((ahead - offset).abs() < 5).then(offset).forward_fill().backward_fill().fill_null(0)
            return (time - offset).cast(pl.String).fill_null(pl.col("timestamp"))
    return pl.col("timestamp")
