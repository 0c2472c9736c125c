"""Values inside a table's cells: JSON text, structs, maps, and lists of keys with their values."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

import polars as pl

from trodden.logs.chunks import spread

DEEPEST = 8
ROWS_FOR_KEYS = 150
MOST_FIELDS = 2_000
_TYPED_VALUE = pl.Struct(dict.fromkeys(("string_value", "int_value", "double_value", "float_value"), pl.String))


class Into(Enum):
    """A step into a value, other than by a key."""

    JSON = auto()
    PAIRS = auto()
    FIRST = auto()


Path = tuple[str | Into, ...]


class Field(NamedTuple):
    """A column, or what its cells hold at the end of `path`. The name has a dot before each key."""

    name: str
    place: int
    path: Path = ()

    def at(self, *keys: str) -> "Field":
        return Field(".".join(filter(None, (self.name, *keys))), self.place, (*self.path, *keys))


class Fields(NamedTuple):
    leaves: list[Field]
    parents: list[Field]

    def unseen(self, name: str) -> Field | None:
        """Where a key would be that the sample lacks: later rows may have it."""
        for parent in sorted(self.parents, key=lambda each: -len(each.name)):
            if not parent.name:
                return parent.at(*name.split("."))
            if name.lower().startswith(parent.name.lower() + "."):
                return parent.at(*name[len(parent.name) + 1 :].split("."))
        return None


def discover(names: Sequence[str], cells: Mapping[int, pl.Series]) -> Fields:
    """The columns in their order, then the keys that some varied rows have."""
    columns = [Field(name, place) for place, name in enumerate(names)]
    found: dict[tuple[str, bool], Field] = {}
    for column in columns:
        for value in _nested_examples(cells[column.place]):
            for field, is_parent in _walk(column, value):
                if len(found) < MOST_FIELDS and field.name.isprintable() and len(field.name) < 200:
                    found.setdefault((field.name, is_parent), field)
    parents = [field for (_, is_parent), field in found.items() if is_parent]
    inner = [field for (name, _), field in found.items() if field.path and (name, True) not in found]
    opened = {parent.place for parent in parents}
    plain = [column._replace(name="") if column.place in opened else column for column in columns]
    return Fields(plain + sorted(inner, key=lambda field: field.name.count(".")), parents)


def _nested_examples(column: pl.Series) -> list[Any]:
    if column.dtype.is_nested():
        return spread(column.drop_nulls(), ROWS_FOR_KEYS).to_list()
    if column.dtype != pl.String or not (column := column.drop_nulls()).head(20).str.contains(r"^[{\[]").any():
        return []
    new_shapes = column.filter(column.str.count_matches('":', literal=True).is_first_distinct())
    return [*spread(column, ROWS_FOR_KEYS), *new_shapes.head(ROWS_FOR_KEYS)]


def _walk(field: Field, value: Any) -> Iterator[tuple[Field, bool]]:
    """Each field under this one, and whether it has keys of its own."""

    def into(step: str | Into) -> Field:
        return field._replace(path=(*field.path, step))

    if len(field.path) > DEEPEST:
        return
    if isinstance(value, str) and value.startswith(("{", "[")):
        try:
            decoded = json.loads(value, strict=False)
        except (ValueError, RecursionError):
            decoded = None
        yield from _walk(into(Into.JSON), decoded) if isinstance(decoded, dict | list) else [(field, False)]
    elif isinstance(value, dict) and [*value] == [field.name.lower()]:  # BigQuery's CSV repeats the column's name
        yield from _walk(into(field.name.lower()), value[field.name.lower()])
    elif isinstance(value, dict):
        yield field, True
        for key, inner in value.items():
            yield from _walk(field.at(str(key)), inner)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        if value[0].keys() != {"key", "value"}:
            yield from _walk(into(Into.FIRST), value[0])
        else:
            yield from _walk(into(Into.PAIRS), {each.get("key"): None for each in value if isinstance(each, dict)})
    elif not isinstance(value, list):
        yield field, False


def values_of(fields: Iterable[Field], cells: Mapping[int, pl.Series]) -> dict[Field, pl.Series]:
    """Each field's values. A cell is decoded once, however many are taken from it."""
    by_place = defaultdict(list)
    for field in fields:
        by_place[field.place].append(field)
    found = {}
    for place, own in by_place.items():
        values = _dig(cells[place], {field.path for field in own})
        found |= {field: values[field.path] for field in own}
    return found


