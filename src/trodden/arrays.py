"""The type of an array whose elements the code does not pin down."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
