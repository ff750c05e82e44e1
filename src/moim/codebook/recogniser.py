"""What a way of recognising topics must do, and what it finds."""

from dataclasses import dataclass
from typing import ClassVar, Protocol, Self

import numpy as np
import polars as pl

from moim.codebook.mentions import Mentions, Totals
from moim.consensus.anchors import Placement
from moim.core.types import Array, State
from moim.features.encoding import Features
from moim.tables.roles import Roles


@dataclass(frozen=True)
class Recognition:
    """What was found in some input rows. An empty row has no mention and NaN coordinates; any other has a place."""

    mentions: Mentions  # of leaves
    coordinates: Array
    outliers: Array
    nearest: Array | None = None  # each row's nearest anchor, if there are anchors
    placement: Placement | None = None  # of the matrix's rows among them. It is large, and a result does not keep it
    coded: Array | None = None  # which rows have the user's own coding, if any may. No rule of an edit moves them

    @property
    def empty(self) -> Array:
        return np.isnan(self.coordinates[:, 0])

    def totals(self, frame: pl.DataFrame, roles: Roles) -> Totals:
        """`frame` has the rows' parsed cells. New rows need not have the date or rating that the fitted ones had."""
        dates, ratings = (frame.get_column(name, default=None) if name else None for name in (roles.date, roles.rating))
        return Totals.of(self.mentions, empty=self.empty, outliers=self.outliers, dates=dates, ratings=ratings)

    @property
    def is_coded(self) -> Array:
        return np.zeros(len(self.outliers), bool) if self.coded is None else self.coded

    def state(self) -> State:
        arrays = {"coordinates": np.nan_to_num(self.coordinates), "outliers": self.outliers, "nearest": self.nearest}
        return {"mentions": vars(self.mentions), "empty": self.empty, "coded": self.coded} | arrays

    @classmethod
    def from_state(cls, state: State) -> Recognition:
        coordinates = np.where(state["empty"][:, None], np.nan, state["coordinates"])
        mentions = Mentions.of(**state["mentions"])
        return cls(mentions, coordinates, state["outliers"], state["nearest"], coded=state.get("coded"))


class Recogniser(Protocol):
    """Finds the leaves that rows mention. To add one, list it in `coder.RECOGNISERS`."""

    KIND: ClassVar[str]  # its name in the model file

    @property
    def n_leaves(self) -> int: ...

    @property
    def width(self) -> int:
        """Of the matrix that it reads."""

    def recognise(self, features: Features) -> Recognition:
        """No row's answer depends on the other rows."""

    def state(self) -> State:
        """Keys to add to the model file."""

    @classmethod
    def from_state(cls, state: State) -> Self:
        """From the whole model file, which may be a stranger's: raise if its parts do not fit together."""