def _branches(paths: Iterable[Path]) -> dict[str | Into, set[Path]]:
    branches = defaultdict(set)
    for path in filter(None, paths):
        branches[path[0]].add(path[1:])
    return branches


def _dig(values: pl.Series, paths: Collection[Path]) -> dict[Path, pl.Series]:
    nothing = pl.Series(dtype=pl.String).clear(len(values))
    found: dict[Path, pl.Series] = {(): nothing if values.dtype.is_nested() else values}
    for step, rests in _branches(paths).items():
        inner = _step(values, step, rests)
        found |= {(step, *rest): each for rest, each in _dig(nothing if inner is None else inner, rests).items()}
    return found


def _step(values: pl.Series, step: str | Into, rests: Collection[Path]) -> pl.Series | None:
    kind = values.dtype
    if values.null_count() == len(values):
        return None
    if step is Into.JSON:
        return decoded(values, _json_type(rests)) if kind == pl.String else None
    if isinstance(step, Into):
        if kind != pl.List:
            return None
        return values.list.first() if step is Into.FIRST else _by_key(values, [str(rest[0]) for rest in rests])
    if kind == pl.Struct:
        return values.struct.unnest().get_column(step, default=None)
    return values.map.get(step) if kind == pl.Map else None


def _json_type(paths: Collection[Path]) -> pl.DataType:
    """The least that has to be decoded. Numbers stay text, so that a long id loses no digit."""
    branches = _branches(paths)
    if Into.PAIRS in branches:
        return pl.List(pl.Struct({"key": pl.String, "value": _TYPED_VALUE}))
    if Into.FIRST in branches:
        return pl.List(_json_type(branches[Into.FIRST]))
    if not branches or Into.JSON in branches:
        return pl.String()
    return pl.Struct({str(key): _json_type(rests) for key, rests in branches.items()})


def decoded(text: pl.Series, kind: pl.DataType) -> pl.Series:
    """JSON text as `kind`. A value of another shape is null, and so is all of a damaged cell."""

    def read(cells: pl.Series) -> pl.Series:
        lines = ('{"v":' + cells.fill_null("null") + "}").str.join("\n").cast(pl.Binary).item()
        return pl.read_ndjson(lines, schema={"v": kind}, ignore_errors=True).to_series()

    if text.str.contains("\n", literal=True).any():
        text = text.str.replace_all("[\r\n]", " ")
    try:
        if len(values := read(text)) == len(text):
            return values
    except pl.exceptions.ComputeError:
        pass
    return read(text.set(text.str.json_path_match("$").is_null(), None))


def _by_key(pairs: pl.Series, keys: Sequence[str]) -> pl.Series:
    """Lists of `key` and `value` as a struct. GA4 has a slot for each type in a value, and fills one."""
    rows = pairs.to_frame("pair").with_row_index().explode("pair", empty_as_null=False, keep_nulls=False).unnest("pair")
    rows = rows.filter(pl.col("key").is_in(keys))
    slots = rows["value"].struct.unnest() if rows["value"].dtype == pl.Struct else rows.select("value")
    rows = rows.select("index", "key", value=slots.select(pl.coalesce(pl.all().cast(pl.String))).to_series())
    found = rows.partition_by("key", as_dict=True)
    columns = {key: pl.Series(dtype=pl.String).clear(len(pairs)) for key in keys}
    for (key,), own in found.items():
        columns[key].scatter(own["index"], own["value"])
    return pl.DataFrame(columns).to_struct()
