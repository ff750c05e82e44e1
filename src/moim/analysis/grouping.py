"""One level of a model: the group of each leaf of the tree, and what the groups are called."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from moim.core.errors import MoimError
from moim.core.types import Array, State

LEVELS = ("coarse", "recommended", "fine")


@dataclass(frozen=True)
class Grouping:
    """`of_leaf` holds positions in the other fields. A group keeps its number when others are merged."""

    of_leaf: Array
    numbers: tuple[int, ...]
    names: tuple[str, ...]
    stability: tuple[float, ...]

    @classmethod
    def by_size(cls, cut: Array, leaf_sizes: Array, stability: Array) -> "Grouping":
        """The groups of a cut of the tree, numbered from the largest and not yet named."""
        order = np.argsort(-np.bincount(cut, leaf_sizes), kind="stable")
        stable = np.nan_to_num(np.asarray(stability, float))[order]
        return cls(np.argsort(order)[cut], tuple(range(len(order))), ("",) * len(order), tuple(stable.tolist()))

    def with_themes(self, names: Sequence[str]) -> "Grouping":
        """New themes, as further leaves with a group each."""
        added = np.arange(len(names))
        return Grouping(
            np.concatenate([self.of_leaf, len(self.numbers) + added]),
            (*self.numbers, *(self.numbers[-1] + 1 + added).tolist()),
            (*self.names, *names),
            (*self.stability, *[np.nan] * len(names)),
        )

    def positions(self, leaf: Array) -> Array:
        """Each row's position among the groups, given its leaf. An empty row has -1 for both."""
        return np.append(self.of_leaf, -1)[leaf]

    def labels(self, leaf: Array) -> Array:
        return np.array([*self.numbers, -1])[self.positions(leaf)]

    def sizes(self, leaf_sizes: Array) -> Array:
        return np.bincount(self.of_leaf, leaf_sizes, len(self.numbers)).astype(np.int64)

    def parents(self, coarser: "Grouping", leaf_sizes: Array) -> list[int]:
        """The position of the coarser group that holds most of each group: all of it, unless groups were merged."""
        shared = np.zeros((len(self.numbers), len(coarser.numbers)))
        np.add.at(shared, (self.of_leaf, coarser.of_leaf), leaf_sizes + 0.5)
        return shared.argmax(axis=1).tolist()

    def renamed(self, names: Mapping[int | str, str]) -> "Grouping":
        new = list(self.names)
        for group, name in names.items():
            if not isinstance(name, str) or not name.strip():
                raise MoimError(f"The new name of group {group} is empty or not text. Give it a word or two.")
            new[self._find(group)] = name.strip()
        for name in names.values():
            if new.count(name.strip()) > 1:
                raise MoimError(f"Two groups would be called {name!r}. Choose another name, or merge them.")
        return replace(self, names=tuple(new))

    def merged(self, groups: Sequence[int | str], leaf_sizes: Array, name: str | None = None) -> "Grouping":
        """The merged group takes the lowest of their numbers, and that group's name unless given another."""
        joined = sorted({self._find(group) for group in groups})
        if len(joined) < 2:
            raise MoimError("Merging takes two or more different groups. Give their numbers.")
        target = np.arange(len(self.numbers))
        target[joined] = joined[0]
        kept, moved = np.unique(target, return_inverse=True)
        stability = list(self.stability)
        weights = np.maximum(self.sizes(leaf_sizes)[joined], 1)
        stability[joined[0]] = float(np.average([stability[i] for i in joined], weights=weights))
        merged = Grouping(
            moved[self.of_leaf],
            tuple(self.numbers[i] for i in kept),
            tuple(self.names[i] for i in kept),
            tuple(stability[i] for i in kept),
        )
        return merged if name is None else merged.renamed({self.numbers[joined[0]]: name})

    def _find(self, group: int | str) -> int:
        try:
            return self.names.index(group) if isinstance(group, str) else self.numbers.index(operator.index(group))
        except (TypeError, ValueError):
            known = ", ".join(map(str, self.numbers))
            raise MoimError(
                f"There is no group {group!r}. Give a group's name or one of the numbers {known}."
            ) from None

    def state(self) -> State:
        groups = zip(self.numbers, self.names, self.stability, strict=True)
        return {
            "group_of_leaf": self.of_leaf.astype(np.int32),
            "groups": [{"number": number, "name": name, "stability": stable} for number, name, stable in groups],
        }

    @classmethod
    def from_state(cls, state: State) -> "Grouping":
        groups, of_leaf = state["groups"], state["group_of_leaf"].astype(np.intp, casting="safe")
        numbers, names = tuple(int(group["number"]) for group in groups), tuple(str(group["name"]) for group in groups)
        if of_leaf.ndim != 1 or not np.array_equal(np.unique(of_leaf), np.arange(len(groups))):
            raise ValueError("leaves and groups do not match")
        if numbers != tuple(sorted(set(numbers))) or not 0 <= numbers[0] <= numbers[-1] < len(of_leaf):
            raise ValueError("group numbers are repeated or out of range")
        return cls(of_leaf, numbers, names, tuple(float(group["stability"]) for group in groups))
