"""Type aliases shared by all layers."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Arrays: TypeAlias = tuple[Array, ...]  # what a kernel takes as one argument

# What a fitted part of a model saves: nested dicts and lists of JSON values and numeric arrays.
State: TypeAlias = dict[str, Any]
