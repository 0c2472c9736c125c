"""The mistakes that a user can mend. The command line prints them and exits 2."""

from importlib import import_module
from types import ModuleType


class TroddenError(ValueError):
    """A mistake in the input or the options. The message gives the cause and the next step."""


class FileError(TroddenError):
    """A file that cannot be used, and why."""

    def __init__(self, path: object, cause: str) -> None:
        super().__init__(str(path), cause)
        self.path, self.cause = str(path), cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


class LimitError(TroddenError):
    """A job past a stated limit. The message names the way round it."""


class TooLittleDataError(TroddenError):
    """Sessions that are too few or too short to answer the question."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that one of the package's extras installs."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise TroddenError(
            f"This needs the '{extra}' extra. In Trodden's source folder, run: pip install '.[{extra}]'"
        ) from error
