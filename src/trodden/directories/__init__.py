"""Web directories, and their versions for communities of interest."""

from trodden.directories.estimator import Directories, menus
from trodden.directories.listings import WebDirectory
from trodden.directories.readers import read_directory

__all__ = ["Directories", "WebDirectory", "menus", "read_directory"]
