"""Which of the files given are logs."""

import glob
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from trodden import logs
from trodden.errors import TroddenError
from trodden.logs import NotALogError
from trodden.logs.files import is_url
from trodden.store.log_sets import Log

Input = str | os.PathLike[str]
_LONGEST_HALF_LINE = 1 << 16


def present_files(inputs: Sequence[Input]) -> tuple[list[str], list[str]]:
    """The files, and a note on the inputs absent beside them, as `access.log.1` is until the first rotation."""
    names = [os.fspath(each) for each in inputs]
    absent = [name for name in names if name != "-" and not is_url(name) and _is_absent(name)]
    if len(absent) == len(names):
        return logs.find_files(names), []
    notes = [f"Passed over, as not there: {_listed(absent)}."] if absent else []
    return logs.find_files(name for name in names if name not in absent), notes


def _is_absent(name: str) -> bool:
    try:
        (path := Path(name).expanduser()).stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError) and not glob.glob(str(path), recursive=True)  # noqa: PTH207
    return False


def usable(
    found: Mapping[int, Log | NotALogError], files: Sequence[str], inputs: Sequence[Input], needs_a_log: bool = True
) -> tuple[dict[int, Log], list[str]]:
    """Give the logs, and a note on the files passed over.

    Beside real logs, a file that rotation has just begun is no mistake, and nor is what else a folder holds.
    """
    named = {os.fspath(each) for each in inputs}
    read = {number: each for number, each in found.items() if isinstance(each, Log)}
    errors = [(path, each) for path, each in zip(files, found.values(), strict=True) if isinstance(each, NotALogError)]
    for path, error in sorted(errors, key=lambda each: each[1].empty):
        if (needs_a_log and not read) or (path in named and not error.empty and not _is_half_a_line(path)):
            raise error
    names = [os.path.basename(path) for path, _ in errors]  # noqa: PTH119 (it may be a URL)
    return read, [f"Passed over, as empty or no access log: {_listed(names)}."] if names else []


def _is_half_a_line(path: str) -> bool:
    if not is_url(path) and not Path(path).is_file():
        return False
    try:
        with logs.open_bytes(path) as file:
            content = file.read(_LONGEST_HALF_LINE)
    except TroddenError:
        return False
    return len(content) < _LONGEST_HALF_LINE and content.decode(errors="ignore").replace("\t", "").isprintable()


def _listed(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
