"""Fitted parts as JSON and arrays, and back. Only this project's own dataclasses can be rebuilt."""

import io
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any

import numpy as np
import polars as pl

from trodden.arrays import Array
from trodden.saved import Arrays
from trodden.sessions.url_tree import UrlTree

_PACKAGES = ("trodden.segments.", "trodden.similarity.")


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
        case _ if is_dataclass(value):
            kind = type(value)
            parts = {each.name: pack(getattr(value, each.name), arrays) for each in fields(value)}
            return {"class": [kind.__module__, kind.__name__], "fields": parts}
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
        case {"class": [module, name], "fields": parts} if module.startswith(_PACKAGES):
            kind = vars(import_module(module))[name]
            if isinstance(kind, type) and is_dataclass(kind):
                return kind(**{name: unpack(part, arrays) for name, part in parts.items()})
    return packed["value"]
