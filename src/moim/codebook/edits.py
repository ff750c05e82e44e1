"""A user's changes to the topics. A codebook's levels are its draft with its edits applied in order."""

from collections.abc import Mapping
from dataclasses import dataclass

from moim.codebook.topics import Grouping
from moim.core.types import Array, State


@dataclass(frozen=True)
class Edit:
    """To `rename` the `groups` of a level, or to `merge` them. `names` are the new names of the first of them."""

    action: str
    level: str
    groups: tuple[int, ...]
    names: tuple[str, ...] = ()

    def apply(self, groupings: Mapping[str, Grouping], leaf_sizes: Array) -> dict[str, Grouping]:
        grouping = groupings[self.level]
        if self.action == "merge":
            grouping = grouping.merged(self.groups, leaf_sizes)
        return {**groupings, self.level: grouping.renamed(dict(zip(self.groups, self.names, strict=False)))}

    @classmethod
    def from_state(cls, state: State) -> "Edit":
        groups, names = tuple(map(int, state["groups"])), tuple(map(str, state["names"]))
        return cls(str(state["action"]), str(state["level"]), groups, names)
