"""Values inside a table's cells: JSON text, structs, maps, and lists of keys with their values."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from typing import Any, NamedTuple

import polars as pl

from trodden.logs.chunks import spread
from trodden.logs.fields import only

DEEPEST = 8
ROWS_FOR_KEYS = 150
MOST_FIELDS = 2_000
_SLOTS = ("string_value", "int_value", "double_value", "float_value")
# Polars escapes only the quotes when it gives a nested value as text.
_AWKWARD_ESCAPE = r"\\(?:[\\bfnrt]|u00[01]|u005[cC])"
_BETWEEN_PAIRS = r'\}\s*,\s*\{\s*"(key|value)"'


class Into(Enum):
    """A step into a value, other than by a key."""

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
        yield from _walk(field, decoded) if isinstance(decoded, dict | list) else [(field, False)]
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
    found: dict[Field, pl.Series] = {}
    for place, own in by_place.items():
        values = _dig(cells[place], {field.path for field in own})
        found |= {field: values[field.path] for field in own}
    return found


def _dig(values: pl.Series, paths: Collection[Path]) -> dict[Path, pl.Series]:
    nothing = pl.Series(dtype=pl.String).clear(len(values))
    found: dict[Path, pl.Series] = {(): nothing if values.dtype.is_nested() else values}
    branches: dict[str | Into, set[Path]] = defaultdict(set)
    for path in filter(None, paths):
        branches[path[0]].add(path[1:])
    inner = _inside(values, branches) if branches and values.count() else {}
    for step, rests in branches.items():
        found |= {(step, *rest): each for rest, each in _dig(inner.get(step, nothing).alias(""), rests).items()}
    return found


def _inside(values: pl.Series, branches: Mapping[str | Into, set[Path]]) -> dict[str | Into, pl.Series]:
    """What is one step down, where the values have such a thing."""
    kind, keys = values.dtype, [step for step in branches if isinstance(step, str)]
    found: dict[str | Into, pl.Series] = {}
    if kind == pl.Map:
        found |= {key: values.map.get(key) for key in keys}
    elif keys and kind in (pl.Struct, pl.String):
        found |= (values.struct.unnest() if kind == pl.Struct else decoded(values, keys)).to_dict().items()
    if Into.FIRST in branches and kind in (pl.List, pl.String):
        found[Into.FIRST] = values.list.first() if kind == pl.List else values.str.json_path_match("$[0]")
    if Into.PAIRS in branches and kind in (pl.List, pl.String):
        found[Into.PAIRS] = _by_key(values, [str(rest[0]) for rest in branches[Into.PAIRS] if rest])
    return found


def decoded(text: pl.Series, keys: Sequence[str], kind: pl.DataType | type[pl.String] = pl.String) -> pl.DataFrame:
    """Some keys of JSON objects. As text, a long id loses no digit, and nested values decode several times faster.

    They are null for a cell that is damaged or no object.
    """

    def read(is_whole: pl.Series) -> pl.DataFrame:
        lines = only(text, is_whole.fill_null(False)).fill_null("{}").str.join("\n").cast(pl.Binary).item()
        return pl.read_ndjson(lines, schema=dict.fromkeys(keys, kind), ignore_errors=True)

    if text.is_empty():
        return pl.DataFrame(schema=dict.fromkeys(keys, kind))
    if text.str.contains("\n", literal=True).any():
        text = text.str.replace_all("[\r\n]", " ")
    is_awkward = text.str.contains(_AWKWARD_ESCAPE) & (kind == pl.String)
    is_quick = text.str.starts_with("{") & ~is_awkward
    try:
        values = read(is_quick)
    except pl.exceptions.ComputeError:
        values = pl.DataFrame()
    if len(values) != len(text):
        is_odd = is_quick & text.str.json_path_match("$").is_null()  # damaged, or with Python's NaN
        values, is_awkward = read(is_quick & ~is_odd), is_awkward | (is_odd & (kind == pl.String))
    if not len(places := is_awkward.arg_true()):
        return values
    records = [_loaded(each) for each in text.gather(places)]
    return pl.DataFrame(
        [
            values[key].scatter(places, pl.Series([_text(each.get(key)) for each in records], dtype=pl.String))
            for key in keys
        ]
    )


def _loaded(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(text, strict=False), dict):
            return record
    return {}


def _text(value: Any) -> str | None:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return None if value is None else json.dumps(value)


def _by_key(lists: pl.Series, keys: Sequence[str]) -> pl.Series:
    """Lists of `key` and `value` as a struct. GA4 has a slot for each type in a value, and fills one."""
    is_text = lists.dtype == pl.String
    if is_text:
        lists = lists.str.strip_chars("[] \r\n").str.replace_all(_BETWEEN_PAIRS, '}\0{"$1"').str.split("\0")
    rows = lists.to_frame("pair").with_row_index().explode("pair", empty_as_null=False, keep_nulls=False)
    pairs = decoded(rows["pair"], ["key", "value"]) if is_text else rows["pair"].struct.unnest()
    pairs = pairs.with_columns(rows["index"]).filter(pl.col("key").is_in(keys))
    values = pairs["value"]
    if is_text and values.str.starts_with("{").any():
        values = decoded(values, _SLOTS).to_struct()
    slots = values.struct.unnest() if values.dtype == pl.Struct else values.to_frame()
    pairs = pairs.with_columns(value=slots.select(pl.coalesce(pl.all().cast(pl.String))).to_series())
    columns = {key: pl.Series(dtype=pl.String).clear(len(lists)) for key in keys}
    for (key,), own in pairs.partition_by("key", as_dict=True).items():
        columns[key].scatter(own["index"], own["value"])
    return pl.DataFrame(columns).to_struct()
