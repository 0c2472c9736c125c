"""Fitted parts as JSON and arrays, and back.

A part is saved under the name that `saved_as` gives it, so its class and module can be renamed. A field that a file
lacks takes its default, and one that the class no longer has is passed over.
"""

import io
from collections.abc import Callable
from dataclasses import fields
from hashlib import blake2b
from typing import Any, TypeVar

import numpy as np
import polars as pl

from trodden.arrays import Array
from trodden.saved import Arrays
from trodden.sessions.url_tree import UrlTree
from trodden.similarity import PageNorms, Vectors

DIGEST = pl.UInt64
Part = TypeVar("Part", bound=type)
_PARTS: dict[str, type] = {"PageNorms": PageNorms, "Vectors": Vectors}


def saved_as(name: str) -> Callable[[Part], Part]:
    """Let a dataclass be saved. Files hold `name`, so it never changes."""

    def register(part: Part) -> Part:
        _PARTS[name] = part
        return part

    return register


def digests(names: pl.Series) -> pl.Series:
    """Numbers by which names can be known again, but not read. Polars' own hash changes between its versions."""
    if names.dtype == DIGEST:
        return names
    joined = b"".join(blake2b(name.encode(), digest_size=8).digest() for name in names.to_list())
    return pl.Series(names.name, np.frombuffer(joined, "<u8"))


def pack(value: Any, arrays: dict[str, Array]) -> Any:
    """Give the value as JSON. Its arrays and tables go into `arrays`."""
    match value:
        case np.ndarray():
            arrays[name := f"array{len(arrays)}"] = value
            return {"array": name}
        case pl.DataFrame():
            value.write_parquet(file := io.BytesIO())
            return {"table": pack(np.frombuffer(file.getvalue(), np.uint8), arrays)}
        case pl.Series():
            return {"series": pack(value.to_frame(), arrays)}
        case UrlTree():
            return {"tree": pack(value.pages, arrays)}
    for name, part in _PARTS.items():
        if type(value) is part:
            return {
                "part": name,
                "fields": {each.name: pack(getattr(value, each.name), arrays) for each in fields(part)},
            }
    return {"value": value.item() if isinstance(value, np.generic) else value}


def unpack(packed: Any, arrays: Arrays) -> Any:
    match packed:
        case {"array": name}:
            return arrays[name]
        case {"table": content}:
            return pl.read_parquet(unpack(content, arrays).tobytes())
        case {"series": table}:
            return unpack(table, arrays).to_series()
        case {"tree": pages}:
            return UrlTree(unpack(pages, arrays))
        # Format 1 gave a module beside the name.
        case {"part": name, "fields": saved} | {"class": [_, name], "fields": saved}:
            known = saved.keys() & {each.name for each in fields(_PARTS[name])}
            return _PARTS[name](**{field: unpack(saved[field], arrays) for field in known})
    return packed["value"]
