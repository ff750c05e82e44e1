"""Where rows come from. A source is a list of partitions; a frame is a source with one, which is its own sample."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from moim.codebook.coder import Coder
from moim.codebook.mentions import Totals
from moim.core.types import Array
from moim.features.table_layout import Layout
from moim.features.table_moments import Moments
from moim.tables.roles import Roles
from moim.tables.table import Table


@dataclass(frozen=True)
class Sample:
    """Some of a source's rows. `positions` are their places in it; None if they are all of it, in order."""

    table: Table
    positions: Array | None = None
    vectors: Any = None
    measure: Callable[[Roles, Layout], Moments] | None = None  # every row of the source, if these are not all

    @property
    def is_whole(self) -> bool:
        return self.table.drawn_from in (None, self.table.frame.height)

    @property
    def notes(self) -> list[str]:
        if self.is_whole:
            return list(self.table.notes)
        return [
            f"Sizes, ratings and trends count all {self.table.drawn_from:,} rows. Names, examples, comparisons, scores "
            f"and the map come from a sample of {self.table.frame.height:,}."
        ]


@dataclass(frozen=True)
class Census:
    """What coding every row of a source found."""

    totals: Totals
    suspects: Sample | None = None  # rows that fit no group


class Source(Protocol):
    @property
    def inputs(self) -> Sequence[Path]:
        """The files that no output may replace."""

    def sample(self) -> Sample: ...

    def coded(self, column: str) -> Sample | None:
        """The rows that the user has coded, if the sample may lack some."""

    def code(self, coder: Coder, of_sample: Totals, guides: Mapping[str, Array]) -> Census:
        """Code every row. `guides` are a draft's `stranded` anchors, or what tells the new themes."""


@dataclass(frozen=True)
class Frame:
    """Rows in memory. What was found in the sample is all there is to find, so nothing is done twice."""

    table: Table
    vectors: Any = None
    inputs: Sequence[Path] = ()

    def sample(self) -> Sample:
        return Sample(self.table, vectors=self.vectors)

    def coded(self, column: str) -> Sample | None:
        return None

    def code(self, coder: Coder, of_sample: Totals, guides: Mapping[str, Array]) -> Census:
        return Census(of_sample)
