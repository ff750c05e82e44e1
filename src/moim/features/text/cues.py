"""The words that put a comment in a topic, and the clauses in which they do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from moim.core.types import Array, State
from moim.features.text.clauses import Cue, cut
from moim.features.text.words import Tokens

# No one cue makes a mention certain.
_SUREST = 0.9


class Matches(NamedTuple):
    """A line for each leaf of each comment, by comment and then from the best supported."""

    comment: Array
    leaf: Array
    confidence: Array
    spans: Array  # (n, 2): the clause that says most of it


@dataclass(frozen=True)
class Cues:
    """Each cue has a leaf, and a weight from 0 to 1: how far it alone is believed."""

    terms: tuple[Cue, ...]
    leaf: Array
    weight: Array
    compounds: frozenset[str]  # read as one term, so that their parts raise nothing

    def match(self, tokens: Tokens, texts: Sequence[str]) -> Matches:
        """Cues are independent witnesses (a noisy-or), so a subject that a comment dwells on comes first."""
        clauses = cut(tokens, texts, self.compounds)
        hits = clauses.hits(self.terms).tocoo()
        width = int(self.leaf.max(initial=0)) + 1
        # Whole numbers add up to the same in any order, so that ties do not depend on the batch.
        evidence = np.rint(-1000 * np.log1p(-_SUREST * self.weight.astype(float)))[hits.col]
        keys, which = np.unique(hits.row.astype(np.int64) * width + self.leaf[hits.col], return_inverse=True)
        (clause, leaf), evidence = np.divmod(keys, width), np.bincount(which, evidence)
        order = np.argsort(-evidence, kind="stable")
        pairs = (clauses.comment[clause] * width + leaf)[order]
        _, best, which = np.unique(pairs, return_index=True, return_inverse=True)
        clause, leaf, evidence = clause[order[best]], leaf[order[best]], np.bincount(which, evidence[order])
        order = np.lexsort((clause, -evidence, clauses.comment[clause]))
        clause = clause[order]
        spans = np.column_stack([clauses.start[clause], clauses.end[clause]])
        return Matches(clauses.comment[clause], leaf[order], -np.expm1(-evidence[order] / 1000), spans)

    def state(self) -> State:
        terms = [list(cue) for cue in self.terms]
        return {"terms": terms, "leaf": self.leaf, "weight": self.weight, "compounds": sorted(self.compounds)}

    @classmethod
    def from_state(cls, state: State) -> "Cues":
        terms = tuple(tuple(map(str, cue)) for cue in state["terms"])
        leaf, weight = state["leaf"].astype(np.int32, casting="same_kind"), state["weight"].astype(np.float32)
        if not leaf.shape == weight.shape == (len(terms),) or ((leaf < 0) | (weight < 0) | (weight > 1)).any():
            raise ValueError("the cues' parts do not fit together")
        return cls(terms, leaf, weight, frozenset(map(str, state["compounds"])))
