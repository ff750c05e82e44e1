"""What is kept of a fit: enough to give new rows the same groups, and nothing of the comments or IDs."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from moim.codebook.archive import is_archive, read_archive, write_archive
from moim.codebook.coder import Coder
from moim.codebook.drift import Centroids
from moim.codebook.edits import Edit
from moim.codebook.mentions import Mentions, Totals
from moim.codebook.outline import Outline
from moim.codebook.rules import Rule
from moim.codebook.topics import LEVELS, Grouping
from moim.codebook.vocabulary import Vocabulary
from moim.core.errors import MoimError
from moim.core.types import Array, State
from moim.tables.outputs import staged

MODEL_FILE = "model.moim"
_OTHER = {"ko": "기타", "en": "other"}


@dataclass(eq=False, repr=False, kw_only=True)
class Codebook:
    """The topics of one fit at each level, as drafted and as edited."""

    coder: Coder
    draft: Mapping[str, Grouping]  # by level, coarsest first
    groupings: Mapping[str, Grouping]  # the draft with the edits applied
    edits: tuple[Edit, ...] = ()
    undone: tuple[Edit, ...] = ()  # since it was made or loaded: a folder that has them may be overwritten
    level: str
    verdict: str
    fitted: Totals  # of the rows that it was fitted on
    main_only: bool  # those were counted by their main group alone, so shares to compare with theirs must be too
    languages: Mapping[str, float]  # the share of the fitted comments in each
    vocabulary: Vocabulary | None = None  # of comments whose topics go by words
    wording: Centroids | None = None  # of the fitted comments
    path: Path | None = None  # where it was loaded from

    @property
    def levels(self) -> dict[str, int]:
        """The number of groups at each level that the data has."""
        return {level: len(grouping) for level, grouping in self.groupings.items()}

    @property
    def grouping(self) -> Grouping:
        return self.groupings[self.level]

    @property
    def n_leaves(self) -> int:
        """The recogniser's, and then those that edits made."""
        return len(self.grouping.of_leaf)

    @property
    def known_edits(self) -> tuple[Edit, ...]:
        """Those that it has, or that were undone on purpose."""
        return (*self.edits, *self.undone)

    @property
    def rules(self) -> tuple[Rule, ...]:
        return tuple(rule for edit in self.edits for rule in edit.rules)

    @property
    def leaf_sizes(self) -> Array:
        return self.fitted.rows_in(self.fitted.mentions, self.n_leaves, main=True)

    @property
    def groups(self) -> pl.DataFrame:
        """The group, name, size, share and stability of each group, as fitted."""
        grouping, mentions = self.grouping, self.counted(self.fitted.mentions)
        columns = {
            "group": grouping.numbers,
            "name": grouping.names,
            "size": self.fitted.rows_in(mentions, len(grouping), main=True),
            "share": self.fitted.rows_in(mentions, len(grouping)) / self.fitted.n_rows,
            "stability": pl.Series([topic.stability for topic in grouping.topics], dtype=pl.Float64),
        }
        return pl.DataFrame(columns)

    def uncounted(self) -> list[bool]:
        """Which topics were added or reworded away from the fitted rows, so that their share there is not known."""
        edits = (edit for edit in self.edits if edit.shift is None and edit.action != "correct")
        leaves = [leaf for edit in edits for rule in edit.rules for leaf in (rule.leaf, *rule.within)]
        touched = set(self.grouping.of_leaf[np.array(leaves, int)].tolist())
        return [i in touched and not topic.general for i, topic in enumerate(self.grouping.topics)]

    def counted(self, mentions: Mentions) -> Mentions:
        """Those mentions of this level's topics and of new themes that count towards shares, ratings and trends."""
        return mentions.at(self.grouping, None if self.main_only else self.level).with_themes(len(self.grouping))

    def coarser(self) -> Grouping | None:
        """The level above this one, if there is one."""
        above = list(self.groupings).index(self.level) - 1
        return list(self.groupings.values())[above] if above >= 0 else None

    def parents(self) -> list[int]:
        """The position of the coarser topic that holds most of each topic: all of it, unless topics were merged."""
        coarser = self.coarser()
        return self.grouping.overlap(coarser, self.leaf_sizes).argmax(axis=1).tolist() if coarser else []

    def at(self, level: str) -> Self:
        """A copy of the model at another level: "coarse", "recommended" or "fine"."""
        if level not in self.groupings:
            known = ", ".join(f"{name} ({count} groups)" for name, count in self.levels.items())
            raise MoimError(f"This data has no level {level!r}. Choose from {known}.")
        return replace(self, level=level)

    def rename(self, names: Mapping[int | str, str]) -> Self:
        """Rename groups, given by number or by name, in place: `model.rename({0: "Late delivery"})`."""
        outline, numbered = self.outline(), {self.number(group): name for group, name in names.items()}
        outline.rename(numbered)
        return self.record(outline, Edit("rename", self.level, tuple(numbered), tuple(numbered.values())))

    def merge(self, *groups: int | str, name: str | None = None) -> Self:
        """Merge groups in place, under the lowest of their numbers. The other groups keep theirs."""
        outline, numbers = self.outline(), tuple(sorted(set(map(self.number, groups))))
        outline.merge(numbers, name)
        return self.record(outline, Edit("merge", self.level, numbers, () if name is None else (name,)))

    def drop(self, group: int | str) -> Self:
        """Drop a group at every level. Rows that are left with none go to a general group."""
        outline, number = self.outline(), self.number(group)
        outline.drop(number)
        return self.record(outline, Edit("drop", self.level, (number,)))

    def move(self, group: int | str, parent: int | str | None) -> Self:
        """Put a group under one of the next coarser level. A new name makes a new parent, and None leaves it alone."""
        outline, number = self.outline(), self.number(group)
        outline.move(number, parent)
        return self.record(outline, Edit("move", self.level, (number,), () if parent is None else (str(parent),)))

    def undo(self) -> Self:
        """Take back the last edit, also one that was made before the model was saved."""
        if not self.edits:
            raise MoimError("There is no edit to undo.")
        edit = self.edits[-1]
        levels = {**self.groupings, **edit.before}
        self.groupings = {level: each for level in LEVELS if (each := levels.get(level))}
        self.level = self.level if self.level in self.groupings else "recommended"
        self.edits, self.undone = self.edits[:-1], (*self.undone, edit)
        # Leaves that the edit made go, with their counts of 0.
        self.fitted = self.fitted.shifted(edit.shift or Totals.counted(Mentions.of(np.arange(0), 0), np.arange(0)), -1)
        return self

    def number(self, group: int | str) -> int:
        return self.grouping.numbers[self.grouping.position(group)]

    def outline(self) -> Outline:
        """A working copy of the levels, to change and `record`."""
        states = [self.groupings, *(edit.before for edit in self.edits)]
        highest = {key: max(each.numbers[-1] for s in states if (each := s.get(key))) for key in self.groupings}
        other = _OTHER["ko" if self.coder.language == "ko" else "en"]
        return Outline(
            levels=dict(self.groupings), level=self.level, sizes=self.leaf_sizes, highest=highest, other=other
        )

    def record(self, outline: Outline, edit: Edit) -> Self:
        before = {key: old for key, new in outline.levels.items() if (old := self.groupings.get(key)) is not new}
        self.groupings, self.edits = dict(outline.levels), (*self.edits, replace(edit, before=before))
        if edit.shift:
            self.fitted = self.fitted.shifted(edit.shift)
        return self

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the model, whole or not at all. It replaces only another model."""
        path = file_path(path)
        if path.exists() and path.stat().st_size and not is_archive(path, or_damaged=path.suffix == ".moim"):
            raise MoimError(
                f"Saving the model would overwrite {path}, which is not one. Choose a name such as {MODEL_FILE}."
            )
        with staged(path.parent) as scratch:
            self.write(scratch / path.name)
        return path

    def write(self, path: Path) -> None:
        write_archive(self.state(), path)

    @classmethod
    def read(cls, path: Path) -> Self:
        return replace(read_archive(path, cls.from_state), path=path.absolute())

    def state(self) -> State:
        state = {
            "verdict": self.verdict,
            "level": self.level,
            "levels": {level: grouping.state() for level, grouping in self.groupings.items()},
            "edits": [edit.state() for edit in self.edits],
            "leaf_sizes": self.leaf_sizes,
            "languages": dict(self.languages),
            "wording": self.wording and self.wording.state(),
            "vocabulary": self.vocabulary and self.vocabulary.state(),
        }
        if self.edits:
            state["draft"] = {level: grouping.state() for level, grouping in self.draft.items()}
        if not self.main_only or self.fitted.ratings.any():
            state["mentions"] = self.fitted.undated_state() | {"main_only": self.main_only}
        return state | self.coder.state()

    @classmethod
    def from_state(cls, state: State) -> Self:
        def groupings(levels: State) -> dict[str, Grouping]:
            return {level: Grouping.from_state(levels[level]) for level in LEVELS if level in levels}

        leaves = np.arange(len(state["leaf_sizes"]))
        lines = state.get("mentions", {"row": leaves, "leaf": leaves, "level": -1, "count": state["leaf_sizes"]})
        codebook = cls(
            coder=Coder.from_state(state),
            draft=groupings(state.get("draft") or state["levels"]),
            groupings=groupings(state["levels"]),
            edits=tuple(map(Edit.from_state, state.get("edits", ()))),
            level=state["level"],
            verdict=state["verdict"],
            fitted=Totals.from_undated_state(lines),
            main_only=bool(lines.get("main_only", "mentions" not in state)),
            languages={str(language): float(share) for language, share in state.get("languages", {}).items()},
            vocabulary=Vocabulary.from_state(state["vocabulary"]) if state.get("vocabulary") else None,
        )
        if state.get("wording"):
            recogniser = codebook.coder.recogniser
            codebook.wording = Centroids.from_state(state["wording"], (recogniser.n_leaves, recogniser.width))
        codebook._check()
        return codebook

    def _check(self) -> None:
        lines, count, drafted = self.fitted.mentions, self.fitted.count, self.coder.recogniser.n_leaves
        n_leaves = len(self.groupings["recommended"].of_leaf)
        overlay = self.coder.overlay
        coded = [overlay.general, *(overlay.coding.codes.values() if overlay.coding else ())] if overlay else []
        sound = (
            count.ndim == 1
            and count.min() >= 0 < count.sum()
            and (np.diff(lines.row, prepend=0, append=len(count) - 1) >= 0).all()
            and ((lines.group >= 0) & (lines.group < n_leaves)).all()
            and all(each.of_leaf.shape == (drafted,) for each in self.draft.values())
            and all(each.of_leaf.shape == (n_leaves,) for each in self.groupings.values())
            and all(rule.leaf < n_leaves for rule in self.rules)
            and all(-1 <= leaf < drafted for leaf in coded)
            and (n_leaves == drafted or (n_leaves > drafted and bool(self.edits)))
            and self.draft.keys() <= self.groupings.keys()
            and self.level in self.groupings
            and self.verdict in ("clear", "weak", "none")
        )
        if not sound:
            raise ValueError("its parts do not fit together")


def file_path(path: str | os.PathLike[str]) -> Path:
    """Where to write one file."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise MoimError(f"{path} is a folder. Give the path of a file.")
    return path
