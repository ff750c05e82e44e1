"""The topics of every level while an edit is being made. Each change keeps the levels nested."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from moim.codebook.topics import LEVELS, Grouping, Topic
from moim.core.errors import MoimError
from moim.core.types import Array
from moim.discovery.naming import unused_name


@dataclass(kw_only=True)
class Outline:
    """A working copy, so that an edit which fails changes nothing. Topics are given by their number at `level`."""

    levels: dict[str, Grouping]
    level: str
    sizes: Array  # of the leaves
    highest: dict[str, int]  # the highest number that each level ever had: none is given twice
    other: str  # the name of a general topic, should one be needed

    @property
    def grouping(self) -> Grouping:
        return self.levels[self.level]

    @property
    def coarser(self) -> list[str]:
        """Nearest first, as are the `finer` levels."""
        return [level for level in LEVELS[: LEVELS.index(self.level)] if level in self.levels][::-1]

    @property
    def finer(self) -> list[str]:
        return [level for level in LEVELS[LEVELS.index(self.level) + 1 :] if level in self.levels]

    def topic(self, number: int) -> Topic:
        return self.grouping.topics[self.grouping.position(number)]

    def leaves(self, number: int) -> Array:
        """Largest first."""
        leaves = np.flatnonzero(self.grouping.of_leaf == self.grouping.position(number))
        return leaves[np.argsort(-self.sizes[leaves], kind="stable")]

    def _same(self, level: str, leaves: Array) -> int | None:
        """The position of the level's topic that has just these leaves."""
        of_leaf = self.levels[level].of_leaf
        inside = of_leaf == of_leaf[leaves[0]]
        return int(of_leaf[leaves[0]]) if inside.sum() == len(leaves) and inside[leaves].all() else None

    def _set(self, level: str, position: int, **fields: Any) -> None:
        topics = list(self.levels[level].topics)
        topics[position] = replace(topics[position], **fields)
        self.levels[level] = Grouping(self.levels[level].of_leaf, tuple(topics))

    def _join(self, level: str, leaves: Array, position: int, words: Sequence[str] = ()) -> None:
        """Move leaves, with their words, to a topic. One that is left without leaves goes."""
        of_leaf, topics = self.levels[level].of_leaf.copy(), list(self.levels[level].topics)
        for old in set(of_leaf[leaves].tolist()) - {position}:
            topics[old] = replace(topics[old], words=tuple(word for word in topics[old].words if word not in words))
        if not topics[position].general:
            topics[position] = replace(topics[position], words=tuple(dict.fromkeys([*topics[position].words, *words])))
        of_leaf[leaves] = position
        kept, of_leaf = np.unique(of_leaf, return_inverse=True)
        self.levels[level] = Grouping(of_leaf, tuple(topics[i] for i in kept))

    def _detach(self, level: str, leaves: Array, topic: Topic) -> None:
        """Make a topic of these leaves, under the level's next number and a name that it does not have."""
        grouping = self.levels[level]
        self.highest[level] = number = max(self.highest.get(level, 0), grouping.numbers[-1]) + 1
        taken = {grouping.topics[i].name for i in np.delete(grouping.of_leaf, leaves).tolist()}
        topic = replace(topic, number=number, name=unused_name([topic.name], taken))
        self.levels[level] = Grouping(grouping.of_leaf, (*grouping.topics, topic))
        self._join(level, leaves, len(grouping), topic.words)

    def new_leaf(self, topic: Topic, *, beside: int = 0, levels: Iterable[str] | None = None) -> int:
        """A leaf that is this topic at `levels`, by default all, and elsewhere goes with the leaf `beside`."""
        leaf, self.sizes = len(self.sizes), np.append(self.sizes, 0)
        for level, each in self.levels.items():
            self.levels[level] = Grouping(np.append(each.of_leaf, each.of_leaf[beside]), each.topics)
        for level in list(self.levels if levels is None else levels):
            self._detach(level, np.array([leaf]), replace(topic, words=()))
            self._set(level, -1, words=topic.words)
        return leaf

    def general_leaf(self) -> int:
        """Where comments with no topic go. A codebook that had no such topic gains one."""
        general = [np.array([t.general for t in each.topics])[each.of_leaf] for each in self.levels.values()]
        leaves = np.flatnonzero(np.all(general, axis=0))
        return int(leaves[-1]) if len(leaves) else self.new_leaf(Topic(0, self.other, None, general=True))

    def own_leaf(self, number: int) -> int:
        """A leaf for comments that are of this topic and of no known subtopic."""
        topic, leaves = self.topic(number), self.leaves(number)
        if topic.general:
            return self.general_leaf()
        for depth, level in enumerate(self.finer):
            finer = self.levels[level]
            if len(set(finer.of_leaf[leaves])) > 1:
                if not len(namesakes := leaves[np.array(finer.names)[finer.of_leaf[leaves]] == topic.name]):
                    rest = Topic(0, topic.name, None)
                    return self.new_leaf(rest, beside=int(leaves[0]), levels=self.finer[depth:])
                leaves = namesakes
        return int(leaves[0])

    def check_new_name(self, name: str) -> str:
        if not isinstance(name, str) or not name.strip():
            raise MoimError("The new topic's name is empty or not text. Give it a word or two.")
        if name.strip() in self.grouping.names:
            raise MoimError(f"There is already a group called {name.strip()!r}. Choose another name.")
        return name.strip()

    def describe(self, number: int, **fields: Any) -> None:
        """Set a topic's fields, at every level that has the same topic."""
        for level in self.levels:
            if (position := self._same(level, self.leaves(number))) is not None:
                self._set(level, position, **fields)

    def rename(self, names: Mapping[int, str]) -> None:
        """Where another level has the same topic under the same name, that is renamed too."""
        before, self.levels[self.level] = self.grouping, self.grouping.renamed(names)
        for level in (*self.coarser, *self.finer):
            other, followers = self.levels[level], {}
            for number in names:
                position = self._same(level, self.leaves(number))
                if position is not None and other.names[position] == before.names[before.position(number)]:
                    followers[other.numbers[position]] = self.topic(number).name
            staying = {topic.name for topic in other.topics if topic.number not in followers}
            if staying.isdisjoint(followers.values()):
                self.levels[level] = other.renamed(followers)

    def merge(self, numbers: Sequence[int], name: str | None) -> None:
        """The parts stay as its subtopics, and it has the parent of the first that is not general."""
        merged = self.grouping.merged(numbers, self.sizes)
        head = self.leaves(min(numbers, key=lambda number: self.topic(number).general))[0]
        self.levels[self.level] = merged
        self._under(numbers[0], int(head), self.coarser)
        if name is not None:
            self.rename({numbers[0]: name})

    def _under(self, number: int, leaf: int, levels: Iterable[str]) -> None:
        """At those levels, put the topic where this leaf is."""
        leaves, words = self.leaves(number), self.topic(number).words
        for level in levels:
            self._join(level, leaves, int(self.levels[level].of_leaf[leaf]), words)

    def drop(self, number: int) -> None:
        topic = self.topic(number)
        if topic.general:
            raise MoimError(f"{topic.name!r} holds the rows that have no other group, and cannot be dropped.")
        if sum(not each.general for each in self.grouping.topics) == 1:
            raise MoimError(f"{topic.name!r} is the last group, and cannot be dropped.")
        self._under(number, self.general_leaf(), list(self.levels))

    def move(self, number: int, parent: int | str | None) -> None:
        """Under a topic of the next coarser level, which is made if it is a new name. With None it stands alone."""
        topic, leaves = self.topic(number), self.leaves(number)
        if self.level == LEVELS[0]:
            raise MoimError("The coarse level has no parents. Move a group of the recommended level, or merge these.")
        if topic.general:
            raise MoimError(f"{topic.name!r} holds the rows that have no other group, and takes no parent.")
        if not self.coarser:
            self.levels = {LEVELS[0]: self.grouping} | self.levels
        above = self.levels[level := self.coarser[0]]
        if parent is None:
            if self._same(level, leaves) is None or above.names[above.of_leaf[leaves[0]]] != topic.name:
                self._detach(level, leaves, topic)
        elif isinstance(parent, str) and parent.strip() not in above.names:
            if not parent.strip():
                raise MoimError("The parent's name is empty. Give it a word or two.")
            self._detach(level, leaves, Topic(0, parent.strip(), topic.stability, topic.words))
        else:
            position = above.position(parent.strip() if isinstance(parent, str) else parent)
            self._under(number, int(np.flatnonzero(above.of_leaf == position)[0]), self.coarser)

    def split(self, number: int, parts: Sequence[tuple[Array, Topic]]) -> None:
        """Into these leaves and topics. The first keeps the number."""
        leaves = self.leaves(number)
        for level in (self.level, *self.finer):
            if (position := self._same(level, leaves)) is None:
                continue
            kept = self.levels[level].topics[position].number
            self._set(level, position, name="")  # so that a part may take the name
            for part, topic in parts[1:]:
                self._detach(level, part, topic)
            name = unused_name([parts[0][1].name], self.levels[level].names)
            self._set(level, position, **vars(parts[0][1]) | {"number": kept, "name": name})
