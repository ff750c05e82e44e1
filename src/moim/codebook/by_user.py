"""What a fit from the user's codes lays over the recogniser's mentions: the user's own coding, and suggested themes."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from moim.codebook.mentions import Mentions
from moim.codebook.recogniser import Recognition
from moim.core.types import State
from moim.features.encoding import Features
from moim.features.text.cues import Cues
from moim.tables import words
from moim.tables.codings import Coding
from moim.tables.table import Table


@dataclass(frozen=True)
class Overlay:
    """A saved model keeps the way to read a coded column, and no suggested theme."""

    general: int  # the leaf of comments with no code
    coding: Coding | None
    suggested: Cues | None  # a leaf for each theme

    def apply(self, found: Recognition, features: Features, table: Table) -> Recognition:
        """New rows need not have the coded column, and may head it in another case or spacing."""
        columns = {words.key(name): name for name in table.frame.columns}
        if self.coding and (column := columns.get(words.key(self.coding.column))):
            codes = self.coding.read(table.frame.get_column(self.coding.column, default=table.frame[column]))
            coded, mentions = codes.is_not_null().to_numpy(), self._as_coded(found.mentions, codes, features)
            found = replace(found, mentions=mentions, outliers=found.outliers & ~coded, coded=coded)
        return replace(found, mentions=self._with_themes(found.mentions, features))

    def _with_themes(self, mentions: Mentions, features: Features) -> Mentions:
        assert features.encoded is not None
        if self.suggested is None:
            return mentions
        comments = features.encoded
        found = self.suggested.match(comments.clauses)
        line = np.full(len(comments.texts) + 1, -1)
        line[found.comment[::-1]] = np.arange(len(found.comment))[::-1]  # the best supported
        line = line[features.inverse[mentions.row]]
        at = np.flatnonzero((mentions.group == self.general) & (line >= 0))
        theme, start, end = mentions.theme.copy(), mentions.start.copy(), mentions.end.copy()
        theme[at] = found.leaf[line[at]]
        start[at], end[at] = comments.source_spans(mentions.row[at], found.spans[line[at]]).T
        return replace(mentions, theme=theme, start=start, end=end)

    def _as_coded(self, mentions: Mentions, coded: pl.Series, features: Features) -> Mentions:
        """A coded row has the user's codes and no others. Where no cue shows the clause, the span is the whole cell."""
        assert features.texts is not None
        ours = pl.DataFrame({name: vars(mentions)[name] for name in ("row", "group", "start", "end")})
        length = features.texts.str.len_chars().cast(pl.Int32)
        theirs = pl.DataFrame({"row": np.arange(len(coded), dtype=np.int32), "group": coded, "length": length})
        theirs = theirs.filter(features.inverse >= 0).drop_nulls("group")
        filled = pl.when(pl.col("group").list.len() > 0).then("group").otherwise(pl.lit([self.general]))
        theirs = theirs.with_columns(group=filled.cast(pl.List(pl.Int32))).explode("group")
        theirs = theirs.join(ours, ["row", "group"], "left", maintain_order="left")
        rows, start, end = theirs["row"], theirs["start"].fill_null(0), theirs["end"].fill_null(theirs["length"])
        lines = Mentions.of(rows.to_numpy(), theirs["group"].to_numpy(), start=start.to_numpy(), end=end.to_numpy())
        return Mentions.joined([lines, mentions[~np.isin(mentions.row, lines.row)]])

    def state(self) -> State:
        coding = self.coding and {"column": self.coding.column, "codes": list(self.coding.codes.items())}
        return {"general": self.general, "coding": coding, "suggested": self.suggested and self.suggested.state()}

    @classmethod
    def from_state(cls, state: State) -> Overlay:
        coding = state["coding"] and Coding(state["coding"]["column"], dict(state["coding"]["codes"]))
        return cls(int(state["general"]), coding, state["suggested"] and Cues.from_state(state["suggested"]))
