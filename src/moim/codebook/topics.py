"""The topics of one level, and the leaves of the tree that each holds."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from moim.core.errors import MoimError
from moim.core.types import Array, State

LEVELS = ("coarse", "recommended", "fine")


@dataclass(frozen=True)
class Topic:
    """A topic of comments, or a group of a table's rows. It keeps its number when others are merged."""

    number: int
    name: str
    stability: float | None  # None for one that the user made
    words: tuple[str, ...] = ()  # that put a comment in it, if it is recognised by words
    general: bool = False  # it holds what says nothing specific, and is not a finding
    description: str = ""  # this and the next two are the user's
    not_words: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()

    def state(self) -> State:
        required = {"number": self.number, "name": self.name, "stability": self.stability}
        return required | {key: value for key, value in vars(self).items() if value}

    @classmethod
    def from_state(cls, state: State) -> Topic:
        lists: State = {key: tuple(map(str, state.get(key, ()))) for key in ("words", "not_words", "examples")}
        return cls(
            number=int(state["number"]),
            name=str(state["name"]),
            stability=None if state["stability"] is None else float(state["stability"]),
            general=bool(state.get("general")),
            description=str(state.get("description", "")),
            **lists,
        )


@dataclass(frozen=True)
class Grouping:
    """One cut of the tree. `of_leaf` holds each leaf's position in `topics`."""

    of_leaf: Array
    topics: tuple[Topic, ...]

    def __len__(self) -> int:
        return len(self.topics)

    @property
    def numbers(self) -> list[int]:
        return [topic.number for topic in self.topics]

    @property
    def names(self) -> list[str]:
        return [topic.name for topic in self.topics]

    def by_size(self, leaf_sizes: Array) -> Grouping:
        """The topics numbered from the largest, with a general one last."""
        order = np.lexsort((-np.bincount(self.of_leaf, leaf_sizes), np.array([t.general for t in self.topics])))
        topics = tuple(replace(self.topics[old], number=new) for new, old in enumerate(order))
        return Grouping(np.argsort(order)[self.of_leaf], topics)

    def overlap(self, other: Grouping, leaf_sizes: Array) -> Array:
        """How much of each topic lies in each of the other's, in rows. A leaf without rows counts a little."""
        shared = np.zeros((len(self), len(other)))
        np.add.at(shared, (self.of_leaf, other.of_leaf), leaf_sizes + 0.5)
        return shared

    def position(self, group: int | str) -> int:
        """Of the topic with this name or number."""
        try:
            return self.names.index(group) if isinstance(group, str) else self.numbers.index(operator.index(group))
        except TypeError, ValueError:
            known = ", ".join(map(str, self.numbers))
            raise MoimError(
                f"There is no group {group!r}. Give a group's name or one of the numbers {known}."
            ) from None

    def renamed(self, names: Mapping[int, str]) -> Grouping:
        for number, name in names.items():
            if not isinstance(name, str) or not name.strip():
                raise MoimError(f"The new name of group {number} is empty or not text. Give it a word or two.")
        topics = (replace(t, name=names[t.number].strip()) if t.number in names else t for t in self.topics)
        renamed = Grouping(self.of_leaf, tuple(topics))
        for name in names.values():
            if renamed.names.count(name.strip()) > 1:
                raise MoimError(f"Two groups would be called {name!r}. Choose another name, or merge them.")
        return renamed

    def merged(self, numbers: Sequence[int], leaf_sizes: Array) -> Grouping:
        """The merged topic takes the lowest of their numbers, and that topic's name."""
        joined = sorted(set(map(self.position, numbers)))
        if len(joined) < 2:
            raise MoimError("Merging takes two or more different groups. Give their numbers.")
        parts, weights = [self.topics[i] for i in joined], np.bincount(self.of_leaf, leaf_sizes)[joined].clip(1)
        stable = [(part.stability, w) for part, w in zip(parts, weights, strict=True) if part.stability is not None]
        whole = replace(
            parts[0],
            stability=float(np.average([s for s, _ in stable], weights=[w for _, w in stable])) if stable else None,
            words=tuple(dict.fromkeys(word for part in parts for word in part.words)),
            examples=tuple(dict.fromkeys(text for part in parts for text in part.examples)),
            general=all(part.general for part in parts),
        )
        target = np.arange(len(self))
        target[joined] = joined[0]
        kept, moved = np.unique(target, return_inverse=True)
        return Grouping(moved[self.of_leaf], tuple(whole if i == joined[0] else self.topics[i] for i in kept))

    def state(self) -> State:
        return {"group_of_leaf": self.of_leaf.astype(np.int32), "groups": [topic.state() for topic in self.topics]}

    @classmethod
    def from_state(cls, state: State) -> Grouping:
        of_leaf = state["group_of_leaf"].astype(np.intp, casting="safe")
        grouping = cls(of_leaf, tuple(map(Topic.from_state, state["groups"])))
        if of_leaf.ndim != 1 or not np.array_equal(np.unique(of_leaf), np.arange(len(grouping))):
            raise ValueError("leaves and groups do not match")
        numbers = grouping.numbers
        if numbers != sorted(set(numbers)) or not 0 <= numbers[0] <= numbers[-1] < 2**31:
            raise ValueError("group numbers are repeated or out of range")
        return grouping
