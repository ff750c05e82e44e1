"""Type aliases shared by all layers."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
type Arrays = tuple[Array, ...]  # what a kernel takes as one argument

# What a fitted part of a model saves: nested dicts and lists of JSON values and numeric arrays.
type State = dict[str, Any]
