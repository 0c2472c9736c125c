"""Saved models: one `.npz` file of arrays and JSON, which loads without pickle."""

import inspect
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from trodden.errors import FileError
from trodden.output import replacing

FORMAT_VERSION = 2
Arrays = Mapping[str, NDArray[Any]]
Model = TypeVar("Model")


def save_model(path: str | Path, kind: str, facts: Mapping[str, Any], arrays: Arrays) -> None:
    header = json.dumps({"version": FORMAT_VERSION, "kind": kind, "facts": facts}).encode()
    with replacing(Path(path)) as draft, draft.open("wb") as file:
        np.savez_compressed(file, trodden=np.frombuffer(header, np.uint8), **arrays)  # type: ignore[arg-type]


@contextmanager
def open_model(path: str | Path, kind: str) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """Give a saved model's facts and arrays. A part that the block finds missing or misshapen counts as damage."""
    try:
        with zipfile.ZipFile(path) as archive:
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
            }
        header = json.loads(arrays.pop("trodden").tobytes())
        if header["version"] > FORMAT_VERSION:
            raise FileError(path, f"was saved by a newer Trodden (format {header['version']}). Upgrade to open it.")
        if header["kind"] != kind:
            raise FileError(path, f"holds a {header['kind']} model, but a {kind} model is needed here.")
        yield header["facts"], arrays
    except FileError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise FileError(path, f"cannot be read: {error.strerror}") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        RuntimeError,
    ) as error:
        raise FileError(path, f"is damaged, or is not a Trodden {kind} model. Fit and save it again.") from error


def with_params(model: type[Model], params: Mapping[str, Any]) -> Model:
    """An estimator with its saved parameters. A newer one takes its default, and one that is gone is passed over."""
    known = inspect.signature(model).parameters
    return model(**{name: value for name, value in params.items() if name in known})
