"""The words that put a comment in a topic, and the clauses in which they do."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import sparse

from moim.core.types import Array, State
from moim.features.text.clauses import Clauses, Cue

# No one cue makes a mention certain.
_SUREST = 0.9
RULES_OUT = -1.0
"""The weight of a cue that keeps a comment out of its leaf, whatever else the comment says."""


class Matches(NamedTuple):
    """A line for each leaf of each comment, by comment and then from the best supported."""

    comment: Array
    leaf: Array
    confidence: Array
    spans: Array  # (n, 2): the clause that says most of it


@dataclass(frozen=True)
class Cues:
    """Each cue has a leaf, and a weight from -1 to 1: how far it speaks for the leaf, or against it.

    A comment raises a leaf if the weights of the cues that it holds add up to more than the leaf's threshold.
    """

    terms: tuple[Cue, ...]  # one may be listed for several leaves
    leaf: Array
    weight: Array
    compounds: frozenset[str]  # read as one term, so that their parts raise nothing
    threshold: Array = field(default_factory=lambda: np.zeros(0, np.float32))  # of the first leaves; then 0

    def match(self, clauses: Clauses) -> Matches:
        """Takes clauses as they were cut, or already joined into `compounds`.

        For the confidence, cues are independent witnesses (a noisy-or), so a subject that a comment dwells on is first.
        """
        clauses = clauses if clauses.compounds else clauses.joined(self.compounds)
        distinct = {cue: row for row, cue in enumerate(dict.fromkeys(self.terms))}
        hits, width = clauses.hits(list(distinct)), max(int(self.leaf.max(initial=0)) + 1, len(self.threshold))
        lines = np.array([distinct[cue] for cue in self.terms], int), self.leaf

        def by_leaf(values: Array) -> sparse.csr_array:
            # Whole numbers add up to the same in any order, so that nothing depends on the batch.
            return sparse.csr_array((np.rint(1000 * values).astype(np.int64), lines), (len(distinct), width))

        hits, weight = hits.astype(np.int64), self.weight.astype(float)
        raised = (clauses.gather.astype(np.int64) @ hits).sign() @ by_leaf(np.where(weight == RULES_OUT, -1e4, weight))
        raised.data = raised.data > 1000 * np.append(self.threshold, np.zeros(width))[raised.indices]
        raised.eliminate_zeros()
        said = (hits @ by_leaf(-np.log1p(-_SUREST * weight.clip(0))) * raised[clauses.comment]).sorted_indices().tocoo()
        clause, leaf, evidence = said.row, said.col, said.data
        order = np.argsort(-evidence, kind="stable")
        pairs = (clauses.comment[clause] * width + leaf)[order]
        _, best, which = np.unique(pairs, return_index=True, return_inverse=True)
        clause, leaf, evidence = clause[order[best]], leaf[order[best]], np.bincount(which, evidence[order])
        order = np.lexsort((clause, -evidence, clauses.comment[clause]))
        clause = clause[order]
        spans = np.column_stack([clauses.start[clause], clauses.end[clause]])
        return Matches(clauses.comment[clause], leaf[order], -np.expm1(-evidence[order] / 1000), spans)

    def state(self) -> State:
        return {
            "terms": [list(cue) for cue in self.terms],
            "leaf": self.leaf,
            "weight": self.weight,
            "compounds": sorted(self.compounds),
            "threshold": self.threshold,
        }

    @classmethod
    def from_state(cls, state: State) -> Cues:
        terms = tuple(tuple(map(str, cue)) for cue in state["terms"])
        leaf, weight = state["leaf"].astype(np.int32, casting="same_kind"), state["weight"].astype(np.float32)
        threshold = state["threshold"].astype(np.float32)
        fits = leaf.shape == weight.shape == (len(terms),) and threshold.ndim == 1
        if not fits or (leaf < 0).any() or (np.abs(weight) > 1).any() or (threshold < 0).any():
            raise ValueError("the cues' parts do not fit together")
        return cls(terms, leaf, weight, frozenset(map(str, state["compounds"])), threshold)
