"""Which of the files given are logs."""

import os
from collections.abc import Sequence

from trodden.logs import NotALogError
from trodden.store.parts import Log

Input = str | os.PathLike[str]


def usable(
    found: list[Log | NotALogError], files: Sequence[str], inputs: Sequence[Input]
) -> tuple[list[Log], list[str]]:
    """Give the logs, and a note on each file passed over.

    Beside real logs, a file that rotation has just emptied is no mistake, and nor is what else a folder holds.
    """
    named = {os.fspath(each) for each in inputs}
    logs = [each for each in found if isinstance(each, Log)]
    errors = [(path, each) for path, each in zip(files, found, strict=True) if isinstance(each, NotALogError)]
    for path, error in sorted(errors, key=lambda each: each[1].empty):
        if not logs or (path in named and not error.empty):
            raise error
    names = [os.path.basename(path) for path, _ in errors]  # noqa: PTH119 (it may be a URL)
    listed = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
    return logs, [f"Passed over, as empty or no access log: {listed}."] * bool(names)
